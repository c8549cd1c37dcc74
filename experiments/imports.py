"""The local modules that a plug-in imports, so that a change in one of them is noticed.

A module is local unless it is ChopChop's, or is installed with Python or in a `site-packages`
folder. Imports are read from the source, so one inside a function counts before it has run.
"""

import ast
import hashlib
import importlib.util
import os
import sys
import sysconfig
from collections import defaultdict
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder, all_suffixes
from pathlib import Path

from chopchop.files import read_bytes

_INSTALLED = frozenset({"site-packages", "dist-packages"})
_IMPORTS_BY_NAME = frozenset({"import_module", "__import__", "run_module"})
_IMPORTS_BY_PATH = frozenset({"spec_from_file_location", "SourceFileLoader", "run_path"})
_LOADED_FROM = "__chopchop_loaded_from__"


class LocalModules:
    """The plug-in `file.py:name` or `package.module:name`, and every local file that it imports.

    Where the source does not say which file an import means, because the name is computed or a
    function changes `sys.path`, every Python file in and below the plug-in's folder counts.
    """

    def __init__(self, reference: str, folder: Path) -> None:
        source = reference.rpartition(":")[0]
        self._names: dict[Path, str] = {}
        """The name of each file in records, such as `package/module.py`."""
        self._todo: list[tuple[Path, str]] = []
        self._swept: set[Path] = set()
        self._script: Path | None = None
        self._folders: list[str] = []
        self._changes_path = self._has_unknown_import = False
        if source.endswith(".py"):
            self._script = (folder / source).expanduser().resolve()
            self._folders.append(str(self._script.parent))
            self._add(self._script, self._script.name)
        else:
            self._import(source)
        while self._todo:
            self._read(*self._todo.pop())
            if self._changes_path and self._has_unknown_import:
                self._sweep(*self._folders, folder)
        self._digests = {path: _digest(path) for path in self._names}

    def digests(self) -> dict[str, str]:
        """A digest of each imported file, under a name that is the same on every machine."""
        by_name = defaultdict(list)
        for path, digest in self._digests.items():
            if path != self._script:
                by_name[self._names[path]].append(digest)
        return {name: "+".join(sorted(by_name[name])) for name in sorted(by_name)}

    def unload_if_edited(self) -> None:
        """Makes this process run the files as they are, if it has run another version of one."""
        loaded = self._loaded()
        if any(
            getattr(sys.modules[name], _LOADED_FROM, self._digests[path]) != self._digests[path]
            for name, path in loaded.items()
        ):
            # The modules that were not edited hold objects of those that were.
            for name in loaded:
                del sys.modules[name]

    def note_loaded(self) -> None:
        """Notes, for `unload_if_edited`, which version of each file this process has run."""
        for name, path in self._loaded().items():
            vars(sys.modules[name]).setdefault(_LOADED_FROM, self._digests[path])

    def _loaded(self) -> dict[str, Path]:
        basenames = {path.name for path in self._names}
        return {
            name: path
            for name, module in list(sys.modules.items())
            if name != "__main__"
            and isinstance(file := getattr(module, "__dict__", {}).get("__file__"), str)
            and os.path.basename(file) in basenames
            and (path := Path(file).resolve()) in self._names
        }

    def _add(self, path: Path, name: str) -> None:
        if (path := path.resolve()) not in self._names and path.is_file():
            self._names[path] = name
            self._todo.append((path, name))

    def _read(self, path: Path, name: str) -> None:
        try:
            tree = ast.parse(read_bytes(path))
        except (SyntaxError, ValueError, RecursionError):
            return  # A compiled module, or a file that could import nothing.
        package = name.split("/")[:-1]
        for node in ast.walk(tree):
            match node:
                case ast.Import(names=aliases):
                    for alias in aliases:
                        self._import(alias.name)
                case ast.ImportFrom(module=module, names=aliases, level=level):
                    above = package[: len(package) + 1 - level] if level else []
                    for alias in aliases:
                        self._import(".".join(filter(None, [*above, module, alias.name])))
                case ast.Call(func=ast.Name(id=called) | ast.Attribute(attr=called)):
                    self._call(called, node, path)
                case ast.Attribute(value=ast.Name(id="sys"), attr="path"):
                    self._changes_path = True

    def _call(self, called: str, call: ast.Call, path: Path) -> None:
        if called not in _IMPORTS_BY_NAME | _IMPORTS_BY_PATH:
            return
        match call.args, call.keywords:
            case [ast.Constant(value=str(name))], [] if called in _IMPORTS_BY_NAME:
                self._import(name)
            case _:
                self._sweep(*self._folders, path.parent)

    def _import(self, dotted: str) -> None:
        """Adds the modules along a dotted name, whose last part may be an attribute or `*`."""
        top, *parts = dotted.split(".")
        if top in ("chopchop", "__main__") or not top.isidentifier():
            return
        specs = [*filter(None, [PathFinder.find_spec(top, self._folders), _find(top)])]
        self._has_unknown_import |= not specs
        for spec in specs:
            self._descend(spec, [top], parts)

    def _descend(self, spec: ModuleSpec, above: list[str], parts: Sequence[str]) -> None:
        folders = [each for each in spec.submodule_search_locations or () if _is_local(each)]
        if spec.has_location and spec.origin and _is_local(spec.origin):
            package = above if folders else above[:-1]
            self._add(Path(spec.origin), "/".join([*package, Path(spec.origin).name]))
        if parts and parts[0] == "*":
            for folder in folders:
                for path in _python_files(Path(folder)):
                    self._add(path, "/".join([*above, *path.relative_to(folder).parts]))
        elif parts and folders and (inner := _find_below(parts[0], folders)):
            self._descend(inner, [*above, parts[0]], parts[1:])

    def _sweep(self, *folders: str | Path) -> None:
        for folder in (Path(each).resolve() for each in folders):
            if folder in self._swept:
                continue
            self._swept.add(folder)
            root = folder
            while (root / "__init__.py").is_file() and str(root) not in self._folders:
                root = root.parent
            for path in _python_files(folder):
                self._add(path, path.relative_to(root).as_posix())


def _find(name: str) -> ModuleSpec | None:
    try:
        return importlib.util.find_spec(name)
    except (ImportError, ValueError):
        return None


def _find_below(name: str, folders: list[str]) -> ModuleSpec | None:
    """A package's module, found without running the package."""
    spec = PathFinder.find_spec(name, folders)
    if spec and not spec.has_location:
        # Python would look for the parts of a package with no `__init__.py` on `sys.path` again.
        spec.submodule_search_locations = [os.path.join(folder, name) for folder in folders]
    return spec


def _is_local(place: str) -> bool:
    path = Path(place)
    is_pythons = any(path.is_relative_to(sysconfig.get_path(n)) for n in ("stdlib", "platstdlib"))
    return not is_pythons and _INSTALLED.isdisjoint(path.parts)


def _python_files(folder: Path) -> Iterator[Path]:
    """The modules in and below a folder, apart from hidden folders and virtual environments."""
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(
            name
            for name in folders
            if not name.startswith(".")
            and name not in {"__pycache__", "node_modules", "conda-meta", *_INSTALLED}
            and not any(Path(parent, name, sign).exists() for sign in ("pyvenv.cfg", "conda-meta"))
        )
        yield from (
            Path(parent, name) for name in sorted(files) if name.endswith(tuple(all_suffixes()))
        )


def _digest(path: Path) -> str:
    return hashlib.sha256(read_bytes(path).replace(b"\r\n", b"\n")).hexdigest()[:12]
