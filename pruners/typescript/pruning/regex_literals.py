"""The regular expression literals that `tsc` is sure to accept, as a regular expression."""

from itertools import permutations
from string import ascii_lowercase, ascii_uppercase, digits

_NESTING = 3

_ESCAPE = r"\\(?:[dDwWsSnrtfv]|[ -/:-@\[-`{-~]|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4})"
_RANGE = "|".join(
    f"{start}-[{start}-{alphabet[-1]}]"
    for alphabet in (ascii_lowercase, ascii_uppercase, digits)
    for start in alphabet
)
_CLASS = rf"\[\^?-?(?:{_RANGE}|{_ESCAPE}|[^\\\]\-\u2028\u2029])*-?\]"
_BOUNDS = "|".join(rf"{least},[{least}-9]" for least in digits)
_QUANTIFIER = rf"(?:[*+?]|\{{(?:[0-9]{{1,4}},?|{_BOUNDS}|[0-9],[1-9][0-9]{{1,3}})\}})\??"
_CHARACTER = r"[^\\^$*+?()\[\]{}|/\u2028\u2029]"
_FLAGS = "|".join("".join(flags) for count in range(4) for flags in permutations("gims", count))


def _alternatives(nesting: int) -> str:
    atom, assertion = f"{_CHARACTER}|{_ESCAPE}|{_CLASS}", r"[|^$]|\\[bB]"
    if nesting:
        inner = _alternatives(nesting - 1)
        atom += rf"|\((?:\?:)?{inner}\)"
        assertion += rf"|\(\?<?[=!]{_alternatives(0)}\)"
    return f"(?:(?:{atom})(?:{_QUANTIFIER})?|{assertion})*"


REGEX_LITERAL = f"/{_alternatives(_NESTING - 1)}/(?:{_FLAGS})"
