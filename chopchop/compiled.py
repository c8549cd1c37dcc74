"""The modules that mypyc compiles at installation. Their source runs where that build cannot."""

import os
import sys
from hashlib import sha256
from importlib.machinery import EXTENSION_SUFFIXES, FileFinder, SourceFileLoader
from pathlib import Path

_FOLDER = Path(__file__).parent
_MODULES = {
    "automata": "states",
    "space": "demands memo solver store visit",
    "syntax": "lexer rules spelling",
    "engine": "cursor earley_sets empties engine items lookahead predictions",
    "tokens": "masks scans trie walks",
    "witness": "agenda effort plans search writing",
    "rules": "evaluation pruning",
}
SOURCES = [
    _FOLDER / package / f"{name}.py"
    for package, names in _MODULES.items()
    for name in names.split()
]
WANTED = os.environ.get("CHOPCHOP_COMPILED") != "0"


def library_name() -> str:
    """It holds a digest of the sources, so a build is never used for code that was edited since."""
    return "_engine_" + sha256(b"".join(path.read_bytes() for path in SOURCES)).hexdigest()[:12]


def is_used() -> bool:
    return WANTED and (_FOLDER / f"{library_name()}__mypyc{EXTENSION_SUFFIXES[0]}").exists()


def _hide_extensions() -> None:
    for package in _MODULES:
        folder = str(_FOLDER / package)
        sys.path_importer_cache[folder] = FileFinder(folder, (SourceFileLoader, [".py"]))


if all(path.is_file() for path in SOURCES) and not is_used():
    _hide_extensions()
