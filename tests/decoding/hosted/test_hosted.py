"""Repairs and faults against a scripted server, and the whole job against a real llama-server."""

import json
import logging
import re
import time
import traceback
from email.utils import formatdate

import pydantic
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chopchop import ChopChopError, Constraint, generate, load_model
from tests.decoding.hosted.fake_server import (
    ask,
    event,
    hangs,
    prefills,
    repeats,
    says,
    sends,
    serving,
)
from tests.integrations import installs
from tests.integrations.installs import ODD_SUM, odd_sums

KEY = "sk-not/a-real-key"


@pytest.fixture(scope="module")
def odds():
    return odd_sums()


def test_a_good_reply_takes_one_request(odds):
    result, [request] = ask(odds, says("1", " +", " 3"), seed=7, temperature=0.5, max_tokens=9)
    assert (result.text, result.stop_reason) == ("1 + 3", "end")
    wanted = {"model": "tiny", "seed": 7, "temperature": 0.5, "max_tokens": 9, "stream": True}
    assert request == wanted | {"messages": [{"role": "user", "content": "Write it."}]}


def test_a_server_that_cannot_continue_is_asked_again_with_the_explanation(odds):
    result, [_, again] = ask(odds, says("1 + 2", " + 5", " + 7"), says("1 + 3"))
    assert (result.text, result.backtracks) == ("1 + 3", 1)
    _, said, told = again["messages"]
    assert said == {"role": "assistant", "content": "1 + 2 + 5"}
    assert str(odds.explain("1 + 2 + 5")) in told["content"]


def test_the_stream_is_dropped_at_the_first_impossible_character(odds):
    result, _ = ask(odds, repeats(event({"content": "x"})), says("1"), max_tokens=10**6)
    assert (result.text, result.total_tries) == ("1", 2)


@pytest.mark.parametrize("owner", ["llamacpp", "vllm"])
def test_a_server_that_can_continue_does_so_from_the_last_good_point(odds, owner):
    result, requests = ask(odds, says("1 + ", "24 + 5"), says("1"), owner=owner)
    assert (result.text, result.stop_reason) == ("1 + 241", "end")
    assert prefills(requests) == ["", "1 + 24"]
    assert requests[1].get("continue_final_message") == (True if owner == "vllm" else None)


def test_the_likeliest_allowed_alternative_replaces_a_refused_token(odds):
    top = {" 2 ": -0.1, "x": -1, "<|im_end|>": -2, " 7": -4, " 5": -3}
    script = says("1 +", (" 2 ", top)), says(" + 9")
    result, requests = ask(odds, *script, owner="llamacpp", temperature=0)
    assert (result.text, result.forced_tokens) == ("1 + 5 + 9", [])
    assert prefills(requests) == ["", "1 + 5"]


def test_a_special_token_among_the_alternatives_is_an_end_and_never_text():
    script = says("ab", ("\n", {"\n": -1, "<|im_end|>": -2, "c": -3}))
    result, _ = ask(Constraint.from_regex("a.+"), script, owner="vllm", temperature=0, fence=None)
    assert result.text == "ab"
    script = says("a", ("\n", {"\n": -1, "<|im_end|>": -2, "\ufffd": -3, "c": -4})), says()
    assert ask(Constraint.from_regex("a.+"), *script, owner="vllm", temperature=0)[0].text == "ac"


def test_a_model_that_is_stuck_is_moved_on_by_the_witness_and_that_is_marked():
    result, _ = ask(Constraint.from_regex("a=b;"), says("?"), owner="llamacpp", temperature=0)
    assert (result.text, result.stop_reason) == ("a=b;", "budget")
    assert result.forced_tokens == [0, 1, 2, 3]


@pytest.mark.parametrize("size", [1, 2, 100])
@pytest.mark.parametrize(
    ("reply", "options"),
    [
        ("Sure:\n```sum\n1 + 3\n```\nThat is all.", {"fence": "sum"}),
        ("```sum\n1 + 3\n```", {}),
        ("1 + 3\n", {"fence": "sum"}),
        ("\n1 + 3\n\n", {}),
        ("```\n1 + 3```", {"fence": True, "prefix": "1 +"}),
        (" 3", {"prefix": "1 +"}),
        ("1 + 3\n```\nThat is all.", {"fence": "sum", "owner": "llamacpp"}),
    ],
)
def test_fences_talk_and_the_prefix_are_taken_off_however_they_are_cut(odds, reply, options, size):
    pieces = [reply[start : start + size] for start in range(0, len(reply), size)]
    result, requests = ask(odds, says(*pieces), **options)
    assert (result.text, result.stop_reason, len(requests)) == ("1 + 3", "end", 1)


@settings(max_examples=25)
@given(
    st.lists(st.lists(st.text("12+ `\nx", max_size=4), max_size=5), min_size=1, max_size=3),
    st.sampled_from(["someone", "llamacpp"]),
    st.sampled_from([None, True]),
    st.sampled_from(["stop", "length"]),
)
def test_whatever_a_server_says_what_is_finished_is_accepted(odds, replies, owner, fence, finish):
    script = [
        says(*((piece, dict.fromkeys(pieces, -1)) for piece in pieces), finish=finish)
        for pieces in replies
    ]
    result, requests = ask(odds, *script, owner=owner, fence=fence, load={"max_requests": 3})
    assert len(requests) <= 3 and odds.realizable(result.text)
    assert not result.finished or re.fullmatch(ODD_SUM, result.text)


def test_talk_after_a_final_text_is_dropped_as_a_last_resort_but_no_word_is_cut():
    result, _ = ask(Constraint.from_regex("yes|no"), says("no", "t sure"), says("yes", ", it is"))
    assert (result.text, result.stop_reason) == ("yes", "budget")


def test_talk_that_uses_up_the_budget_is_not_an_empty_text():
    result, _ = ask(Constraint.from_regex("a*"), says("Well", finish="length"), fence=True)
    assert not result.finished


def test_a_raw_prompt_is_continued_through_completions(odds):
    logprobs = {"tokens": ["x"], "top_logprobs": [{"x": -1, "7": -2}]}
    first = sends(f"data: {json.dumps({'choices': [{'text': 'x', 'logprobs': logprobs}]})}\n\n")
    result, requests = ask(odds, first, says(), chat=False, prefix="1+")
    assert result.text == "1+7"
    assert [request["prompt"] for request in requests] == ["Write it.1+", "Write it.1+7"]


def test_a_value_that_its_validator_refuses_is_asked_for_again():
    class Even(pydantic.BaseModel):
        n: int

        @pydantic.field_validator("n")
        @classmethod
        def is_even(cls, n):
            assert n % 2 == 0, "n must be even"
            return n

    result, requests = ask(Even, says('{"n": 1}'), says('{"n": 2}'))
    assert result.value == Even(n=2)
    assert "n must be even" in requests[1]["messages"][-1]["content"]


def test_requests_and_tokens_are_bounded(odds):
    result, requests = ask(odds, says("no"))
    assert (result.finished, result.stop_reason, len(requests)) == (False, "max_tries", 4)
    result, requests = ask(odds, says("2", "2", "2", "x"), load={"max_total_tokens": 6})
    assert result.stop_reason == "max_tries"
    assert [request["max_tokens"] for request in requests] == [6, 2]
    result, _ = ask(odds, repeats(event({"content": "2"})), max_tokens=5)
    assert (result.text, result.stop_reason) == ("22222", "max_tokens")
    result, _ = ask(odds, repeats(event({"reasoning_content": "hm"})), max_tokens=5)
    assert (result.text, result.stop_reason) == ("", "max_tokens")


def test_429_waits_as_long_as_the_server_asks(odds, waits):
    date = formatdate(time.time() + 50, usegmt=True)
    script = sends("", 429, Retry_After="7"), sends("", 429, Retry_After=date), says("1")
    assert ask(odds, *script)[0].finished
    assert waits[0] == 7 and 7 < waits[1] <= 50
    with pytest.raises(ChopChopError, match="3600 s, over max_wait"):
        ask(odds, sends("", 429, Retry_After="3600"))
    result, _ = ask(odds, sends("", 429, Retry_After="50"), time_limit=40)
    assert result.stop_reason == "time_limit" and len(waits) == 2


@pytest.mark.parametrize(
    "fault",
    [
        sends("down", 503),
        hangs,
        repeats(": keep-alive\n\n"),
        says("1", finish=None),
        sends(event({"content": "1"}), Content_Length="9999"),
        sends('data: {"error": {"message": "overloaded"}}\n\n'),
        sends("data: {not json\n\n"),
        sends('data: {"choices": [{"delta": {"content": 5}}]}\n\n'),
    ],
    ids=["5xx", "silence", "keep-alives", "cut", "short", "error", "garbage", "mistyped"],
)
def test_a_fault_is_retried_a_bounded_number_of_times(odds, waits, fault):
    load = {"timeout": 0.4, "max_retries": 20}
    assert ask(odds, fault, says("3"), load=load)[0].text == "3"
    with pytest.raises(ChopChopError, match="after max_retries=1"):
        ask(odds, fault, load=load | {"max_retries": 1})


def test_a_cut_stream_goes_on_where_it_was_cut(odds, waits):
    result, requests = ask(odds, says("1", finish=None), says(" + 3"), owner="vllm")
    assert result.text == "1 + 3" and prefills(requests) == ["", "1"]


def test_fields_that_a_server_refuses_are_given_up_and_other_refusals_are_errors(odds):
    script = sends("no logprobs", 400), sends("use max_completion_tokens", 400), says("1")
    result, requests = ask(odds, *script, owner="vllm")
    assert result.finished and requests[2]["max_completion_tokens"] == 512
    assert not {"logprobs", "max_tokens"} & requests[2].keys()
    with pytest.raises(ChopChopError, match="400: no logprobs"):
        ask(odds, script[0], owner="vllm")


def test_a_server_that_does_not_stream_and_a_line_separator_are_read():
    whole = json.dumps({"choices": [{"message": {"content": "ab"}, "finish_reason": "stop"}]})
    assert ask(None, sends(whole, Content_Type="application/json"))[0].text == "ab"
    assert ask(None, says("a\u2028b"))[0].text == "a\u2028b"


@pytest.mark.parametrize("status", [401, 500, 200])
def test_the_key_reaches_the_server_and_no_log_or_record(odds, waits, caplog, status):
    caplog.set_level(logging.DEBUG)
    with serving(says("1"), sends(f'data: {{"error": "bad key {KEY}"}}\n\n', status)) as server:
        model = load_model(server.url, api_key=KEY + "\n")
        result = generate(model, "a", odds)
        with pytest.raises(ChopChopError, match=r"bad key \[key\]") as caught:
            generate(model, "a", odds)
    assert server.keys[0] == f"Bearer {KEY}"
    trace = "".join(traceback.format_exception(caught.value))
    assert KEY not in f"{caplog.text} {trace} {model!r} {vars(model)} {result!r}"


def test_openais_key_is_not_sent_to_another_host(odds, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "theirs")
    monkeypatch.delenv("CHOPCHOP_API_KEY", raising=False)
    with serving(says("1")) as server:
        generate(server.url, "a", odds)
        monkeypatch.setenv("CHOPCHOP_API_KEY", "ours")
        generate(server.url, "a", odds)
        for url in (server.url.replace("//", "//me:secret@"), server.url + "?key=secret"):
            with pytest.raises(ChopChopError, match="api_key=") as caught:
                load_model(url)
            assert "secret" not in str(caught.value)
    assert server.keys == [None, "Bearer ours"]


def test_the_model_is_named_unless_the_server_has_only_one(odds):
    with serving(says("1"), models=("a", "b")) as server:
        with pytest.raises(ChopChopError, match="Listed: a, b"):
            load_model(server.url)
        with pytest.raises(ChopChopError, match="no option modle"):
            load_model(server.url, modle="b")
        with pytest.raises(ChopChopError, match="needs logits"):
            generate(server.url + "#b", "a", odds, strategy="smc")
    with serving(says("1"), models=()) as server:
        assert generate(server.url + "/chat/completions#org/b", "a", odds).finished
    assert server.requests[0]["model"] == "org/b"


@pytest.fixture(scope="module")
def llama_server():
    with installs.llama_server(KEY) as url:
        yield url


@pytest.mark.large
@pytest.mark.parametrize("chat", [True, False])
def test_llama_server_is_steered_by_its_log_probabilities(llama_server, chat):
    pattern = r"[13579]( \+ [13579]){3}"
    model = load_model(llama_server, api_key=KEY)
    options = {"chat": chat, "temperature": 0, "prefix": "1 + "}
    result = generate(model, "2 + 4 + 6 + 8\n", Constraint.from_regex(pattern), **options)
    assert result.finished and re.fullmatch(pattern, result.text)
    assert max(result.tries) > 1


@pytest.mark.large
def test_llama_server_writes_well_typed_code_in_a_fence(llama_server):
    from chopchop.pruners.typescript import well_typed

    model, constraint = load_model(llama_server, api_key=KEY), well_typed()
    options = {"fence": "typescript", "prefix": "function add(a: number,", "temperature": 0}
    result = generate(model, "Write a function that adds.", constraint, max_tokens=100, **options)
    assert result.finished and constraint.accepts(result.text)


@pytest.mark.large
def test_llama_server_is_asked_again_and_checks_its_key(llama_server, odds):
    model = load_model(llama_server, api_key=KEY, continues=False, max_requests=2)
    result = generate(model, "Say hello.", odds, temperature=0)
    assert (result.stop_reason, result.text) == ("max_tries", "")
    with pytest.raises(ChopChopError, match="401"):
        generate(load_model(llama_server, api_key="wrong"), "Say hello.", odds)
