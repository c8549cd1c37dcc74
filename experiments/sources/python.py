"""HumanEval, NumpyEval and PandasEval, in the form that the `python` kind of benchmark reads."""

import gzip
import json
from pathlib import Path

from chopchop.experiments.sources.data_set import Converted, DataSet, Rows


def _tasks(path: Path) -> Rows:
    return [
        {
            "id": row["task_id"],
            "prompt": row["prompt"],
            "entry_point": row["entry_point"],
            "solution": _first(row["canonical_solution"]),
            "tests": row["test"],
        }
        for row in map(json.loads, gzip.decompress(path.read_bytes()).splitlines())
    ]


def _first(solutions: str | list[str]) -> str:
    """HumanEval gives one solution to a task, and the other two sets give a list."""
    return solutions if isinstance(solutions, str) else solutions[0]


HUMANEVAL = DataSet(
    "https://github.com/openai/human-eval.git",
    "6d43fb980f9fee3c892a914eda09951f772ad10d",
    {"humaneval.jsonl": Converted(_tasks, ["data/HumanEval.jsonl.gz"])},
)
LIBRARIES = DataSet(
    "https://github.com/microsoft/PyCodeGPT.git",
    "62d8430dfa0e38b5efa66e6736c20942d131e9b7",
    {
        "numpy.jsonl": Converted(_tasks, ["cert/pandas-numpy-eval/data/NumpyEval.jsonl.gz"]),
        "pandas.jsonl": Converted(_tasks, ["cert/pandas-numpy-eval/data/PandasEval.jsonl.gz"]),
    },
)
