"""Compiles the engine with mypyc. If that fails, the package installs as plain Python."""

import re
import runpy
import sys
from pathlib import Path

from setuptools import Extension, setup

ROOT = Path(__file__).parent


def spare_acyclic_objects_the_trashcan(source: Path) -> None:
    """mypyc frees all objects through CPython's trashcan, which writes to the collector's header.

    An `acyclic` object has none, so freeing one at the end of a long chain would corrupt memory.
    The trashcan is passed over where its second argument is not the object's destructor.
    """
    code, mended = re.subn(
        r"TRASHCAN_BEGIN\(self, (\w+)\)",
        r"TRASHCAN_BEGIN(self, (PyObject_IS_GC((PyObject *)self) ? \1 : NULL))",
        source.read_text(encoding="utf-8"),
    )
    if mended != code.count("TRASHCAN_BEGIN"):
        raise SystemExit("this mypyc uses the trashcan in an unknown way")
    if mended:
        source.write_text(code, encoding="utf-8")


def extensions() -> list[Extension]:
    compiled = runpy.run_path(str(ROOT / "chopchop/compiled.py"))
    building = {"bdist_wheel", "build", "build_ext", "editable_wheel"} & set(sys.argv)
    if not (building and compiled["WANTED"]):
        return []
    for earlier in [*ROOT.glob("chopchop/_engine_*"), *ROOT.glob("build/lib*/chopchop/_engine_*")]:
        earlier.unlink()
    sources = [str(path.relative_to(ROOT)) for path in compiled["SOURCES"]]
    flags = ["--config-file=", "--ignore-missing-imports", "--follow-imports=silent"]
    try:
        from mypyc.build import mypycify

        found = mypycify(
            [*flags, "--cache-dir=build/mypyc-cache", *sources],
            group_name=f"chopchop.{compiled['library_name']()}",
            target_dir="build/mypyc",
            opt_level="2",
            debug_level="0",
        )
        for source in {source for extension in found for source in extension.sources}:
            spare_acyclic_objects_the_trashcan(Path(source))
    except (ImportError, SystemExit) as error:
        print(f"The engine is not compiled: {error!r}", file=sys.stderr)
        return []
    for extension in found:
        extension.optional = True
    return found


setup(ext_modules=extensions())
