"""The grammar of Python, with its indenter."""

import keyword
import os
import pickle
from contextlib import suppress
from hashlib import sha256
from importlib.util import cache_from_source
from pathlib import Path
from typing import Any

import lark
from lark.indenter import PythonIndenter

import chopchop.grammars
from chopchop import Grammar, Limits
from chopchop.rules import word


class _Indenter(PythonIndenter):
    INDENT_type = "INDENT"  # The rules read a block's indentation, so the tree keeps it.
    tab_len = 160


def _loaded(path: Path) -> Grammar:
    """Its LALR analysis takes a second, so the result is kept where Python keeps bytecode."""
    readers = sorted(Path(chopchop.__file__).parent.glob("syntax/*.py"))
    sources = [each.read_bytes() for each in (path, Path(__file__), *readers)]
    stamp = sha256(repr((sources, lark.__version__, Limits())).encode()).digest()
    cache = Path(cache_from_source(__file__)).with_suffix(".pickle")
    with suppress(OSError, pickle.UnpicklingError, EOFError):
        if (data := cache.read_bytes()).startswith(stamp):
            grammar: Grammar = pickle.loads(data[len(stamp) :])
            return grammar
    grammar = Grammar.open(path, lexer="contextual", postlex=_Indenter())
    with suppress(OSError):  # The installation may be read-only.
        cache.parent.mkdir(exist_ok=True)
        (draft := cache.with_suffix(f".{os.getpid()}")).write_bytes(stamp + pickle.dumps(grammar))
        draft.replace(cache)
    return grammar


GRAMMAR = _loaded(Path(chopchop.grammars.__file__).with_name("python.lark"))
ast: Any = GRAMMAR.ast
_KEYWORDS = frozenset(keyword.kwlist)


def any_name(leaf: Any) -> Any:
    """The lexer excludes keywords too, but by a lookahead that the witness search misses."""
    return word(leaf, excluding=_KEYWORDS)
