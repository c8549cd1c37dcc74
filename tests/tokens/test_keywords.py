"""A mask may allow a keyword's tokens as those of a name, without asking the parser."""

from itertools import product
from string import ascii_lowercase

import pytest

from chopchop import Constraint, Grammar, Vocabulary
from chopchop.rules import narrow, require, rule, word

GRAMMAR = Grammar(r"""
    start: item ";" item
    ?item: NAME -> name | "go" NAME -> go | "do" "(" -> do | "if" -> if
    NAME: /[a-z]+/
    %ignore " "
""")
# So many tokens begin a name that their set is held as bits.
TOKENS = [*ascii_lowercase, *map("".join, product(ascii_lowercase, "aeiofkmnrs")), "do(", ";", " "]
TOKENS += [f"{letter}{other}x" for letter, other in product("abc", ascii_lowercase)]
TOKENS += [f"z{one}{other}" for one, other in product(ascii_lowercase, repeat=2)]
VOCABULARY = Vocabulary([token.encode() for token in TOKENS], [len(TOKENS)])


@rule
def item(node, names, has_keywords):
    if isinstance(node, GRAMMAR.ast.Name):
        word(node.children[0], among=names)
    else:
        require(has_keywords)


@rule
def program(node, names, has_keywords):
    for child in node.children:
        item(child, names, has_keywords)
    narrow(node)


@pytest.mark.parametrize("names", [None, ("ga", "zoo")])
@pytest.mark.parametrize("has_keywords", [True, False])
def test_the_mask_holds_the_tokens_that_are_allowed(names, has_keywords):
    matcher = Constraint(GRAMMAR, program.given(names, has_keywords)).matcher(
        VOCABULARY, prefix="zoo;"
    )
    mask = matcher.mask()
    assert mask[:-1].tolist() == [matcher.allows(token) for token in range(len(TOKENS))]
    assert mask[TOKENS.index("do(")] == has_keywords
