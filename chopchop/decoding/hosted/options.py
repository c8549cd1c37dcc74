"""What `load_model` takes for a URL."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from chopchop.decoding.request import require, require_count, require_number


@dataclass(frozen=True, slots=True, kw_only=True)
class HostedOptions:
    """The options beside `api_key`, with their defaults. docs/hosted.md describes each."""

    model: str | None = None
    continues: bool | None = None
    top_logprobs: int = 20
    max_requests: int | None = None
    max_total_tokens: int | None = None
    max_retries: int = 4
    max_wait: float = 60.0
    timeout: float = 120.0
    extra_body: Mapping[str, Any] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        for name in ("top_logprobs", "max_retries"):
            require_count(name, getattr(self, name), least=0)
        for name in ("max_requests", "max_total_tokens"):
            if (value := getattr(self, name)) is not None:
                require_count(name, value, least=1)
        for name in ("max_wait", "timeout"):
            require_number(name, getattr(self, name))
        require("continues", self.continues, self.continues in (None, True, False), "True or False")
        require("extra_body", self.extra_body, isinstance(self.extra_body, Mapping), "a dict")
