"""The constraints that are named when the server starts."""

from collections.abc import Callable

from chopchop.constraint.constraint import Constraint
from chopchop.constraint.recipe import Recipe
from chopchop.errors import ChopChopError

Offer = Constraint | Recipe | Callable[[], Constraint | Recipe]
"""It is pickled for the workers, and each of them calls a function once."""


def recipe_of(offer: Offer) -> Recipe:
    made = offer() if callable(offer) else offer
    if isinstance(made, Constraint):
        return Recipe("a constraint of the server's", lambda: made)
    if not isinstance(made, Recipe):
        raise ChopChopError(f"expected a Constraint or a Recipe, not {made!r:.80}")
    return made
