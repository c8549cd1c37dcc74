"""Where a Python installation keeps its modules. Nothing that is found here is imported."""

from __future__ import annotations

import ast
import json
import os
import subprocess
import sys
from collections.abc import Sequence
from functools import cached_property
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from typing import NamedTuple

import typeshed_client

from chopchop import ChopChopError

_QUESTION = """
import json, sys
from importlib.machinery import EXTENSION_SUFFIXES
print(json.dumps([sys.path, sys.builtin_module_names, EXTENSION_SUFFIXES, sys.version_info[:2]]))
"""
_FILELESS = ("__main__", "_frozen_importlib", "_frozen_importlib_external")
_SECONDS_TO_ANSWER = 60


class ModuleFiles(NamedTuple):
    """A module with neither a stub nor a source is compiled, or is only a folder."""

    stub: Path | None = None
    source: Path | None = None
    folders: tuple[Path, ...] = ()
    """Where its submodules are."""
    is_compiled: bool = False


def interpreter_of(environment: str | os.PathLike[str]) -> Path:
    """The Python of an environment, which is named by its folder or by that very program."""
    path = Path(environment).expanduser().absolute()
    for candidate in (path / "bin/python", path / "Scripts/python.exe", path / "python.exe", path):
        if candidate.is_file():
            return candidate
    raise ChopChopError(f"environment: {path} is no Python interpreter, nor a folder that has one")


class Environment:
    """The modules in `sources`, then those of `interpreter`, or without one, of this process."""

    def __init__(self, interpreter: Path | None, sources: Sequence[Path]) -> None:
        # The folder of the running script is no part of an installation.
        own = sys.path if sys.flags.safe_path else [p for p in sys.path if p != _script_folder()]
        path, built_in, suffixes, version = (
            _asked(interpreter)
            if interpreter
            else (own, sys.builtin_module_names, EXTENSION_SUFFIXES, sys.version_info[:2])
        )
        self._sources, self._built_in = tuple(sources), frozenset(built_in)
        self._path = (*sources, *[Path(entry) for entry in path if entry])
        self._suffixes = tuple(suffixes)
        self.context = typeshed_client.get_search_context(
            search_path=[], version=(version[0], version[1])
        )
        self._listings: dict[tuple[Path, ...], dict[str, ModuleFiles]] = {}

    @cached_property
    def own_modules(self) -> frozenset[str]:
        return frozenset(self._listing(self._sources))

    def submodules(self, package: str) -> frozenset[str]:
        """The names that can be imported from `package`, or for `""` at the top."""
        if not package:
            return frozenset(self._top)
        files = self.find(package)
        names = frozenset(self._listing(files.folders)) if files else frozenset()
        return names | {"path"} if package == "os" else names

    def find(self, name: str) -> ModuleFiles | None:
        """The files of a module that can be imported."""
        package, _, last = name.rpartition(".")
        if name == "os.path":
            return self.find(os.path.__name__)
        if not package:
            files = self._top.get(name)
        else:
            files = (above := self.find(package)) and self._listing(above.folders).get(last)
        if files and files.stub is None and name.partition(".")[0] not in self.own_modules:
            return files._replace(stub=self.standard_stub(name))
        return files

    def standard_stub(self, name: str) -> Path | None:
        return typeshed_client.get_stub_file(name, search_context=self.context)

    @cached_property
    def _top(self) -> dict[str, ModuleFiles]:
        found = dict(self._listing(self._path))
        for name, place in _editable_packages(self._path).items():
            if name not in found and (files := self._listing((place.parent,)).get(place.stem)):
                found[name] = files
        return found | dict.fromkeys([*self._built_in, *_FILELESS], ModuleFiles(is_compiled=True))

    def _listing(self, folders: tuple[Path, ...]) -> dict[str, ModuleFiles]:
        """The modules in some folders, of which an earlier one hides a later one."""
        if folders not in self._listings:
            found: dict[str, ModuleFiles] = {}
            for folder in folders:
                for name, files in self._entries(folder):
                    found[name] = _combined(found.get(name), files)
            self._listings[folders] = found
        return self._listings[folders]

    def _entries(self, folder: Path) -> list[tuple[str, ModuleFiles]]:
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: (entry.is_file(), entry.name))
        except OSError:  # Python too passes over an entry of its path that is no folder.
            return []
        found = []
        for entry in entries:
            name, dot, suffix = entry.name.removesuffix("-stubs").partition(".")
            if not name.isidentifier() or name in ("__init__", "__pycache__"):
                continue
            path = folder / entry.name
            if entry.is_dir() and not dot:
                stub, source = (path / f"__init__.{kind}" for kind in ("pyi", "py"))
                files = ModuleFiles(_existing(stub), _existing(source), (path,))
            elif suffix in ("py", "pyi"):
                files = ModuleFiles(path) if suffix == "pyi" else ModuleFiles(None, path)
            elif dot + suffix in self._suffixes:
                files = ModuleFiles(is_compiled=True)
            else:
                continue
            found.append((name, files))
        return found


def _combined(first: ModuleFiles | None, later: ModuleFiles) -> ModuleFiles:
    """A stub and the code that it describes are one module, and so are a namespace's folders."""
    if first is None:
        return later
    if first.source and later.source:
        return first
    return ModuleFiles(
        first.stub or later.stub,
        first.source or later.source,
        first.folders + later.folders,
        first.is_compiled or (later.is_compiled and not first.source),
    )


def _existing(path: Path) -> Path | None:
    return path if os.path.isfile(path) else None


def _script_folder() -> str | None:
    script = getattr(sys.modules.get("__main__"), "__file__", None)
    folders = (os.getcwd(), script and os.path.dirname(os.path.realpath(script)))
    return sys.path[0] if sys.path and sys.path[0] in folders else None


def _asked(interpreter: Path) -> list[list]:  # type: ignore[type-arg]
    try:
        answer = subprocess.run(
            [interpreter, "-I", "-c", _QUESTION],
            capture_output=True,
            check=True,
            stdin=subprocess.DEVNULL,
            timeout=_SECONDS_TO_ANSWER,
        )
        return list(json.loads(answer.stdout.splitlines()[-1]))
    except (OSError, subprocess.SubprocessError, ValueError, IndexError) as error:
        cause = error if isinstance(error, OSError) else "it does not answer as Python does"
        raise ChopChopError(
            f"environment: cannot ask {interpreter} for its path: {cause}"
        ) from None


def _editable_packages(path: Sequence[Path]) -> dict[str, Path]:
    """`pip install -e` may leave a hook in place of a path. It is read, and not run."""
    found: dict[str, Path] = {}
    for hook in [hook for folder in path for hook in folder.glob("__editable___*_finder.py")]:
        for node in ast.parse(hook.read_bytes()).body:
            match node:
                case ast.AnnAssign(ast.Name("MAPPING"), _, ast.Dict() as table) | ast.Assign(
                    [ast.Name("MAPPING")], ast.Dict() as table
                ):
                    places = ast.literal_eval(table)
                    found |= {name: Path(places[name]) for name in places if "." not in name}
    return found
