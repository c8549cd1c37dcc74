"""The body of a request to /v1/chat/completions."""

import codecs
import json
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from chopchop.decoding.messages import is_chat
from chopchop.serving.errors import ApiError, invalid

_WITHOUT_EFFECT = frozenset(
    """user metadata store service_tier safety_identifier prompt_cache_key prompt_cache_retention
    prompt_cache_options prediction verbosity""".split()
)
"""Fields of OpenAI's that promise nothing about the reply. Any other unknown field is an error,
since it may be a constraint that is misspelled."""
_NEUTRAL = {"logprobs": False, "top_logprobs": 0, "modalities": ["text"]}
"""Fields that are not supported, with the value that asks for nothing."""

_Stop = Annotated[str, Field(min_length=1, max_length=256)]
_Penalty = Annotated[float, Field(ge=-2, le=2)]


class _Fields(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, data: Any) -> Any:
        return {k: v for k, v in data.items() if v is not None} if isinstance(data, dict) else data


class FunctionName(_Fields, extra="ignore"):
    name: str = Field(pattern=r"^[\w.:/-]{1,128}$")


class NamedTool(_Fields):
    type: Literal["function"] = "function"
    function: FunctionName


class FunctionDefinition(FunctionName):
    description: str = ""
    parameters: dict[str, Any] | None = None


class OfferedTool(_Fields, extra="ignore"):
    type: Literal["function"] = "function"
    function: FunctionDefinition


class NamedSchema(_Fields, extra="ignore"):
    document: dict[str, Any] | bool = Field(alias="schema")


class ResponseFormat(_Fields):
    type: Literal["text", "json_object", "json_schema"] = "text"
    json_schema: NamedSchema | None = None


class StreamOptions(_Fields, extra="ignore"):
    include_usage: bool = False


class TemplateVariables(_Fields):
    """Only these reach the template. With any name, a request could pass a template of its own."""

    enable_thinking: bool | None = None
    reasoning_effort: str | None = Field(default=None, pattern="^[a-z]{1,16}$")


class ConstraintFields(_Fields):
    chopchop: str | None = None
    chopchop_arguments: dict[str, Any] | str | None = None
    chopchop_fenced: bool | str = False


class ChatRequest(ConstraintFields):
    """docs/serving.md describes the fields. One that is `null` is absent."""

    model: str | None = None
    messages: list[dict[str, Any]] = Field(min_length=1, max_length=2048)
    stream: bool = False
    stream_options: StreamOptions = StreamOptions()
    n: int = Field(default=1, ge=1)
    seed: int | None = None
    max_tokens: int | None = Field(default=None, ge=1)
    max_completion_tokens: int | None = Field(default=None, ge=1)
    stop: _Stop | Annotated[list[_Stop], Field(max_length=16)] = []

    temperature: float | None = Field(default=None, ge=0)
    top_p: float | None = Field(default=None, ge=0, le=1)
    top_k: int | None = Field(default=None, ge=-1)
    repetition_penalty: float | None = Field(default=None, ge=0.01, le=100)
    frequency_penalty: _Penalty = 0
    presence_penalty: _Penalty = 0
    logit_bias: dict[Annotated[int, Field(ge=0)], Annotated[float, Field(ge=-100, le=100)]] = {}

    response_format: ResponseFormat = ResponseFormat()
    tools: list[OfferedTool] = Field(default=[], max_length=512)
    tool_choice: Literal["auto", "none", "required"] | NamedTool = "auto"
    parallel_tool_calls: bool = True

    reasoning_effort: str | None = Field(default=None, pattern="^[a-z]{1,16}$")
    chat_template_kwargs: TemplateVariables = TemplateVariables()
    vllm_xargs: ConstraintFields | None = None

    @model_validator(mode="before")
    @classmethod
    def _without_idle_fields(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {
            name: value
            for name, value in data.items()
            if name not in _WITHOUT_EFFECT and (name, value) not in _NEUTRAL.items()
        }

    @property
    def stops(self) -> list[str]:
        return [self.stop] if isinstance(self.stop, str) else self.stop

    @property
    def named_constraint(self) -> ConstraintFields:
        return self.vllm_xargs or self

    @property
    def constraint_key(self) -> str:
        """A text that is the same for requests that have the same constraint."""
        names = {*ConstraintFields.model_fields, "vllm_xargs", "response_format", "tools"}
        fields = self.model_dump(include=names | {"tool_choice", "parallel_tool_calls"})
        return json.dumps(fields)


def parse_request(body: bytes) -> ChatRequest:
    try:
        request = ChatRequest.model_validate_json(body.removeprefix(codecs.BOM_UTF8))
    except ValidationError as error:
        raise _as_api_error(error) from None
    for index, message in enumerate(request.messages):
        if not is_chat([message]):
            raise invalid(f"messages.{index}", 'a message needs a "role" and a "content"')
        if message["role"] not in ("system", "developer", "user", "assistant", "tool", "function"):
            raise invalid(f"messages.{index}.role", f"unknown role {message['role']!r:.40}")
    if request.response_format.type == "json_schema" and not request.response_format.json_schema:
        raise invalid("response_format.json_schema", "this field is missing")
    if request.vllm_xargs and request.model_fields_set & set(ConstraintFields.model_fields):
        raise invalid("vllm_xargs", "give the constraint here or in `chopchop`, not in both")
    return request


def _as_api_error(error: ValidationError) -> ApiError:
    first = error.errors()[0]
    # Pydantic adds the name of a union's branch to the path.
    path = ".".join(str(key) for key in first["loc"] if not {"[", "-"} & set(str(key)))
    if first["type"] == "extra_forbidden":
        return ApiError(400, "unsupported_parameter", f"{path:.80} is not supported", path[:80])
    return invalid(path or None, first["msg"])
