"""The last step of every strategy: asking the judges about a text that is about to end."""

from typing import Any, NamedTuple

from chopchop.constraint.constraint import Constraint
from chopchop.constraint.judges import Objection, first_objection


class Verdict(NamedTuple):
    objection: Objection | None = None
    value: Any = None
    """What the constraint reads from the text, if there is no objection."""


def verdict_on(text: str, constraint: Constraint | None) -> Verdict:
    """The verdict on a text that the grammar and the pruners accept."""
    if constraint is None:
        return Verdict()
    if (objection := first_objection(constraint.judges, text.encode())) is not None:
        return Verdict(objection)
    try:
        return Verdict(value=constraint.read_value(text))
    except ValueError as error:  # Valid JSON can be too deep or too long for Python to read.
        return Verdict(Objection(str(error)))
