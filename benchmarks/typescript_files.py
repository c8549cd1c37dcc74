"""The share of a code base's files that `well_typed()` accepts, of those that `tsc --strict` does.

    python -m benchmarks.typescript_files FOLDER [--quick]

Files are taken as they are, without tests. One that imports nothing is judged by plain
`well_typed()`, if it compiles with the standard library alone. The others are judged with
`project=FOLDER`, if they compile there. Refusals are grouped by their reason.
"""

import argparse
import re
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from chopchop import ChopChopError
from chopchop.pruners.typescript import well_typed
from chopchop.pruners.typescript.compiler.standard import standard_compiler
from chopchop.pruners.typescript.library import standard_library
from chopchop.pruners.typescript.program import checker
from chopchop.pruners.typescript.project import TypeScriptProject

_NOT_SOURCE = re.compile(r"(^|/)(node_modules|_*tests?_*)/|\.(d|test|spec|config)\.ts$")
_IMPORTS = re.compile(r"""^\s*import\b|\bfrom\s*["']""", re.MULTILINE)


def verdicts(folder: Path, quick: bool, only: str) -> Iterator[tuple[str, str, str | None]]:
    """For each file that compiles: its name, how it was judged, and why it was refused."""
    with tempfile.TemporaryDirectory() as empty:
        alone, plain = standard_compiler(Path(empty)), None if quick else well_typed()
        for path in sorted(folder.rglob("*.ts")):
            name = path.relative_to(folder).as_posix()
            if _NOT_SOURCE.search(name) or not re.search(only, name):
                continue
            text = path.read_bytes().decode()
            if not _IMPORTS.search(text) and not alone.errors(text):
                refusal = _checked(standard_library(), text) if quick else plain.explain(text)
                yield name, "with no project", refusal and str(refusal)
                continue
            project = TypeScriptProject(folder, name)
            if not project.errors(text):
                if quick:
                    refusal = _checked(project.library, text)
                else:
                    refusal = well_typed(project=folder, file=name).explain(text)
                yield name, "with project=", refusal and str(refusal)
            project.close()


def _checked(library: object, text: str) -> str | None:
    try:
        checker(library)(text)
    except ChopChopError as error:
        return str(error)
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--quick", action="store_true", help="use the rules as a plain checker")
    parser.add_argument("--only", default="", help="a regex that the files' names must have")
    options = parser.parse_args()
    files: Counter[str] = Counter()
    accepted: Counter[str] = Counter()
    refusals = defaultdict(list)
    for name, how, refusal in verdicts(options.folder.resolve(), options.quick, options.only):
        files.update([how, "in all"])
        if refusal is None:
            accepted.update([how, "in all"])
        else:
            reason = re.sub(r'^line \d+, column \d+: |"[^"]*"', "…", refusal.splitlines()[0])
            refusals[reason[:60]].append(f"{name}: {refusal}")
    for reason, found in sorted(refusals.items(), key=lambda item: -len(item[1])):
        print(f"{len(found)} refused: {reason}")
        for refusal in found:
            print("   ", *[line[:200] for line in refusal.splitlines()[:3]], sep="\n    ")
    for how in sorted(files, reverse=True):
        print(f"{accepted[how]} of {files[how]} accepted {how} ({accepted[how] / files[how]:.0%})")


if __name__ == "__main__":
    main()
