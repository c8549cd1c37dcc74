"""One HTTP request to an OpenAI-compatible server, its stream of events, and its failures."""

import json
import math
import os
import random
import time
import weakref
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import contextmanager
from email.utils import parsedate_to_datetime
from typing import Any, TypeVar

import httpx

from chopchop.decoding.hosted.options import HostedOptions
from chopchop.decoding.hosted.pieces import ReplyPiece, pieces_of
from chopchop.decoding.remote import AccessError
from chopchop.errors import ChopChopError

T = TypeVar("T")

_LONGEST_EVENT = 4_000_000
"""Bytes. This bounds the memory that a server which never ends a line can take."""
_LONGEST_MESSAGE = 500
"""Characters of a server's own words in an error: a proxy may send a whole page."""


class PassingFailure(ChopChopError):
    """The request failed in a way that may pass. `wait` is the server's Retry-After."""

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


class _NoConnection(PassingFailure):
    """Nothing answers at the server's address."""


class Rejection(ChopChopError):
    """The server will not take this request, however often it is sent. `said` is its reason."""

    def __init__(self, message: str, said: str = "") -> None:
        super().__init__(message)
        self.said = said


class _WrongKey(Rejection, AccessError):
    """The server will take no request with this key."""


def retrying(attempt: Callable[[], T], options: HostedOptions, deadline: float) -> T | None:
    """The result of `attempt`, tried again after each passing failure. None if time runs out."""
    retries = 0
    while True:
        try:
            return attempt()
        except PassingFailure as failure:
            backoff = min(2**retries * random.uniform(0.25, 0.5), options.max_wait)
            wait = backoff if failure.wait is None else failure.wait
            if time.monotonic() + min(wait, options.max_wait) >= deadline:
                return None
            kind = AccessError if isinstance(failure, _NoConnection) else ChopChopError
            if wait > options.max_wait:
                raise kind(f"{failure}. It asks for {wait:.0f} s, over max_wait.") from None
            if retries == options.max_retries:
                raise kind(f"{failure} (after max_retries={retries})") from None
            retries += 1
            time.sleep(wait)


class Endpoint:
    """A base URL and its key. The key goes into one header, and into no message or repr."""

    def __init__(self, url: str, api_key: str | None, timeout: float) -> None:
        try:
            address = httpx.URL(url)
        except httpx.InvalidURL:
            raise ChopChopError("the model's URL is not valid") from None
        if address.userinfo or address.query or not address.host:
            raise ChopChopError(
                "the model's URL needs a host, and takes no password or query, since URLs end up "
                "in logs. Pass a key as api_key=, or in CHOPCHOP_API_KEY."
            )
        path = address.path.rstrip("/").removesuffix("/completions").removesuffix("/chat")
        self.url = str(address.copy_with(path=path or "/v1", fragment=None))
        self.software = ""
        """What runs the server, as far as it has shown: "llamacpp", "vllm", "ollama" or other."""
        self._timeout = timeout
        self._key = (_key_for(address) if api_key is None else api_key).strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise ChopChopError("the API key has a character that a header cannot carry")
        # No connection is used twice: llama-server refuses a request without reading its body, and
        # then takes that body for the start of the next request.
        self._client = httpx.Client(limits=httpx.Limits(max_keepalive_connections=0))
        weakref.finalize(self, self._client.close)

    def models(self) -> list[dict[str, Any]]:
        """What the server lists at /models, or nothing if it keeps no such list."""
        try:
            with self._response("GET", "models", None, self._timeout) as response:
                listing = json.loads(_start_of(response))
            return [model for model in listing["data"] if isinstance(model["id"], str)]
        except (ValueError, LookupError, TypeError):
            return []

    def stream(
        self, path: str, body: Mapping[str, Any], deadline: float
    ) -> Generator[ReplyPiece, None, None]:
        """The pieces of a reply. Closing the generator hangs up, which stops the server."""
        timeout = max(min(self._timeout, deadline - time.monotonic()), 0.001)
        with self._response("POST", path, body, timeout) as response:
            heard = time.monotonic()
            for event in _events(response):
                if event == b"[DONE]":
                    yield ReplyPiece(finish="stop")
                    return
                for piece in self._read(event) if event else ():
                    yield piece
                    if piece.finish:
                        return
                    heard = time.monotonic()
                if time.monotonic() > min(heard + self._timeout, deadline):
                    raise PassingFailure(f"{self.url} timed out")
        raise PassingFailure(f"{self.url} cut the reply short")

    @contextmanager
    def _response(
        self, method: str, path: str, body: Mapping[str, Any] | None, timeout: float
    ) -> Iterator[httpx.Response]:
        # httpx's errors hold the request's headers, so none of them is chained.
        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        failure = None
        try:
            with self._client.stream(
                method, f"{self.url}/{path}", json=body, headers=headers, timeout=timeout
            ) as response:
                self._check(response)
                yield response
        except httpx.TimeoutException:
            failure = PassingFailure(f"{self.url} timed out")
        except httpx.HTTPError as error:
            kind = _NoConnection if isinstance(error, httpx.ConnectError) else PassingFailure
            failure = kind(f"{self.url} cannot be reached, or hung up: {self.safe(str(error))}")
        if failure:
            raise failure

    def _check(self, response: httpx.Response) -> None:
        status = response.status_code
        if status == 200:
            return
        said = self.safe(_start_of(response).decode(errors="replace"))
        message = f"{self.url} answered {status}: {said or 'no reason given'}"
        # llama-server answers 500 to a prefill that it does not take.
        if status in (408, 429) or (status >= 500 and "prefill" not in said):
            raise PassingFailure(message, _seconds(response.headers.get("Retry-After", "")))
        if status in (401, 403):
            message += ". Pass the key as api_key=, or in CHOPCHOP_API_KEY."
        raise (_WrongKey if status == 401 else Rejection)(message, said)

    def _read(self, event: bytes) -> list[ReplyPiece]:
        try:
            data = json.loads(event)
            if data.get("system_fingerprint") == "fp_ollama":
                self.software = "ollama"
            if not data.get("error"):
                return pieces_of(data["choices"][0]) if data["choices"] else []
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
            pass
        said = self.safe(event.decode(errors="replace"))
        raise PassingFailure(f"{self.url} sent no completion: {said}")

    def safe(self, said: str) -> str:
        """A server's words, shortened and without the key, which some servers repeat."""
        if self._key:
            escaped = json.dumps(self._key)[1:-1]
            for spelling in (self._key, escaped, escaped.replace("/", "\\/")):
                said = said.replace(spelling, "[key]")
        return "".join(c if c.isprintable() else " " for c in said[:_LONGEST_MESSAGE]).strip()


def _key_for(address: httpx.URL) -> str:
    """OpenAI's key is never sent to another host unasked."""
    is_openai = (address.scheme, address.host) == ("https", "api.openai.com")
    fallback = os.environ.get("OPENAI_API_KEY", "") if is_openai else ""
    return os.environ.get("CHOPCHOP_API_KEY") or fallback


def _start_of(response: httpx.Response) -> bytes:
    data = b""
    for chunk in response.iter_bytes():
        data += chunk
        if len(data) > _LONGEST_EVENT:
            break
    return data


def _events(response: httpx.Response) -> Iterator[bytes]:
    """The data of each server-sent event, and an empty one whenever bytes arrive."""
    if "json" in response.headers.get("Content-Type", ""):  # The server does not stream.
        yield from (_start_of(response), b"[DONE]")
        return
    # Split as bytes: `iter_lines` would also split at a U+2028 inside the JSON.
    rest = b""
    for chunk in response.iter_bytes():
        *lines, rest = (rest + chunk).split(b"\n")
        if len(rest) > _LONGEST_EVENT:
            return
        yield from (line[5:].strip() for line in lines if line.startswith(b"data:"))
        yield b""


def _seconds(retry_after: str) -> float | None:
    """Retry-After is a number of seconds or a date."""
    try:
        seconds = float(retry_after)
    except ValueError:
        try:
            seconds = parsedate_to_datetime(retry_after).timestamp() - time.time()
        except (ValueError, OverflowError):
            return None
    return None if math.isnan(seconds) else max(seconds, 0.0)
