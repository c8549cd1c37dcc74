"""The examples in the integrations' pages that need a large install."""

import re
from pathlib import Path

import pytest

from tests.conftest import ROOT
from tests.integrations.installs import gguf, llama_server

pytestmark = pytest.mark.large


def run_examples(page, edit=str):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    blocks = re.findall(r"<!-- large -->\n```python\n(.*?)```\n", text, re.DOTALL)
    assert blocks
    for block in blocks:
        exec(compile(edit(block), page, "exec"), {})


def test_llama_cpp(monkeypatch):
    monkeypatch.chdir(Path(gguf()).parent)
    run_examples("llama-cpp.md")


def test_vllm():
    run_examples("vllm.md")


def test_hosted():
    with llama_server() as url:
        run_examples("hosted.md", lambda block: block.replace("http://127.0.0.1:8080/v1", url))
