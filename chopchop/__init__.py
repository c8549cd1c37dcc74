"""Make a language model write only programs with a property that you program."""

from chopchop import compiled as _compiled  # noqa: F401  # It decides which modules the rest load.
from chopchop.constraint.constraint import Constraint
from chopchop.constraint.explanation import Explanation
from chopchop.constraint.matcher import Matcher
from chopchop.constraint.recipe import Option, Recipe
from chopchop.constraint.vocabulary import Vocabulary
from chopchop.decoding import Generation, generate, load_model
from chopchop.errors import BudgetError, ChopChopError, LimitError, ParseError
from chopchop.limits import Limits
from chopchop.space.fold import fold
from chopchop.space.intervals import Interval
from chopchop.space.leaves import Leaves
from chopchop.space.nodes import (
    EMPTY,
    Cons,
    Group,
    Join,
    Leaf,
    Nil,
    Space,
    Union,
    done,
    refuse,
    union,
)
from chopchop.space.predicates import guess, predicate
from chopchop.space.pruner import pruner
from chopchop.space.texts import Texts
from chopchop.syntax.grammar import Grammar

__all__ = [
    "EMPTY",
    "BudgetError",
    "ChopChopError",
    "Cons",
    "Constraint",
    "Explanation",
    "Generation",
    "Grammar",
    "Group",
    "Interval",
    "Join",
    "Leaf",
    "Leaves",
    "LimitError",
    "Limits",
    "Matcher",
    "Nil",
    "Option",
    "ParseError",
    "Recipe",
    "Space",
    "Texts",
    "Union",
    "Vocabulary",
    "done",
    "fold",
    "generate",
    "guess",
    "load_model",
    "predicate",
    "pruner",
    "refuse",
    "union",
]
