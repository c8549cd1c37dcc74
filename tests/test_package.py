"""The package as users get it."""

import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from importlib.machinery import EXTENSION_SUFFIXES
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
import chopchop.engine.cursor as cursor, chopchop.pruners.typescript as typescript
program = typescript.well_typed().complete("function f(): number {")
print(typescript.__file__, cursor.__file__, program, sep="\\n")
"""


def checkout_in(folder):
    """A copy of the files that a clone has and a build reads. Their times are kept."""
    built = shutil.ignore_patterns("__pycache__", "*.so")
    for name in MAPPED:
        shutil.copytree(ROOT / name, folder / name, ignore=built)
    for name in ("pyproject.toml", "setup.py", "README.md", "LICENSE"):
        shutil.copy2(ROOT / name, folder)
    return folder


def installed(source, site, compiled):
    """Builds a wheel, unpacks it in `site`, and gives the names of its files."""
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", site, source]
    environment = {**os.environ, "CHOPCHOP_COMPILED": str(int(compiled))}
    subprocess.run(build, check=True, capture_output=True, cwd=source.parent, env=environment)
    with zipfile.ZipFile(next(site.glob("*.whl"))) as wheel:
        wheel.extractall(site)
        return {name for name in wheel.namelist() if "dist-info" not in name}


def main_job(site, folder):
    """The files that a pruner and the engine come from, when Python is started in `folder`.

    `-S` keeps this environment's own editable install out of sight.
    """
    paths = os.pathsep.join([str(site), sysconfig.get_path("purelib")])
    environment = {**os.environ, "PYTHONPATH": paths, "CHOPCHOP_COMPILED": "1"}
    command = [sys.executable, "-S", "-c", MAIN_JOB]
    output = subprocess.check_output(command, cwd=folder, env=environment, text=True)
    pruner, engine, program = output.split("\n", 2)
    assert program.startswith("function f(): number {") and program.rstrip().endswith("}")
    return Path(pruner), Path(engine)


def test_a_plain_wheel_holds_every_file_and_runs_in_any_folder(tmp_path):
    source, site = checkout_in(tmp_path / "source"), tmp_path / "site"
    wanted = {
        prefix + path.relative_to(source).as_posix()
        for folder, prefix in MAPPED.items()
        for path in (source / folder).rglob("*")
        if path.is_file()
    }
    assert installed(source, site, compiled=False) == wanted
    assert all(site in path.parents for path in main_job(site, tmp_path))
    assert all(source in path.parents for path in main_job(site, source))


def test_a_compiled_wheel_runs_its_compiled_engine(tmp_path):
    if not (ROOT / "build/mypyc").is_dir():
        missing("needs what `make compile` leaves in build/")
    source, site = checkout_in(tmp_path / "source"), tmp_path / "site"
    for built in [
        *ROOT.glob("build/mypyc*"),
        *ROOT.glob("build/lib.*"),
        *ROOT.glob("build/temp.*"),
    ]:
        shutil.copytree(built, source / "build" / built.name)
    installed(source, site, compiled=True)
    _, engine = main_job(site, tmp_path)
    assert site in engine.parents and engine.name.endswith(tuple(EXTENSION_SUFFIXES))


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
