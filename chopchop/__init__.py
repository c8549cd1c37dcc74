"""Make a language model write only programs with a property that you program."""

from chopchop import checkout as _checkout  # noqa: F401  # Both decide where modules are found.
from chopchop import compiled as _compiled  # noqa: F401
from chopchop.analysis.fold import fold
from chopchop.analysis.intervals import Interval
from chopchop.analysis.leaves import Leaves
from chopchop.automata.texts import Texts
from chopchop.constraint.constraint import Constraint
from chopchop.constraint.explanation import Explanation
from chopchop.constraint.grammar import Grammar
from chopchop.constraint.judges import Objection
from chopchop.constraint.matcher import Matcher
from chopchop.constraint.recipe import Option, Recipe
from chopchop.decoding import Generation, agenerate, astream, generate, load_model
from chopchop.errors import BudgetError, ChopChopError, LimitError, ParseError
from chopchop.limits import Limits
from chopchop.rules.debts import guess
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
    hint,
    refuse,
    union,
)
from chopchop.space.predicates import predicate
from chopchop.space.pruner import pruner
from chopchop.tokens.vocabulary import Vocabulary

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
    "Objection",
    "Option",
    "ParseError",
    "Recipe",
    "Space",
    "Texts",
    "Union",
    "Vocabulary",
    "agenerate",
    "astream",
    "done",
    "fold",
    "generate",
    "guess",
    "hint",
    "load_model",
    "predicate",
    "pruner",
    "refuse",
    "union",
]
