"""One run of a rule's body, and which exceptions may leave it."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, Final

from chopchop.errors import LimitError, PrunerError
from chopchop.rules.call_sites import drive
from chopchop.rules.refusals import Refused

Body = Callable[..., Any]


class Evaluation:
    """Lets the author's handlers see refusals, and undoes their catching of anything else.

    A bare `except:` also catches a mistake in another rule, or a signal that unwinds the stack.
    So whatever leaves a call from the body, and is no refusal, is noted as the `interruption`.
    It is raised again at the body's next such call, and when the body ends.
    """

    __slots__ = ("interruption", "is_avoided", "tree")

    def __init__(self, tree: Any) -> None:
        self.tree = tree
        self.interruption: BaseException | None = None
        self.is_avoided = False

    def run(self, body: Body, node: Any, arguments: tuple[Any, ...]) -> Any:
        token = CURRENT.set(self)
        try:
            return drive(body, node, arguments)
        except Refused as refusal:
            if type(refusal) is Refused or not refusal.is_real:
                raise
            # A caller cannot be told which subclass an unfinished child would raise.
            raise Refused(refusal.why, refusal.where) from None
        except (PrunerError, LimitError):
            raise
        except Exception as error:
            raise _mistake(body, node, error) from error
        finally:
            CURRENT.reset(token)
            if self.interruption:
                self.resume_interruption()

    def resume_interruption(self) -> None:
        """Raises the interruption again, unless it was a fold's own signal and the fold took it."""
        error = self.interruption
        assert error is not None
        catcher = error.__traceback__.tb_frame.f_globals if error.__traceback__ else {}
        if not catcher.get("__name__", "").startswith(("chopchop.space.", "chopchop.analysis.")):
            raise error
        self.interruption = None


CURRENT: Final[ContextVar[Evaluation | None]] = ContextVar("evaluation", default=None)
"""The innermost evaluation of this thread."""


def shielded(function: Callable[..., Any], *arguments: Any) -> Any:
    """`function(*arguments)`, of which the calling rule can catch only a refusal."""
    if (evaluation := CURRENT.get()) and evaluation.interruption:
        evaluation.resume_interruption()
    try:
        return function(*arguments)
    except BaseException as error:
        if evaluation and not isinstance(error, Refused):
            evaluation.interruption = error
        raise


def _mistake(body: Body, node: Any, error: Exception) -> PrunerError:
    advice = "A rule refuses with `require`, and any other error is a mistake in it"
    if isinstance(error, RecursionError):
        advice = "It calls itself on the same node without end, or a helper needs @rule"
    elif isinstance(error, KeyError):
        advice = "Narrow a name with `word(leaf, among=...)` before you look it up"
    place = node.__class__.__name__
    return PrunerError(f"rule `{body.__name__}`, on {place}, raised {error!r}. {advice}.")
