"""The errors raised for a user's mistake or a limit."""


class ChopChopError(Exception):
    """The base of every error raised for a user's mistake or a limit."""


class GrammarError(ChopChopError):
    """A grammar or a regular expression is wrong, or uses what cannot be supported."""


class ParseError(ChopChopError):
    """A text is not in a grammar's language. `offset` counts characters."""

    reason: str
    offset: int
    line: int
    column: int


class PrunerError(ChopChopError):
    """A pruner broke the rules for pruners."""


class LimitError(ChopChopError):
    """One of the bounds in `Limits` was reached. The message names it."""


class BudgetError(ChopChopError):
    """`max_tokens` is too small for the first witness."""

    def __init__(self, needed: int, max_tokens: int) -> None:
        super().__init__(needed, max_tokens)
        self.needed = needed
        self.max_tokens = max_tokens

    def __str__(self) -> str:
        return (
            f"max_tokens={self.max_tokens} is too small: "
            f"the shortest accepted text that was found needs {self.needed} tokens"
        )
