"""Lets egglog rules compute with the numerals of a user's language.

A term holds a numeral as its text, as in `(Num "12")`. Each such constructor gets a twin that holds
an integer, and the rules here keep the two in one class. The worker reads a command with the twins
if it is ill-typed with the texts.
"""

import re
from collections.abc import Iterator, Sequence

from chopchop.pruners.equivalence.any_language import AnyLanguage
from chopchop.pruners.equivalence.worker import NOTATION

# Only a numeral that its integer would be written as again, and that fits in 64 bits.
_NUMERAL = re.compile(r'"(0|-?[1-9][0-9]{0,17})"')


def numeral_rules(language: AnyLanguage, texts: Sequence[str]) -> Iterator[str]:
    """The commands for the twins. `texts` are all the egglog in which a numeral may stand."""
    if not texts:
        return
    yield "(relation _numeral (String i64))"
    for digits in sorted({digits for text in texts for digits in _NUMERAL.findall(text)}):
        yield f'(_numeral "{digits}" {digits})'
    for name, numerals in language.numerals.items():
        sorts, twin = language.constructors[name], language.numeric[name]
        places = range(len(sorts))
        twin_sorts = " ".join("i64" if i in numerals else sorts[i] for i in places)
        with_texts = f"({name} {' '.join(f'?t{i}' for i in places)})"
        with_integers = (
            f"({twin} {' '.join(f'?n{i}' if i in numerals else f'?t{i}' for i in places)})"
        )
        pairs = " ".join(f"(_numeral ?t{i} ?n{i})" for i in numerals)
        spelled = " ".join(f"(= ?t{i} (to-string ?n{i}))" for i in numerals)
        yield f"(constructor {twin} ({twin_sorts}) {language.sort})"
        for facts, actions in (
            (f"(= ?e {with_texts}) {pairs}", f"(union ?e {with_integers})"),
            (f"(= ?e {with_integers}) {spelled}", f"(union ?e {with_texts}) {pairs}"),
        ):
            yield f"(rule ({facts}) ({actions}) :ruleset {NOTATION})"
