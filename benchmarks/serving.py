"""`python -m benchmarks.serving`: the speed, the soundness and the memory of `chopchop serve`.

It starts the command on a free loopback port, and measures three things:

1. the tokens a second of one client and of eight;
2. how much a request whose constraint is too slow to build delays another;
3. mixed requests, bad ones among them, each checked without ChopChop, and the memory meanwhile.
"""

from __future__ import annotations

import argparse
import asyncio
import json
import os
import re
import shlex
import sqlite3
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from time import perf_counter, sleep
from typing import Any

import httpx
import jsonschema
import psutil

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CLIENTS, TARGET = 8, 3
TOPICS = ["the sea", "a cat", "Rome", "winter", "music", "a train", "bread", "the Moon"]
TABLE = "CREATE TABLE t(id, total)"
ENDLESS = """
from chopchop import Constraint, Option, Recipe

def build(spin=False):
    while spin:
        pass
    return Constraint.from_regex("")

RECIPE = Recipe("is never built", build, options=(Option("spin", "for ever", kind="switch"),))
"""

Json = dict[str, Any]


@dataclass(frozen=True)
class MixedRequest:
    kind: str
    body: Json | bytes
    is_valid: Callable[[str, list[Json]], object] | None = None
    """Judges a choice's content and calls. A bad request has none, and must get a 4xx."""
    hangs_up: bool = False


def chat(text: str, max_tokens: int, **fields: Any) -> Json:
    return {"messages": [{"role": "user", "content": text}], "max_tokens": max_tokens, **fields}


def named(name: str, **arguments: Any) -> Json:
    return {"chopchop": name, "chopchop_arguments": arguments}


def formatted(schema: Any) -> Json:
    return {"response_format": {"type": "json_schema", "json_schema": {"schema": schema}}}


def follows(schema: Json, text: str) -> bool:
    return jsonschema.Draft202012Validator(schema).is_valid(json.loads(text))


def prepares(query: str) -> bool:
    with closing(sqlite3.connect(":memory:")) as connection:
        return bool(connection.execute(TABLE).execute(f"EXPLAIN {query}").fetchall())


def good_request(random: Random) -> MixedRequest:
    """Nearly every schema and pattern is new, so no cache can hold them all."""
    low, ask = random.randrange(900), f"Rate {random.choice(TOPICS)}."
    number = {"type": "integer", "minimum": low, "maximum": low + random.randrange(1, 99)}
    schema = {"properties": {"n": number}, "required": ["n"], "additionalProperties": False}
    schema["type"] = "object"
    pattern = f"(yes|no) {low % 97}[0-9]"
    tools = [{"type": "function", "function": {"name": "rate", "parameters": schema}}]
    usual = {"stream": random.random() < 0.5, "seed": low, "n": 1 + (random.random() < 0.05)}

    def calls_rate(_: str, calls: list[Json]) -> bool:
        return bool(calls) and all(
            call["name"] == "rate" and follows(schema, call["arguments"]) for call in calls
        )

    def blocks_match(text: str, _: list[Json]) -> bool:
        blocks = re.findall(r"```text\n(.*?)\n?```", text, re.DOTALL)
        return len(blocks) == text.count("```text\n") and all(
            map(re.compile(pattern).fullmatch, blocks)
        )

    kinds: dict[str, tuple[int, Json, Callable[[str, list[Json]], object]]] = {
        "text": (6, chat(ask, 3), lambda text, calls: not calls),
        "regex": (
            8,
            chat(ask, 5, **named("regex", pattern=pattern)),
            lambda t, _: re.fullmatch(pattern, t),
        ),
        "schema": (4, chat(ask, 9, **formatted(schema)), lambda text, _: follows(schema, text)),
        "tool": (1, chat(ask, 20, tools=tools, tool_choice="required"), calls_rate),
        "sql": (1, chat("Totals?", 6, **named("sql", database=TABLE)), lambda t, _: prepares(t)),
        "fenced": (
            1,
            chat(
                f"{ask} Use ```text.", 10, **named("regex", pattern=pattern), chopchop_fenced="text"
            ),
            blocks_match,
        ),
    }
    [kind] = random.choices(list(kinds), [weight for weight, _, _ in kinds.values()])
    _, body, is_valid = kinds[kind]
    return MixedRequest(kind, body | usual, is_valid)


def mixed_request(random: Random) -> MixedRequest:
    if (share := random.random()) < 0.02:
        return MixedRequest("hang-up", chat("Tell a long story.", 500, stream=True), hangs_up=True)
    if share > 0.27:
        return good_request(random)
    bad: list[Json | bytes] = [
        b'{"messages": [',
        b"[" * 5000,
        b" " * 1_100_000,
        {"messages": []},
        chat("Hi", 5, temperature=-1),
        chat("Hi", 5, model="another"),
        chat("Hi", 5, **named("regex", pattern="(")),
        chat("Hi", 5, **named("absent")),
        chat("Hi", 5, **named("sql", database="shop.db")),
        chat("Hi", 5, **formatted({"type": "integer", "minimum": 2, "maximum": 1})),
        chat("Hi", 1, **formatted({"const": "far too long for one token"})),
        chat("Hi", 5, tools=[{"function": {"name": "f"}}], tool_choice={"function": {"name": "g"}}),
        chat("word " * 9000, 5),
    ]
    return MixedRequest("bad", random.choice(bad))


def choices_of(response: httpx.Response) -> list[tuple[str, list[Json]]]:
    """The content and the calls of each choice, streamed or not."""
    if response.headers["content-type"] == "application/json":
        pieces = [(each["index"], each["message"]) for each in response.json()["choices"]]
    else:
        *events, last = re.findall(r"^data: (.*)$", response.text, re.MULTILINE)
        if last != "[DONE]":
            raise ValueError(last)
        pieces = [
            (c["index"], c["delta"]) for event in events for c in json.loads(event)["choices"]
        ]
    return [
        (
            "".join(piece.get("content") or "" for i, piece in pieces if i == index),
            [
                c["function"]
                for i, piece in pieces
                if i == index
                for c in piece.get("tool_calls", ())
            ],
        )
        for index in sorted({index for index, _ in pieces})
    ]


async def post(
    http: httpx.AsyncClient, body: Json | bytes, hang_up: bool = False
) -> httpx.Response:
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    headers = {"content-type": "application/json"}
    async with http.stream("POST", "chat/completions", content=data, headers=headers) as response:
        if not hang_up:
            await response.aread()
        return response


async def outcome(http: httpx.AsyncClient, request: MixedRequest) -> str:
    response = await post(http, request.body, request.hangs_up)
    if response.status_code >= 500:
        return "5xx"
    if request.hangs_up:
        return "right"
    try:
        if request.is_valid is None:
            is_right = response.status_code >= 400 and response.json()["error"]["message"]
        else:
            choices = choices_of(response)
            assert isinstance(request.body, dict)
            is_whole = len(choices) == request.body["n"]
            is_right = is_whole and all(request.is_valid(*choice) for choice in choices)
    except (KeyError, ValueError, sqlite3.Error):
        is_right = False
    if not is_right:
        print(f"  invalid: {request.body!r:.300} gave {response.status_code} {response.text:.300}")
    return "right" if is_right else "invalid"


async def tokens_a_second(
    http: httpx.AsyncClient, clients: int, rounds: int, **fields: Any
) -> float:
    async def client(number: int) -> int:
        tokens = 0
        for turn in range(rounds):
            story = f"Tell a long story about {TOPICS[(number + turn) % len(TOPICS)]}."
            response = await post(http, chat(story, 48, seed=number, **fields))
            tokens += response.json()["usage"]["completion_tokens"]
        return tokens

    start = perf_counter()
    return sum(await asyncio.gather(*map(client, range(clients)))) / (perf_counter() - start)


async def measure_speed(http: httpx.AsyncClient) -> None:
    for title, fields in (("free text", {}), ("a regex", named("regex", pattern="[A-Za-z ,.]+"))):
        await asyncio.gather(*(post(http, chat(topic, 4, **fields)) for topic in TOPICS))
        one = await tokens_a_second(http, 1, 2, **fields)
        many = await tokens_a_second(http, CLIENTS, 1, **fields)
        missed = "" if many / one >= TARGET else " MISSED"
        print(
            f"{title}: 1 client {one:.1f} tokens a second, {CLIENTS} clients {many:.1f}, "
            f"ratio {many / one:.2f} (target {TARGET}){missed}"
        )
    start = perf_counter()
    slow = asyncio.create_task(post(http, chat("Hi", 500, **named("endless", spin=True))))
    ended = []
    slow.add_done_callback(lambda _: ended.append(perf_counter() - start))
    beside = await tokens_a_second(http, 1, 1, **fields)
    status = (await slow).status_code
    print(
        f"beside a slow constraint, which got {status} after {ended[0]:.1f} s: "
        f"1 client {beside:.1f} tokens a second"
    )


def megabytes(server: psutil.Process) -> float:
    """The resident memory of the server and its workers. Shared libraries count once for each."""
    total = 0
    for process in (server, *server.children(recursive=True)):
        with suppress(psutil.Error):
            total += process.memory_info().rss
    return total / 2**20


async def measure_mix(http: httpx.AsyncClient, server: psutil.Process, count: int) -> None:
    random = Random(0)
    requests = [mixed_request(random) for _ in range(count)]
    waiting, outcomes, memory = iter(requests), Counter[str](), [megabytes(server)]

    async def client() -> None:
        for request in waiting:
            outcomes.update([await outcome(http, request)])
            if outcomes.total() % max(count // 10, 1) == 0:
                memory.append(megabytes(server))

    start = perf_counter()
    await asyncio.gather(*(client() for _ in range(2 * CLIENTS)))
    kinds = ", ".join(f"{n} {kind}" for kind, n in Counter(r.kind for r in requests).most_common())
    print(f"{count:,} mixed requests in {perf_counter() - start:.0f} s ({kinds})")
    print(f"  invalid replies: {outcomes['invalid']}; status 5xx: {outcomes['5xx']} (targets 0)")
    print(f"  megabytes at the start and after each tenth: {' '.join(f'{m:.0f}' for m in memory)}")


@contextmanager
def serving(model: str) -> Iterator[tuple[str, psutil.Process]]:
    command = [sys.executable, "-m", "chopchop", "serve", "--model", model, "--port", "0"]
    environment = {name: value for name, value in os.environ.items() if name != "CHOPCHOP_API_KEY"}
    with TemporaryDirectory() as folder, ExitStack() as stack:
        (recipe := Path(folder, "endless.py")).write_text(ENDLESS)
        command += ["--constraint", f"endless={shlex.quote(f'{recipe}:RECIPE')}"]
        output = stack.enter_context((log := Path(folder, "log")).open("w"))
        run = stack.enter_context(subprocess.Popen(command, stderr=output, env=environment))
        try:
            said = ""
            while not (ready := re.search(r"serving .* at (http://127\S+)\n", said)):
                if run.poll() is not None:
                    sys.exit(f"the server did not start:\n{said}")
                sleep(0.5)
                said = log.read_text()
            yield ready[1], psutil.Process(run.pid)
        finally:
            run.terminate()


async def measure(options: argparse.Namespace) -> None:
    with serving(options.model) as (url, server):
        async with httpx.AsyncClient(base_url=url, timeout=600, trust_env=False) as http:
            if not options.no_speed:
                await measure_speed(http)
            await measure_mix(http, server, options.requests)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.serving", description=__doc__)
    parser.add_argument("--model", default=MODEL)
    parser.add_argument("--requests", type=int, default=1000, help="how many mixed requests")
    parser.add_argument("--no-speed", action="store_true", help="only the mixed requests")
    asyncio.run(measure(parser.parse_args()))


if __name__ == "__main__":
    main()
