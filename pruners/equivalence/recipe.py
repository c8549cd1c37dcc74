"""`equivalent_to` for the command line."""

from chopchop import Constraint, Option, Recipe
from chopchop.pruners.equivalence.constraints import equivalent_to
from chopchop.pruners.equivalence.sources import GivenText


def _build(
    reference: str, rules: str = "", unused_bindings: bool = False, no_paper_rules: bool = False
) -> Constraint:
    return equivalent_to(
        reference, rules, unused_bindings=unused_bindings, paper_rules=not no_paper_rules
    )


def _prompt(request: str, /, reference: str, **others: object) -> str:
    source = GivenText.of(reference, "the reference")
    first_line = source.text.strip().partition("\n")[0]
    # The paper's egglog files give the program in a comment on their first line.
    shown = first_line.lstrip("; ") if first_line.startswith(";") else source.text.strip()
    return (
        f"{request or 'Refactor this program so that it is easy to read.'}\n\n{shown}\n\n"
        "Answer with an equivalent program. It may use `let name = value in`, integers, "
        "+ - * /, and the names above, applied as in `f x y`."
    )


RECIPE = Recipe(
    "arithmetic programs that equal a reference under rewrite rules",
    _build,
    options=(
        Option(
            "reference",
            "the program to be equal to",
            kind="file or text",
            required=True,
            served=True,
        ),
        Option(
            "rules",
            "more rules, short (a * 2 <=> a + a) or in egglog",
            kind="file or text",
            served=True,
        ),
        Option("unused_bindings", "allow a `let` that the result does not use", kind="switch"),
        Option("no_paper_rules", "use only the rules given with --rules", kind="switch"),
    ),
    prompt=_prompt,
    fence="",
)
