"""A user's folder with a plug-in and a config, and the command line as a function."""

import dataclasses
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from chopchop.experiments.records import read_records

CONFIG = """\
version = 1
models = [{ name = "toy", load = "sums.py:Babbler" }]
temperatures = [1.0]
seeds = [0, 1, 2]
batch_size = 2

[benchmarks.sums]
kind = "sums.py:Sums"
"""
MAIN = "import sys; from chopchop.cli import main; sys.exit(main())"


@pytest.fixture
def command(capsys):
    """Runs `chopchop experiments ...`, and returns its exit code and all that it printed."""
    from chopchop.cli import main

    def run(*arguments):
        code = main(["experiments", *map(str, arguments)])
        printed = capsys.readouterr()
        return code, printed.out + printed.err

    return run


class Project:
    def __init__(self, folder, command):
        self.folder = folder
        self.config = folder / "sweep.toml"
        self.file = folder / "sweep.jsonl"
        self._command = command
        self.config.write_text(CONFIG)
        shutil.copy(Path(__file__).with_name("sums.py"), folder)

    def edit(self, old, new):
        assert old in self.config.read_text()
        self.config.write_text(self.config.read_text().replace(old, new))

    def add(self, lines):
        self.config.write_text(self.config.read_text() + lines + "\n")

    def run(self, *arguments):
        return self._command("run", self.config, "--records", self.file, *arguments)

    def run_in_a_process(self, *arguments):
        line = [sys.executable, "-c", MAIN, "experiments", "run", "sweep.toml", *arguments]
        return subprocess.run(line, cwd=self.folder, capture_output=True, text=True, timeout=600)

    def records(self, mode=None):
        return [each for each in read_records(self.file) if mode in (None, each.key.mode)]

    def take_untimed(self):
        """The records without what differs from one sweep to the next. The file is removed."""
        records = self.records()
        assert len(records) == len(self.file.read_text().splitlines())
        self.file.unlink()
        blank = {"seconds": 0, "check_seconds": 0}
        return {
            each.key: dataclasses.replace(each, **blank, versions=each.versions.keys())
            for each in records
        }


@pytest.fixture
def project(tmp_path, monkeypatch, command):
    monkeypatch.setenv("SUMS_HOOKS", str(tmp_path))
    return Project(tmp_path, command)
