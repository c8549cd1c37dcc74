"""Compiles the engine with mypyc. If that fails, the package installs as plain Python."""

import runpy
import sys
from pathlib import Path

from setuptools import Extension, find_packages, setup

ROOT = Path(__file__).parent


def packages() -> list[str]:
    """`pruners/`, `grammars/` and `experiments/` install inside `chopchop`."""
    found = find_packages(ROOT, include=["chopchop*", "pruners*", "grammars*", "experiments*"])
    return [name if name.startswith("chopchop") else f"chopchop.{name}" for name in found]


def extensions() -> list[Extension]:
    compiled = runpy.run_path(str(ROOT / "chopchop/compiled.py"))
    building = {"bdist_wheel", "build", "build_ext", "editable_wheel"} & set(sys.argv)
    if not (building and compiled["WANTED"]):
        return []
    library = compiled["library_name"]()
    for earlier in [*ROOT.glob("chopchop/_engine_*"), *ROOT.glob("build/lib*/chopchop/_engine_*")]:
        if not earlier.name.startswith(library):
            earlier.unlink()
    sources = [str(path.relative_to(ROOT)) for path in compiled["SOURCES"]]
    flags = ["--config-file=", "--ignore-missing-imports", "--follow-imports=silent"]
    try:
        from mypyc.build import mypycify

        found = mypycify(
            [*flags, "--cache-dir=build/mypyc-cache", *sources],
            group_name=f"chopchop.{library}",
            target_dir="build/mypyc",
            opt_level="2",
            debug_level="0",
        )
    except (ImportError, SystemExit) as error:
        print(f"The engine is not compiled: {error!r}", file=sys.stderr)
        return []
    for extension in found:
        extension.optional = True
    return found


setup(packages=packages(), ext_modules=extensions())
