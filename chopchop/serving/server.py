"""`Server`: a socket, the workers, and uvicorn."""

import os
import socket
import threading
from collections.abc import Mapping
from contextlib import ExitStack
from functools import partial
from typing import Any, Self

import uvicorn

from chopchop.decoding.model import RemoteModel, as_model, load_model
from chopchop.decoding.request import require
from chopchop.errors import ChopChopError
from chopchop.serving.access import check_address
from chopchop.serving.app import create_app
from chopchop.serving.limits import ServerLimits
from chopchop.serving.offers import Offer
from chopchop.serving.pool import WorkerPool

_LAST_SECONDS = 2
"""How long requests may go on once the server is told to stop."""


class Server:
    """An OpenAI-compatible server, which runs in the background of a `with` block.

        with Server("HuggingFaceTB/SmolLM2-135M-Instruct", port=0) as server:
            client = OpenAI(base_url=server.url, api_key="unused")

    `model` is a loaded model, or what `load_model` takes with `model_options`. `name` is what
    clients call it. Port 0 is any free port. A request can choose each of `constraints` by name.
    """

    def __init__(
        self,
        model: Any,
        *,
        name: str | None = None,
        model_options: Mapping[str, Any] | None = None,
        host: str = "127.0.0.1",
        port: int = 8000,
        api_key: str | None = None,
        constraints: Mapping[str, Offer] | None = None,
        limits: ServerLimits = ServerLimits(),
    ) -> None:
        check_address(host, api_key)
        require("port", port, isinstance(port, int) and 0 <= port < 2**16, "from 0 to 65535")
        is_named = isinstance(model, str | os.PathLike)
        if isinstance(model, RemoteModel) or (is_named and "://" in os.fspath(model)):
            raise ChopChopError("the server needs a local model, whose logits it can read")
        self.name = name or (os.fspath(model) if is_named else "model")
        if model_options and not is_named:
            raise ChopChopError("model_options go to load_model, so the model must be a name")
        self._load = partial(load_model if is_named else as_model, model, **(model_options or {}))
        self._owns_model = is_named
        self._offers, self._limits = dict(constraints or {}), limits
        self._host, self._port, self._api_key = host, port, api_key

    @property
    def url(self) -> str:
        """The base URL for a client, once the server has started."""
        host = f"[{self._host}]" if ":" in self._host else self._host
        return f"http://{host}:{self._port}/v1"

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            # The port is taken first, so that a mistake in it does not wait for the model.
            listener = stack.enter_context(self._listen())
            self._port = listener.getsockname()[1]
            model = self._load()
            assert not isinstance(model, RemoteModel)
            if self._owns_model and hasattr(model, "tune_for_batches"):
                model.tune_for_batches()
            pool = WorkerPool(model, self._offers, self._limits)
            stack.callback(pool.stop)
            pool.start()
            app = create_app(pool, self.name, self._api_key, self._limits)
            settings: dict[str, Any] = {"log_config": None, "proxy_headers": False, "ws": "none"}
            server = uvicorn.Server(
                uvicorn.Config(app, timeout_graceful_shutdown=_LAST_SECONDS, **settings)
            )
            self._thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
            self._thread.start()
            stack.callback(self._thread.join)
            stack.callback(setattr, server, "should_exit", True)
            self._stop = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.close()

    def wait(self) -> None:
        """Blocks until Ctrl-C."""
        self._thread.join()

    def _listen(self) -> socket.socket:
        family = socket.AF_INET6 if ":" in self._host else socket.AF_INET
        try:
            listener = socket.create_server((self._host, self._port), family=family, backlog=2048)
        except OSError as error:
            raise ChopChopError(f"cannot listen on {self._host}:{self._port}: {error}") from None
        listener.setsockopt(
            socket.IPPROTO_TCP, socket.TCP_NODELAY, 1
        )  # Each token is sent at once.
        return listener
