"""The routes of OpenAI's API."""

import asyncio
import json
import secrets
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing

from fastapi import Depends, FastAPI, Request, Response
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from chopchop.serving.access import check_headers
from chopchop.serving.chat_request import ChatRequest, parse_request
from chopchop.serving.choices import Json, joined
from chopchop.serving.errors import ApiError, invalid
from chopchop.serving.limits import ServerLimits
from chopchop.serving.pool import WorkerPool


def create_app(pool: WorkerPool, name: str, api_key: str | None, limits: ServerLimits) -> FastAPI:
    async def check_access(request: Request) -> None:
        check_headers(request.headers, api_key)

    app = FastAPI(dependencies=[Depends(check_access)], openapi_url=None, redirect_slashes=False)
    card = {"id": name, "object": "model", "created": int(time.time()), "owned_by": "chopchop"}

    def check_model(asked: str | None) -> None:
        if asked not in (None, name):
            message = f"no model is named {asked!r:.100}. This server has {name!r}."
            raise ApiError(404, "model_not_found", message, "model")

    @app.get("/v1/models")
    async def list_models() -> Response:
        return _json({"object": "list", "data": [card]})

    @app.get("/v1/models/{asked:path}")
    async def show_model(asked: str) -> Response:
        check_model(asked)
        return _json(card)

    @app.post("/v1/chat/completions")
    async def complete_chat(http: Request) -> Response:
        request = parse_request(await _body(http, limits))
        check_model(request.model)
        if request.n > limits.choices:
            raise invalid("n", limits.stated("choices"))
        return _ChatResponse(request, name, pool.chunks(request))

    @app.exception_handler(ApiError)
    async def refuse(_: Request, error: ApiError) -> Response:
        return _error(error)

    @app.exception_handler(HTTPException)
    async def refuse_route(_: Request, error: HTTPException) -> Response:
        message = f"{error.detail}. There are GET /v1/models and POST /v1/chat/completions."
        return _error(ApiError(error.status_code, "unknown_url", message))

    return app


async def _body(request: Request, limits: ServerLimits) -> bytes:
    """No web page can send this content type without asking first, and none is given leave."""
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if kind != "application/json":
        raise ApiError(415, "invalid_content_type", "send Content-Type: application/json")
    body, announced = bytearray(), int(request.headers.get("content-length", 0))
    try:
        async for piece in request.stream():
            body += piece
            if max(len(body), announced) > limits.request_bytes:
                message = f"the request is too large: {limits.stated('request_bytes')}"
                raise ApiError(413, "request_too_large", message)
    except ClientDisconnect:
        raise invalid(None, "the request was cut off") from None
    return bytes(body)


class _ChatResponse(Response):
    """Waits for the reply and for the client to hang up, and stops at whichever comes first.

    The status is sent with the first chunk, so a bad request gets its 4xx in a stream too.
    """

    def __init__(self, request: ChatRequest, name: str, chunks: AsyncGenerator[Json, None]) -> None:
        super().__init__()
        self._request, self._chunks = request, chunks
        identity = f"chatcmpl-{secrets.token_hex(12)}"
        self._head = {"id": identity, "created": int(time.time()), "model": name}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def disconnected() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass

        async def respond() -> None:
            async with aclosing(self._chunks):
                try:
                    if self._request.stream:
                        return await self._stream(await anext(self._chunks), send)
                    response = _json(await self._whole())
                except ApiError as error:
                    response = _error(error)
            await response(scope, receive, send)

        async with asyncio.TaskGroup() as tasks:
            reply, watch = tasks.create_task(respond()), tasks.create_task(disconnected())
            reply.add_done_callback(lambda _: watch.cancel())
            watch.add_done_callback(lambda _: reply.cancel())

    async def _whole(self) -> Json:
        deltas: list[list[Json]] = [[] for _ in range(self._request.n)]
        async for chunk in self._chunks:
            for choice in chunk["choices"]:
                deltas[choice["index"]].append(choice)
        choices = [joined(index, each) for index, each in enumerate(deltas)]
        return {**self._head, "object": "chat.completion", **chunk, "choices": choices}

    async def _stream(self, first: Json, send: Send) -> None:
        async def event(data: str) -> None:
            body = f"data: {data}\n\n".encode()
            await send({"type": "http.response.body", "body": body, "more_body": True})

        head = {**self._head, "object": "chat.completion.chunk"}
        headers = [(b"content-type", b"text/event-stream"), (b"cache-control", b"no-cache")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await event(json.dumps(head | first))
        try:
            async for chunk in self._chunks:
                if chunk["choices"] or self._request.stream_options.include_usage:
                    await event(json.dumps(head | chunk))
        except ApiError as error:
            await event(json.dumps(error.body()))
        else:
            await event("[DONE]")
        await send({"type": "http.response.body"})


def _json(content: Json, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(json.dumps(content), status, headers, media_type="application/json")


def _error(error: ApiError) -> Response:
    headers = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}.get(error.status)
    return _json(error.body(), error.status, headers)
