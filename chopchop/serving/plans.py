"""From a request's `response_format`, `tools` and `chopchop` to one constraint."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from chopchop.constraint.constraint import Constraint
from chopchop.constraint.recipe import Recipe
from chopchop.decoding.results import describe_error
from chopchop.errors import ChopChopError
from chopchop.integrations.requests import in_blocks, recipe_named
from chopchop.serving.chat_request import ChatRequest, ConstraintFields, NamedTool
from chopchop.serving.errors import invalid
from chopchop.serving.tools import ToolReplies, ToolUser


@dataclass(frozen=True, slots=True)
class ReplyPlan:
    """What the model has to write for a request, and how it is asked to."""

    content: Constraint | None = None
    """The constraint on a reply that calls no tool."""
    tools: ToolReplies | None = None
    prompt: Callable[[str], str] = str
    """Words the user's last message."""
    fence: str | None = None

    @property
    def constraint(self) -> Constraint | None:
        return self.content if self.tools is None else self.tools.constraint


def plan_for(request: ChatRequest, offered: Mapping[str, Recipe], user: ToolUser) -> ReplyPlan:
    """`offered` has the constraints that were named when the server started."""
    plan, fields = ReplyPlan(), request.named_constraint
    if fields.chopchop is not None or fields.chopchop_arguments or fields.chopchop_fenced:
        if request.response_format.type != "text":
            raise invalid("chopchop", "it cannot be combined with response_format")
        with _blaming("chopchop"):
            plan = _named(fields, offered)
    elif (wanted := request.response_format).type != "text":
        schema = wanted.json_schema.document if wanted.json_schema else {"type": "object"}
        with _blaming("response_format"):
            plan = ReplyPlan(Constraint.from_json_schema(schema))
    return _with_tools(plan, request, user)


def _named(fields: ConstraintFields, offered: Mapping[str, Recipe]) -> ReplyPlan:
    if (name := fields.chopchop) is None:
        raise ChopChopError("the name of a constraint is missing")
    given = fields.chopchop_arguments or {}
    try:
        arguments = json.loads(given) if isinstance(given, str) else given
    except (ValueError, RecursionError) as error:
        raise ChopChopError(f"chopchop_arguments is not JSON: {error}") from None
    recipe = _as_declared_safe(offered.get(name) or recipe_named(name, offered))
    constraint = recipe.from_json(arguments)
    prompt = partial(recipe.prompt, **arguments)
    if fields.chopchop_fenced:
        return ReplyPlan(in_blocks(constraint, recipe, fields.chopchop_fenced), prompt=prompt)
    return ReplyPlan(constraint, prompt=prompt, fence=recipe.fence)


def _as_declared_safe(recipe: Recipe) -> Recipe:
    """A request may set a switch or a number, and text only where the recipe vouches for it."""
    options = (
        replace(option, served=option.kind in ("switch", "integer"))
        if option.served is None
        else option
        for option in recipe.options
    )
    return replace(recipe, options=tuple(options))


def _with_tools(plan: ReplyPlan, request: ChatRequest, user: ToolUser) -> ReplyPlan:
    choice, several = request.tool_choice, request.parallel_tool_calls
    tools: list[dict[str, Any]] = [tool.model_dump(exclude_none=True) for tool in request.tools]
    if isinstance(choice, NamedTool):
        several, name = False, choice.function.name
        if not (tools := [tool for tool in tools if tool["function"]["name"] == name]):
            raise invalid("tool_choice", f"no tool is named {name!r}")
    if choice == "required" and not tools:
        raise invalid("tool_choice", '"required" needs at least one tool')
    if choice == "none" or not tools:
        return plan
    if choice != "auto":
        plan = ReplyPlan()
    with _blaming("tools"):
        replies = ToolReplies(
            user, tools, plan.content, several=several, is_optional=choice == "auto"
        )
    return replace(plan, tools=replies, fence=None)


@contextmanager
def _blaming(param: str) -> Iterator[None]:
    """Whatever goes wrong while a constraint is built, its cause is in this field."""
    try:
        yield
    except Exception as error:
        raise invalid(param, describe_error(error)) from None
