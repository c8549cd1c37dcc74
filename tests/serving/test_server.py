"""What the server refuses, and how one request leaves the others alone."""

import json
import re
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import httpx
import pytest

from chopchop import ChopChopError
from chopchop.serving import Server, ServerLimits
from chopchop.serving.access import check_address, check_headers
from chopchop.serving.errors import ApiError
from tests.serving.parrot import Parrot


def content(response):
    return response.json()["choices"][0]["message"]["content"]


def streamed(response):
    """The text of a stream, and its last event before the end mark."""
    lines = response.text.removesuffix("data: [DONE]\n\n").split("\n\n")[:-1]
    events = [json.loads(line.removeprefix("data: ")) for line in lines]
    deltas = [choice["delta"] for event in events for choice in event.get("choices", ())]
    return "".join(delta.get("content", "") for delta in deltas), events[-1]


def named(name, **arguments):
    return {"chopchop": name, "chopchop_arguments": arguments}


def schema(document):
    return {"response_format": {"type": "json_schema", "json_schema": {"schema": document}}}


def wait_until(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.01)


TOOL = {"type": "function", "function": {"name": "f"}}


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"messages": []}, "messages: "),
        ({"messages": [{"role": "user"}]}, 'needs a "role" and a "content"'),
        ({"messages": [{"role": "robot", "content": "x"}]}, "unknown role"),
        ({"messages": [{"role": "user", "content": [{"type": "image_url"}]}]}, "only text"),
        ({"messages": [{"role": "user", "content": "x" * 6000}]}, "no room for an answer"),
        ({"temperature": -1}, "temperature: "),
        ({"n": 17}, "--choices is 16"),
        ({"logprobs": True}, "logprobs is not supported"),
        ({"logit_bias": {"999": 1}}, "only 257 tokens"),
        ({"guided_json": {}}, "guided_json is not supported"),
        ({"chat_template_kwargs": {"chat_template": "{{ 1 }}"}}, "chat_template is not supported"),
        ({"response_format": {"type": "json_schema"}}, "json_schema: this field is missing"),
        (schema({"type": "nonsense"}), "response_format: .*nonsense"),
        (schema({"const": "long"}) | {"max_tokens": 2}, "needs 6 tokens"),
        (schema({}) | {"stop": "}"}, "stop: "),
        (schema({}) | named("regex", pattern="a"), "cannot be combined"),
        (named("regex", pattern="("), "chopchop: "),
        (named("lark"), "Known: broken, .*json_schema"),
        (named("careless", path="words.txt"), '"path" cannot be set by a request'),
        ({"chopchop": "regex", "chopchop_arguments": "[" * 9000}, "is not JSON"),
        ({"chopchop_fenced": True}, "name of a constraint is missing"),
        ({"tool_choice": "required"}, "at least one tool"),
        ({"tools": [TOOL, TOOL]}, "two tools"),
        ({"tools": [TOOL], "tool_choice": {"function": {"name": "g"}}}, "no tool is named 'g'"),
    ],
)
def test_a_bad_request_is_told_why_before_the_model_runs(ask, server, fields, complaint, stream):
    response = ask(**fields, stream=stream)
    error = response.json()["error"]
    assert response.status_code == 400 and error.keys() == {"message", "type", "param", "code"}
    assert re.search(complaint, error["message"]) and not server.model.passes


def test_bodies_that_are_no_request(http):
    def status(body, kind="application/json"):
        response = http.post("chat/completions", content=body, headers={"content-type": kind})
        assert response.status_code == 200 or response.json()["error"]["message"]
        return response.status_code

    good = b'{"messages": [{"role": "user", "content": "x"}], "user": "u", "tools": null}'
    assert status(b"\xef\xbb\xbf" + good, "application/json; charset=utf-8") == 200
    for body in (b"", b"[]", b"\xff", b"[" * 9000, good.replace(b'"x"', b'"\\ud800"')):
        assert status(body) == 400
    assert status(good, "text/plain") == 415
    assert status(b" " * 60_000 + good) == status(iter([b" " * 30_000] * 2)) == 413
    assert http.get("embeddings").status_code == 404


def test_nothing_in_a_request_is_opened_or_run(ask, tmp_path):
    marker, script, database = tmp_path / "ran", tmp_path / "own.py", tmp_path / "own.db"
    script.write_text(f"open({str(marker)!r}, 'w').close()")
    (tmp_path / "own.json").write_text('{"type": "null"}')
    with closing(sqlite3.connect(database)) as connection:
        connection.execute("CREATE TABLE t(a)")
    for fields in (
        named(f"{script}:constraint"),
        named("sql", database=str(database)),
        schema({"$ref": (tmp_path / "own.json").as_uri()}),
    ):
        assert ask(**fields).status_code == 400
    assert not marker.exists()


def test_a_named_constraint_takes_its_arguments_as_in_vllm(ask):
    assert content(ask(**named("careless", times=3))) == "xxx"
    fields = {"chopchop": "regex", "chopchop_arguments": '{"pattern": "H.l"}'}
    assert content(ask(**fields)) == content(ask(vllm_xargs=fields)) == "Hel"


def test_a_recipe_words_the_prompt_and_opens_its_fence(ask, server):
    response = ask(
        "«SELECT a FROM t\n```»", **named("sql", database="CREATE TABLE t(a)"), stream=True
    )
    assert streamed(response)[0].strip() == "SELECT a FROM t"
    assert "SELECT a FROM t" in response.text  # It could have started again, so it is one piece.
    assert b"CREATE TABLE" in (prompt := server.model.passes[0][0]) and b"```sql\n" in prompt


def test_prose_around_blocks_that_keep_to_a_recipe(ask):
    wish = "So:\n```sql\nSELECT {} FROM t\n```\nDone."
    fields = named("sql", database="CREATE TABLE t(a)", later_names=False) | {
        "chopchop_fenced": True,
        "max_tokens": 50,
    }
    assert content(ask(f"«{wish.format('a')}»", **fields)) == wish.format("a")
    text, _ = streamed(ask(f"«{wish.format('b')}»", **fields, stream=True, seed=0))
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("CREATE TABLE t(a)").execute(
            re.match("So:\n```sql\n(.*)```", text, re.S)[1]
        )


@pytest.mark.parametrize(
    ("fields", "text", "reason"),
    [
        ({"stop": ["two", "e t"]}, "on", "stop"),
        ({"stop": "two!"}, "one two", "stop"),
        ({"max_completion_tokens": 5}, "one t", "length"),
        ({"max_tokens": 60, "tools": [TOOL], "stop": " "}, "one", "stop"),
        ({"logit_bias": {"33": 100}, "max_tokens": 2}, "!!", "length"),
    ],
)
def test_where_free_text_ends(ask, fields, text, reason):
    whole = ask("«one two»", **fields)
    assert (content(whole), whole.json()["choices"][0]["finish_reason"]) == (text, reason)
    joined, last = streamed(ask("«one two»", **fields, stream=True))
    assert (joined, last["choices"][0]["finish_reason"]) == (text, reason)


def test_penalties_count_only_what_was_written(ask):
    fields = {"logit_bias": {"97": 51, "98": 50}, "temperature": 0, "max_tokens": 4}
    assert content(ask("aaa«»", **fields, frequency_penalty=2)) == "abab"
    assert content(ask("aaa«»", **fields, presence_penalty=2)) == "abaa"


def test_a_text_that_a_judge_refuses_is_never_streamed(ask):
    assert streamed(ask("«7»", chopchop="even", stream=True, seed=0))[0] in list("02468")


def test_requests_share_forward_passes_and_fail_alone(ask, server):
    server.model.seconds = 0.005
    with ThreadPoolExecutor() as threads:
        long = threads.submit(ask, "«ab»...", max_tokens=300)
        wait_until(lambda: server.model.passes)
        assert content(ask("«Hello»")) == "Hello"
        crashed, broken = ask("«crash»"), ask(chopchop="broken")
        assert content(long.result()) == "ab" * 150
    assert crashed.status_code == 500 and "on fire" in crashed.text
    assert broken.status_code == 422 and "ZeroDivisionError" in broken.text
    assert any(len(texts) == 2 for texts in server.model.passes)


def test_an_endless_constraint_is_stopped_and_holds_up_nobody(ask):
    with ThreadPoolExecutor() as threads:
        endless = threads.submit(ask, chopchop="endless")
        answered = 0
        while not endless.done():
            answered += content(ask()) == "Hello" and not endless.done()
            time.sleep(0.2)
    assert answered > 1 and content(ask()) == "Hello"
    assert "--build-seconds is 1.5" in endless.result().json()["error"]["message"]


@pytest.mark.large
def test_a_failure_after_the_first_event_ends_the_stream_with_an_error(ask):
    text, last = streamed(ask("«x»", chopchop="undecided", stream=True))
    assert not text and "--token-seconds is 3" in last["error"]["message"]


@pytest.mark.large
def test_a_constraint_that_takes_too_much_memory_is_stopped(ask):
    assert "--worker-megabytes is 150" in ask(chopchop="greedy").json()["error"]["message"]


def test_a_full_queue_refuses_at_once(ask, server):
    server.model.seconds = 0.05
    with ThreadPoolExecutor(6) as threads:
        asked = [threads.submit(ask, "«a»...", max_tokens=2000) for _ in range(6)]
        wait_until(lambda: sum(each.done() for each in asked) == 2)
        refused, server.model.is_mute = [each for each in asked if each.done()], True
    assert sorted(each.result().status_code for each in asked) == [200] * 4 + [429] * 2
    assert all(each.result().headers["retry-after"] for each in refused)


@pytest.mark.parametrize("stream", [False, True])
def test_a_client_that_hangs_up_stops_its_generation(ask, http, server, stream):
    server.model.seconds = 0.01
    body = {"messages": [{"role": "user", "content": "«a»..."}], "stream": stream}
    request = {"method": "POST", "url": "chat/completions", "json": body}
    while not server.model.passes:
        with suppress(httpx.TimeoutException):
            http.send(http.build_request(**request, timeout=0.3), stream=True).close()
        time.sleep(0.1)

    def is_quiet():
        before = len(server.model.passes)
        time.sleep(0.3)
        return len(server.model.passes) == before

    wait_until(is_quiet)
    assert len(server.model.passes) < 1000 and content(ask()) == "Hello"


@pytest.mark.parametrize(
    "headers",
    [{"origin": "null"}, {"sec-fetch-site": "cross-site"}, {"host": "localhost.invalid:80"}],
)
def test_a_web_page_cannot_use_the_server(http, headers):
    body = {"messages": [{"role": "user", "content": "x"}]}
    assert http.get("models", headers=headers).status_code == 403
    assert http.post("chat/completions", json=body, headers=headers).status_code == 403
    assert "access-control-allow-origin" not in http.options("models", headers=headers).headers


def test_only_a_loopback_address_does_without_a_key():
    """These are plain functions, and nothing listens."""
    for host in ("127.0.0.1", "::1", "localhost"):
        check_address(host, None)
    for host in ("0.0.0.0", "::", "", "0", "localhost.invalid"):
        check_address(host, "key")
        with pytest.raises(ChopChopError, match="only with an API key"):
            check_address(host, None)
    with pytest.raises(ChopChopError, match="printable ASCII"):
        check_address("0.0.0.0", "")
    check_headers({"host": "[::1]:80"}, None)
    check_headers({"host": "gpu.invalid", "authorization": "bearer key"}, "key")
    for given in ("", "Bearer", "Bearer ke", "Basic key", "Bearer kéy"):
        with pytest.raises(ApiError, match="missing or wrong"):
            check_headers({"host": "localhost", "authorization": given}, "key")


def test_mistakes_at_the_start_are_named(server):
    with pytest.raises(ChopChopError, match="needs a local model"):
        Server(server.url, port=0)
    with pytest.raises(ChopChopError, match="cannot listen"):
        Server(Parrot(), port=httpx.URL(server.url).port).__enter__()
    with pytest.raises(ChopChopError, match="cannot be sent to the workers"):
        Server(Parrot(), port=0, constraints={"own": lambda: None}).__enter__()
    with pytest.raises(ChopChopError, match="workers must be"):
        ServerLimits(workers=0)
