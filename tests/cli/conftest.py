import io
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from chopchop.cli import main


@pytest.fixture
def chopchop(tmp_path, monkeypatch, capsys):
    """Runs the command in an empty folder, after writing `files` there."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run(*words, stdin=b"", files=None):
        for name, content in (files or {}).items():
            Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        try:
            code = main(words)
        except SystemExit as exit:
            code = exit.code
        out, err = capsys.readouterr()
        return SimpleNamespace(code=code, out=out, err=err)

    return run
