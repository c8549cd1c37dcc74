"""Objects from the user's Python files, and errors in them, told without a traceback."""

import importlib
import importlib.util
import re
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any

from chopchop.errors import ChopChopError

# Marks the modules that were loaded here, so that their frames can be told from ours.
_MARK = "__chopchop_user_code__"


def is_object_name(word: str) -> bool:
    return re.fullmatch(r"(.+\.py|[\w.]+):[\w.]+", word) is not None


def load_object(spec: str) -> Any:
    """The object that `file.py:name` or `package.module:name` names. This runs the file, once."""
    if not is_object_name(spec):
        raise ChopChopError(f'"{spec}" does not name an object. Write FILE.py:NAME.')
    source, _, name = spec.rpartition(":")
    value: Any = _run_file(source) if source.endswith(".py") else _import(source)
    for part in name.split("."):
        if not hasattr(value, part):
            known = ", ".join(each for each in dir(value) if not each.startswith("_"))
            raise ChopChopError(f'{source} has no "{name}". It has: {known or "nothing"}.')
        value = getattr(value, part)
    return value


def _import(name: str) -> ModuleType:
    try:
        module = importlib.import_module(name)
    except Exception as error:
        raise ChopChopError(f"cannot import {name}: {type(error).__name__}: {error}") from error
    setattr(module, _MARK, True)
    return module


def _run_file(source: str) -> ModuleType:
    path = Path(source).expanduser().resolve()
    if not path.is_file():
        raise ChopChopError(f"cannot read {source}: there is no such file")
    # Under its own name if that is free, so that a sibling which imports it gets this very module.
    for name in (path.stem, f"{path.stem}@{path.parent}"):
        if getattr(sys.modules.get(name), "__file__", None) == str(path):
            return sys.modules[name]
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    name = path.stem if _is_importable_as_itself(path) else name
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    setattr(module, _MARK, True)
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        del sys.modules[name]
        message = fault_in_user_code(error) or f"{source}: {type(error).__name__}: {error}"
        raise ChopChopError(message) from error
    return module


def _is_importable_as_itself(path: Path) -> bool:
    if not path.stem.isidentifier() or path.stem in sys.modules:
        return False
    found = importlib.util.find_spec(path.stem)
    return found is not None and found.origin == str(path)


def fault_in_user_code(error: BaseException) -> str | None:
    """The error, at the user's innermost line, or None if it did not come through their code."""
    places = [
        f"{frame.f_code.co_filename}, line {line}"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if _MARK in frame.f_globals
    ]
    if not places:
        return None
    kind = "" if isinstance(error, ChopChopError) else f"{type(error).__name__}: "
    return "\n".join([f"{places[-1]}: {kind}{error}", *getattr(error, "__notes__", ())])
