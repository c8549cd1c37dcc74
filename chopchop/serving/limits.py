"""Every bound on what a client can make the server do, by name."""

from dataclasses import dataclass, field, fields
from typing import Any

from chopchop.decoding.request import require, require_count, require_number


def _limit(default: float, meaning: str) -> Any:
    return field(default=default, metadata={"meaning": meaning})


@dataclass(frozen=True, slots=True, kw_only=True)
class ServerLimits:
    """Each is also a flag of `chopchop serve`. An error names the one that was passed."""

    workers: int = _limit(8, "requests that run at once, each in a process of its own")
    queue: int = _limit(64, "requests that wait for a worker")
    request_bytes: int = _limit(1_000_000, "the size of a request's body")
    max_tokens: int = _limit(4096, "the tokens of one choice; a request for more gets this many")
    choices: int = _limit(16, "the largest n")
    build_seconds: float = _limit(5.0, "CPU time to build a constraint and find its first ending")
    token_seconds: float = _limit(30.0, "CPU time to pick one token, or for a judge's verdict")
    worker_megabytes: int = _limit(1024, "the memory that a worker may gain")

    def __post_init__(self) -> None:
        for each in fields(self):
            value = getattr(self, each.name)
            if each.type is int:
                require_count(each.name, value, least=0 if each.name == "queue" else 1)
            else:
                require_number(each.name, value)
                require(each.name, value, value > 0, "above 0")

    def stated(self, name: str) -> str:
        """The limit as an error gives it: its flag and its value."""
        return f"the server's limit --{name.replace('_', '-')} is {getattr(self, name):,}"
