"""A worker: the process in which one request at a time builds and runs its constraint.

The model stays in the server's process. A worker reads pickles from its standard input and writes
pairs to its standard output: `("call", (name, arguments, keywords))` to use the model, which is
answered with `(error, value)`; `("chunk", chunk)`; and `("done", error)` to end each request.
"""

import os
import pickle
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import Any, BinaryIO, cast

from chopchop.constraint.recipe import Recipe
from chopchop.decoding.model import LanguageModel
from chopchop.decoding.results import describe_error
from chopchop.errors import BudgetError, ChopChopError
from chopchop.serving.answers import Answer
from chopchop.serving.call_formats import CallFormat
from chopchop.serving.chat_request import ChatRequest
from chopchop.serving.errors import ApiError, invalid
from chopchop.serving.offers import Offer, recipe_of
from chopchop.serving.plans import ReplyPlan, plan_for
from chopchop.serving.tools import ToolUser

PLANS_KEPT = 16
"""The latest constraints of a worker, which stay built with their caches."""


@dataclass(frozen=True, slots=True)
class WorkerSetup:
    """What a worker is told when it starts."""

    values: Mapping[str, Any]
    """The members of the model that are copied, such as its vocabulary."""
    methods: tuple[str, ...]
    """The members that are called in the server's process."""
    call_format: CallFormat | None
    offers: Mapping[str, Offer]
    max_tokens: int


class _Abandoned(BaseException):
    """The server has ended this request. No handler inside `generate` takes this for its own."""

    def __init__(self, error: ApiError) -> None:
        self.error = error


class _Work:
    def __init__(self, incoming: BinaryIO, outgoing: BinaryIO) -> None:
        self._incoming, self._outgoing = incoming, outgoing
        self._plans: dict[str, ReplyPlan] = {}

    def run(self) -> None:
        try:
            setup: WorkerSetup = pickle.load(self._incoming)
            recipes = {name: recipe_of(offer) for name, offer in setup.offers.items()}
        except Exception as error:
            return self._send("done", invalid(None, describe_error(error)))
        methods = {name: partial(self._call, name) for name in (*setup.methods, "predict")}
        members = SimpleNamespace(**setup.values, **methods, predictor=lambda: methods["predict"])
        user = ToolUser(cast(LanguageModel, members), setup.call_format)
        self._send("done", None)
        while True:
            request = pickle.load(self._incoming)
            self._send("done", self._answer(user, request, recipes, setup.max_tokens))

    def _answer(
        self, user: ToolUser, request: ChatRequest, recipes: dict[str, Recipe], tokens: int
    ) -> ApiError | None:
        try:
            key = request.constraint_key
            self._plans[key] = plan = self._plans.pop(key, None) or plan_for(request, recipes, user)
            if len(self._plans) > PLANS_KEPT:
                del self._plans[next(iter(self._plans))]
            send: Callable[[Any], None] = partial(self._send, "chunk")
            Answer(user.model, request, plan, send).write(tokens)
        except _Abandoned as abandoned:
            return abandoned.error
        except ApiError as error:
            return error
        except BudgetError as error:
            return ApiError(400, "max_tokens_too_small", str(error), "max_tokens")
        except ChopChopError as error:
            is_long = "no room for an answer" in str(error)
            return ApiError(
                400, "context_length_exceeded" if is_long else "invalid_value", str(error)
            )
        except Exception as error:
            return ApiError(422, "constraint_failed", describe_error(error))
        return None

    def _call(self, name: str, /, *arguments: Any, **keywords: Any) -> Any:
        self._send("call", (name, arguments, keywords))
        error, value = pickle.load(self._incoming)
        if error is not None:
            raise _Abandoned(error) if isinstance(error, ApiError) else error
        return value

    def _send(self, kind: str, content: Any) -> None:
        self._outgoing.write(pickle.dumps((kind, content)))
        self._outgoing.flush()


def main() -> None:
    """What a user's pruner prints goes to standard error, and it reads nothing of the server's."""
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    try:
        _Work(incoming, outgoing).run()
    except (EOFError, BrokenPipeError):  # The server has gone.
        sys.exit()
