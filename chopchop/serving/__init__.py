"""An OpenAI-compatible server for a local model. It needs the `serve` extra."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from chopchop.serving.limits import ServerLimits

if TYPE_CHECKING:
    from chopchop.serving.server import Server

__all__ = ["Server", "ServerLimits"]


def __getattr__(name: str) -> Any:
    """Workers import this package too, and start sooner without FastAPI."""
    if name != "Server":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module("chopchop.serving.server").Server
