"""A change in a local module that a plug-in imports is a change of the sweep."""

import json
import sys

import pytest

from chopchop.experiments.imports import LocalModules

FILES = {
    "helper.py": "import deep",
    "deep.py": "import helper, json, numpy",
    "pack/__init__.py": "",
    "pack/a.py": "def f():\n    from . import b",
    "pack/b.py": "",
    "pack/inner/c.py": "from ..b import x",
    "lib/far.py": "",
    "unused.py": "this is not Python",
    "env/pyvenv.cfg": "",
    "env/x.py": "",
}
EVERY = {name for name in FILES if not name.startswith("env")}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


@pytest.fixture(autouse=True)
def own_modules(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    for name in ("marks", "judged", "strict"):
        sys.modules.pop(name, None)


@pytest.mark.parametrize(
    ("source", "found"),
    [
        ("import os, numpy, chopchop.experiments, lost", set()),
        ("from helper import x", {"helper.py", "deep.py"}),
        ("def f():\n    import pack.a", {"pack/__init__.py", "pack/a.py", "pack/b.py"}),
        ("from pack.inner import c", {"pack/__init__.py", "pack/inner/c.py", "pack/b.py"}),
        ("from pack import *", {name for name in FILES if name.startswith("pack")}),
        ("importlib.import_module('lib.far')", {"lib/far.py"}),
        ("importlib.import_module(f'pack.{name}')", EVERY),
        ("def f():\n    sys.path.append('lib')\n    import far", EVERY),
    ],
)
def test_exactly_the_imported_files_count(tmp_path, source, found):
    write(tmp_path, FILES | {"plug.py": source})
    assert LocalModules("plug.py:x", tmp_path).digests().keys() == found


def test_a_plug_in_that_is_named_as_a_module_counts_too(tmp_path):
    write(tmp_path, FILES)
    sys.path.append(str(tmp_path))
    found = LocalModules("pack.a:f", tmp_path).digests()
    assert found.keys() == {"pack/__init__.py", "pack/a.py", "pack/b.py"}


@pytest.fixture
def judged(project):
    plug_in = """from chopchop import Constraint
from chopchop.experiments import Benchmark, Task
class Judged(Benchmark):
    def tasks(self, protocol): return [Task("t", "Add.")]
    def constraint(self, task): return Constraint.from_regex("1")
    def judge(self, task, text, protocol):
        import marks
        return marks.GOOD
"""
    files = {
        "judged.py": plug_in,
        "marks.py": "from strict import GOOD",
        "strict.py": "GOOD = True",
    }
    write(project.folder, files)
    project.edit('"sums.py:Sums"', '"judged.py:Judged"\nmodes = ["semantic"]')
    assert project.run()[0] == 0
    return project


@pytest.mark.parametrize("records_have_imports", [True, False])
def test_an_edit_is_noticed_and_the_rerun_uses_it(judged, records_have_imports):
    if not records_have_imports:
        rows = [json.loads(line) for line in judged.file.read_text().splitlines()]
        for row in rows:
            del row["config"]["imports"]
        judged.file.write_text("".join(json.dumps(r, separators=(",", ":")) + "\n" for r in rows))
    before = judged.file.read_bytes()
    assert judged.run()[0] == 0
    (judged.folder / "strict.py").write_text("GOOD = False")
    code, printed = judged.run()
    assert code == 2
    assert "strict.py was edited" in printed
    assert judged.file.read_bytes() == before
    assert judged.run("--rerun", "changed")[0] == 0
    assert [run.success for run in judged.records()] == [False] * 3
    assert judged.run()[0] == 0
