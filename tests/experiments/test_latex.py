"""The LaTeX tables go into a paper as they are. pdfLaTeX confirms that, where it is installed."""

import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from chopchop.experiments.records import read_records
from chopchop.experiments.report import tables

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def records():
    return read_records(*ROOT.glob("results/smollm2*.jsonl"))


def test_table_1_has_a_label_a_grouped_header_the_best_in_bold_and_no_constant_column(records):
    text = next(table for table in tables(records) if table.name == "table1").latex()
    caption, _, body = text.partition(r"\label{tab:table1}")
    assert r"\caption{Successes" in caption and "model: SmolLM2-360M-Instruct" in caption
    assert r"\multicolumn{5}{c}{temperature}" in body and "SmolLM2" not in body
    assert r"\textbf{72/72}" in body and re.search(r"& \d+/72", body)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_every_table_compiles_and_stays_on_the_page(records, tmp_path):
    names = ("模型 Модель é", "org/" + "Very-Long_Name%&" * 6, "[b]*")
    records = [
        replace(record, key=record.key._replace(model=name))
        for name in names
        for record in records[::9]
    ]
    body = r"\clearpage".join(table.latex() for table in tables(records))
    document = rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{body}"
    (tmp_path / "paper.tex").write_text(document + r"\end{document}", encoding="utf-8")
    command = ["pdflatex", "-draftmode", "-interaction=nonstopmode", "paper.tex"]
    ended = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
    assert ended.returncode == 0, ended.stdout[-2000:]
    assert re.findall(r".*(?:Overfull|too large).*", ended.stdout) == []
