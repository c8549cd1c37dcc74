"""`generate`: from what a user passes to one request for each row."""

import difflib
import time
from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any, overload

from chopchop.decoding.batch import RowScheduler
from chopchop.decoding.messages import Prompt, is_chat
from chopchop.decoding.model import RemoteModel, as_model
from chopchop.decoding.remote import run_remotely
from chopchop.decoding.request import (
    Request,
    require,
    require_count,
    require_number,
)
from chopchop.decoding.results import Generation, Listener
from chopchop.errors import ChopChopError


@overload
def generate(
    model: Any, prompt: Prompt, constraint: Any = None, *, samples: None = None, **options: Any
) -> Generation: ...
@overload
def generate(
    model: Any,
    prompt: Prompt | Sequence[Prompt],
    constraint: Any = None,
    *,
    samples: int | None = None,
    **options: Any,
) -> list[Generation]: ...
def generate(
    model: Any,
    prompt: Prompt | Sequence[Prompt],
    constraint: Any = None,
    *,
    samples: int | None = None,
    tokenizer: Any = None,
    batch_size: int = 16,
    time_limit: float | None = None,
    on_event: Listener | None = None,
    **options: Any,
) -> Generation | list[Generation]:
    """Have a model answer a prompt with a text that the constraint accepts.

    `model` is a name, a path, what `load_model` returned, or a transformers model with its
    `tokenizer`. `constraint` is a `Constraint`, a type such as a dataclass, or `None`.

    The usual `options` are `max_tokens`, `temperature`, `seed`, `prefix`, `system` and `fence`.
    `chopchop.decoding.Request` has them all, and docs/generating.md describes them. A local
    model is greedy, unless `temperature`, `seed`, `samples` or the like asks for sampling.

    A list of prompts, or `samples`, gives a list of results. With a list of prompts, the
    constraint and each option may be a list too. Ctrl-C and `time_limit` return what there is.
    A row that fails has the stop reason "error", and if all rows fail the first error is raised.
    """
    require_count("batch_size", batch_size, least=1)
    if samples is not None:
        require_count("samples", samples, least=1)
    if time_limit is not None:
        require_number("time_limit", time_limit)
    require("on_event", on_event, on_event is None or callable(on_event), "a function")
    is_batch = isinstance(prompt, list | tuple) and not is_chat(prompt)
    requests = _requests(prompt, is_batch, {**options, "constraint": constraint}, samples or 1)
    model = as_model(model, tokenizer)
    emit = on_event or (lambda event: None)
    deadline = None if time_limit is None else time.monotonic() + time_limit
    if isinstance(model, RemoteModel):
        results = run_remotely(model, requests, emit, deadline)
    else:
        if "temperature" not in options and samples in (None, 1):
            requests = [r if r.implies_sampling else replace(r, temperature=0) for r in requests]
        results = RowScheduler(model, requests, emit, deadline).run(batch_size)
    return results if is_batch or samples is not None else results[0]


def _requests(prompt: Any, is_batch: bool, options: dict[str, Any], samples: int) -> list[Request]:
    _check_names(options)
    prompts = list(prompt) if is_batch else [prompt]
    lists = {
        name: value
        for name, value in options.items()
        if is_batch and isinstance(value, list | tuple | range)
    }
    for name, values in lists.items():
        if len(values) != len(prompts):
            raise ChopChopError(f"{name} has {len(values)} values for {len(prompts)} prompts")
    constraints: dict[int, Any] = {}
    requests: list[Request] = []
    for index, one in enumerate(prompts):
        own: dict[str, Any] = options | {name: values[index] for name, values in lists.items()}
        if id(wish := own["constraint"]) not in constraints:
            constraints[id(wish)] = _as_constraint(wish)
        own["constraint"] = constraints[id(wish)]
        request = Request(prompt=one, **own)
        first = 0 if "seed" in lists else len(requests)
        for offset in range(first, first + samples):
            seed = None if request.seed is None else request.seed + offset
            requests.append(replace(request, seed=seed))
    return requests


def _check_names(options: dict[str, Any]) -> None:
    known = [field.name for field in fields(Request)]
    for name in options:
        if name not in known:
            close = difflib.get_close_matches(name, known, n=1)
            hint = f"Did you mean {close[0]}?" if close else f"There are: {', '.join(known[2:])}."
            raise ChopChopError(f"generate has no option {name}. {hint}")


def _as_constraint(wish: Any) -> Any:
    if wish is None or (hasattr(wish, "matcher") and not isinstance(wish, type)):
        return wish
    if isinstance(wish, str | dict) or hasattr(wish, "ast"):
        raise ChopChopError(
            f"a {type(wish).__name__} is not a constraint. Make one with Constraint(grammar), "
            "Constraint.from_regex or Constraint.from_json_schema."
        )
    from chopchop.formats.types.constraint import constraint_for

    return constraint_for(wish)
