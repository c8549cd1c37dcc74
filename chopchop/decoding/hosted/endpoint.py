"""One HTTP request to an OpenAI-compatible server, its stream of events, and its faults."""

import json
import math
import os
import time
import weakref
from collections.abc import Generator, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any

import httpx

from chopchop.errors import ChopChopError

_LONGEST_EVENT = 4_000_000
_LONGEST_MESSAGE = 500


class Fault(ChopChopError):
    """The request failed in a way that may pass. `wait` is the server's Retry-After."""

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


class Rejected(ChopChopError):
    """The server will not take this request, however often it is sent."""


@dataclass(frozen=True, slots=True)
class Piece:
    """One token of a reply, or all the text of an event that does not tell its tokens apart."""

    text: str
    alternatives: tuple[tuple[str, float], ...] = ()
    """The likeliest tokens in its place, with their log-probabilities."""
    finish: str | None = None
    """Why the reply ends here. Only its last piece has one."""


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
    ) -> Generator[Piece, None, None]:
        """The pieces of a reply. Closing the generator hangs up, which stops the server."""
        timeout = max(min(self._timeout, deadline - time.monotonic()), 0.001)
        with self._response("POST", path, body, timeout) as response:
            heard = time.monotonic()
            for event in _events(response):
                if event == b"[DONE]":
                    yield Piece("", finish="stop")
                    return
                for piece in self._read(event) if event else ():
                    yield piece
                    if piece.finish:
                        return
                    heard = time.monotonic()
                if time.monotonic() > min(heard + self._timeout, deadline):
                    raise Fault(f"{self.url} timed out")
        raise Fault(f"{self.url} cut the reply short")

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
            failure = "timed out"
        except httpx.HTTPError as error:
            failure = f"cannot be reached, or hung up: {self._safe(str(error))}"
        if failure:
            raise Fault(f"{self.url} {failure}")

    def _check(self, response: httpx.Response) -> None:
        status = response.status_code
        if status == 200:
            return
        said = self._safe(_start_of(response).decode(errors="replace"))
        message = f"{self.url} answered {status}: {said or 'no reason given'}"
        if status in (408, 429) or status >= 500:
            raise Fault(message, _seconds(response.headers.get("Retry-After", "")))
        if status in (401, 403):
            message += ". Pass the key as api_key=, or in CHOPCHOP_API_KEY."
        raise Rejected(message)

    def _read(self, event: bytes) -> list[Piece]:
        try:
            data = json.loads(event)
            if not data.get("error"):
                return _pieces(data["choices"][0]) if data["choices"] else []
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            pass
        raise Fault(f"{self.url} sent no completion: {self._safe(event.decode(errors='replace'))}")

    def _safe(self, said: str) -> str:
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


def _pieces(choice: Mapping[str, Any]) -> list[Piece]:
    delta = choice.get("delta") or choice.get("message") or {}
    text = "" + (delta.get("content") or choice.get("text") or "")
    text.encode()  # Half a surrogate pair is no text.
    tokens = _tokens(choice.get("logprobs") or {})
    if text:
        pieces = tokens if "".join(token.text for token in tokens) == text else [Piece(text)]
    else:  # A token of hidden reasoning has no text, but is paid for.
        pieces = [Piece("")] if delta.get("reasoning_content") or delta.get("reasoning") else []
    finish = choice.get("finish_reason")
    return [*pieces, Piece("", finish=str(finish))] if finish else pieces


def _tokens(logprobs: Mapping[str, Any]) -> list[Piece]:
    """Log-probabilities come in one shape from chats, and in an older one from completions."""
    if "tokens" in logprobs:
        pairs = zip(logprobs["tokens"], logprobs.get("top_logprobs") or (), strict=False)
        entries = [(token, list((top or {}).items())) for token, top in pairs]
    else:
        entries = [
            (entry["token"], [(t["token"], t["logprob"]) for t in entry.get("top_logprobs") or ()])
            for entry in logprobs.get("content") or ()
        ]
    return [
        Piece(token, tuple((str(text), float(p)) for text, p in top if p is not None))
        for token, top in entries
    ]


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
