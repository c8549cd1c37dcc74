"""A TypeScript project on disk: the library of one of its files, and the judge of that file."""

from __future__ import annotations

import os
from pathlib import Path

from chopchop import ChopChopError, Objection

from .compiler.descriptions import DescribedLibrary
from .compiler.process import CompilerProcess, find_typescript

COMPILER_SECONDS = 60.0
_UNNAMED_FILE = "__generated__.ts"
_SUFFIXES = (".ts", ".mts", ".cts", ".tsx")
_WITHOUT_TSCONFIG = {"strict": True, "target": "es2022", "module": "esnext"} | {
    "moduleResolution": "bundler",
    "esModuleInterop": True,
}


class TypeScriptProject:
    """What the real compiler says about `file`, as a part of the project at `path`.

        project = TypeScriptProject("shop", "src/cart.ts")
        project.library.module("./prices")    # the exports of shop/src/prices.ts
        project.errors("const n: number = '';")

    `path` is a folder or a tsconfig.json. The file need not exist, and what it holds is ignored.
    A project is pickled as its paths, and the copy starts a compiler of its own.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        file: str | os.PathLike[str] | None = None,
        declarations: str = "",
        seconds: float = COMPILER_SECONDS,
    ) -> None:
        if not isinstance(seconds, int | float) or not 0 < seconds < 1e6:
            raise ChopChopError(f"compiler_seconds must be a positive number, not {seconds!r}")
        given = _path("project", path).resolve()
        if not given.exists():
            raise ChopChopError(f"the project {os.fspath(path)} does not exist")
        if not given.is_dir() and (given.suffix != ".json" or given.name == "package.json"):
            raise ChopChopError(f"project must be a folder or a tsconfig.json, not {given}")
        folder = given if given.is_dir() else given.parent
        config = folder / "tsconfig.json" if given.is_dir() else given
        self.file = _located(_path("file", _UNNAMED_FILE if file is None else file), folder)
        self._arguments = given, self.file, declarations, seconds
        settings: dict[str, object] = {"folder": str(folder), "file": str(self.file)}
        settings |= {"config": str(config)} if config.exists() else {"options": _WITHOUT_TSCONFIG}
        settings["ambient"] = declarations
        self._compiler = CompilerProcess(find_typescript(folder), settings, seconds)
        self.errors, self.close = self._compiler.errors, self._compiler.close
        self.library = DescribedLibrary(self._compiler, is_judged=True)

    def wait(self) -> None:
        """Returns once the compiler has read the project, or raises what is wrong with it."""
        len(self.library.globals)

    def __call__(self, text: str) -> bool | Objection:
        """As a judge: the compiler's first error in the file, if it has this text."""
        for error in self.errors(text):
            return Objection(f"{error['message']} (TS{error['code']})", error["offset"])
        return True

    def __reduce__(self) -> tuple[object, ...]:
        return TypeScriptProject, self._arguments


def _path(argument: str, value: object) -> Path:
    if not isinstance(value, str | os.PathLike) or not os.fspath(value):
        raise ChopChopError(f"{argument} must be a path, not {value!r}")
    return Path(value).expanduser()


def _located(file: Path, folder: Path) -> Path:
    """A relative path starts at the project, unless it only makes sense from where we stand."""
    if file.suffix not in _SUFFIXES or file.name.endswith(".d.ts"):
        raise ChopChopError(f"file must be a TypeScript source file, such as src/a.ts, not {file}")
    places = [(folder / file).resolve()]
    if file.resolve().is_relative_to(folder):
        places.append(file.resolve())
    return max(places, key=lambda place: (place.exists(), place.parent.exists()))
