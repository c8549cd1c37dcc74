"""Boolean formulas that equal a reference under De Morgan's laws: a language and its rules."""

from chopchop import Grammar
from chopchop.pruners.equivalence import equivalent_in

boolean = Grammar(r"""
    ?start: all | start "|" all -> or
    ?all: atom | all "&" atom -> and
    ?atom: NAME -> var | "!" atom -> not | "(" start ")"
    NAME: /[a-z]+/
    %ignore " "
""")

DE_MORGAN = """
    !(a & b) <=> !a | !b
    !(a | b) <=> !a & !b
    !!a => a
"""

dry_or_warm = equivalent_in(boolean, "!(rain & cold)", DE_MORGAN)

if __name__ == "__main__":
    print(dry_or_warm.complete("!rain | "))
    print(dry_or_warm.explain("!rain | !warm"))
