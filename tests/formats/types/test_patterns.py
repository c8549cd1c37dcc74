import random
import re

import pytest
from pydantic_core import SchemaError, SchemaValidator, core_schema

from chopchop import Limits
from chopchop.formats.json_schema.allowance import ClassAllowance
from chopchop.formats.types.patterns import whole_string

PIECES = r"""a k é . ^ $ | ( ) (?: (?i) (?i: (?s) (?m) (?x) (?mR) (?-u: (?P<n> * + ? +? {2} {1,2}
    \w \W    \d \s \b \B \< \b{end} \A \z \n \. \x41 \u{e9} \pL \p{Greek} \P{Lu} [a-k] [^a]
    []a] [\w--a] [[:upper:]] [a[^\pL]] [a-z&&[^k]] #""".split()
LETTERS = "aAkKKéÉα٣1_ \n\r.]#\u0301\x1f"


def test_rusts_dialect_is_read_as_pydantic_reads_it():
    rng, checked = random.Random(0), 0
    while checked < 80:
        pattern = "".join(rng.choices([*PIECES, " "], k=rng.randint(1, 5)))
        try:
            oracle = SchemaValidator(core_schema.str_schema(pattern=pattern))
        except SchemaError:
            continue
        checked += 1
        ours = re.compile(whole_string(pattern, None, ClassAllowance(Limits())))
        for _ in range(40):
            text = "".join(rng.choices(LETTERS, k=rng.randint(0, 3)))
            assert bool(ours.fullmatch(text)) == oracle.isinstance_python(text), (pattern, text)


@pytest.mark.parametrize("pattern", ["a$", "(?i)^K", re.compile("a # b", re.X), "^a|k"])
def test_pythons_dialect_is_searched_for(pattern):
    ours = re.compile(whole_string(pattern, "python-re", ClassAllowance(Limits())))
    for text in ["a", "a\n", "ba", "ab", "k", "bk", ""]:
        assert bool(ours.fullmatch(text)) == bool(re.search(pattern, text)), text
