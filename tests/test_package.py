"""The package as users get it."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from tests.conftest import missing

ROOT = Path(__file__).parent.parent
MAPPED = {
    "chopchop": "",
    "pruners": "chopchop/",
    "grammars": "chopchop/",
    "experiments": "chopchop/",
}
MAIN_JOB = """
import chopchop.pruners.typescript as typescript
assert "site" in typescript.__file__, typescript.__file__
print(typescript.well_typed().complete("function f(): number {"))
"""


def test_a_wheel_holds_every_file_and_runs_in_another_folder(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    for folder in MAPPED:
        shutil.copytree(
            ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__", "*.so")
        )
    wanted = {
        prefix + path.relative_to(source).as_posix()
        for folder, prefix in MAPPED.items()
        for path in (source / folder).rglob("*")
        if path.is_file()
    }
    for name in ("pyproject.toml", "setup.py", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, source]
    plain = {**os.environ, "CHOPCHOP_COMPILED": "0"}
    subprocess.run(build, check=True, capture_output=True, cwd=tmp_path, env=plain)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if "dist-info" not in name} == wanted
        wheel.extractall(site)
    environment = {**os.environ, "PYTHONPATH": str(site)}
    output = subprocess.check_output(
        [sys.executable, "-c", MAIN_JOB], cwd=tmp_path, env=environment
    )
    assert output.startswith(b"function f(): number {") and output.rstrip().endswith(b"}")


def loaded_from(folder, **variables):
    code = "import chopchop.engine.earley_sets as rows; print(rows.__file__)"
    environment = {**os.environ, "CHOPCHOP_COMPILED": "1", **variables}
    output = subprocess.check_output([sys.executable, "-c", code], cwd=folder, env=environment)
    return Path(output.decode().strip())


def test_a_compiled_engine_is_used_only_while_it_is_wanted_and_up_to_date(tmp_path):
    if loaded_from(ROOT).suffix == ".py":
        missing("needs the compiled engine: `make compile`")
    shutil.copytree(ROOT / "chopchop", tmp_path / "chopchop")
    source = tmp_path / "chopchop/engine/earley_sets.py"
    assert loaded_from(tmp_path).suffix != ".py"
    assert loaded_from(tmp_path, CHOPCHOP_COMPILED="0") == source
    with (tmp_path / "chopchop/space/store.py").open("a") as file:
        file.write("# edited\n")
    assert loaded_from(tmp_path) == source


def test_the_oldest_lark_that_we_allow_reads_grammars_alike():
    if not (oldest := ROOT / ".venv/oldest").is_dir():
        missing("needs the Lark 1.2.2 that `make test` installs")
    environment = {**os.environ, "PYTHONPATH": str(oldest)}
    version = [sys.executable, "-c", "import lark; print(lark.__version__)"]
    assert subprocess.check_output(version, env=environment, text=True) == "1.2.2\n"
    tests = [sys.executable, "-m", "pytest", "-q", "tests/syntax/test_grammar.py", "-k", "not real"]
    run = subprocess.run(tests, env=environment, cwd=ROOT, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout
