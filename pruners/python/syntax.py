"""The grammar of Python, with its indenter."""

import keyword
from pathlib import Path
from typing import Any

from lark.indenter import PythonIndenter

import chopchop.grammars
from chopchop import Grammar
from chopchop.rules import word


class _Indenter(PythonIndenter):
    INDENT_type = "INDENT"  # The rules read a block's indentation, so the tree keeps it.
    tab_len = 160


GRAMMAR = Grammar.open(
    Path(chopchop.grammars.__file__).with_name("python.lark"),
    lexer="contextual",
    postlex=_Indenter(),
)
ast: Any = GRAMMAR.ast
_KEYWORDS = frozenset(keyword.kwlist)


def any_name(leaf: Any) -> Any:
    """The lexer excludes keywords too, but by a lookahead that the witness search misses."""
    return word(leaf, excluding=_KEYWORDS)
