"""A row that fails says why, and costs no other row."""

import pytest

from chopchop import ChopChopError, Constraint, Grammar, generate, load_model, pruner
from chopchop.decoding import Done
from tests.decoding.hosted.fake_server import ask, by_request, hangs, says, sends, serving

YES_OR_NO = Constraint.from_regex("yes|no")
KEY = "sk-not-a-real-key"


def three_rows(bad, constraint=YES_OR_NO, prompts=("good", "bad", "good"), **options):
    answer = by_request(
        lambda body: bad if body["messages"][0]["content"] == "bad" else says("yes")
    )
    with serving(answer) as server:
        model = load_model(server.url, api_key=KEY, max_retries=1, timeout=1)
        return generate(model, list(prompts), constraint, **options)


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        *((says("y", finish=why), why) for why in ("content_filter", "abort", "repetition")),
        (says({"refusal": "I cannot "}, {"refusal": KEY}), "refused: I cannot [key]"),
        (says({"tool_calls": [{"id": "1"}]}), "tool_calls"),
        (sends("too long", 400), "400: too long"),
        (sends(f"revoked {KEY}", 401), "401: revoked [key]"),
        (sends("", 429, Retry_After="3600"), "over max_wait"),
        (sends("down", 503), "503: down"),
        (says("y", finish=None), "cut the reply short"),
        (sends("data: {not json\n\n"), "no completion"),
        (hangs, "timed out"),
    ],
)
def test_a_row_that_the_server_fails_loses_no_other(waits, bad, cause):
    events = []
    results = three_rows(bad, on_event=events.append)
    assert [result.stop_reason for result in results] == ["end", "error", "end"]
    assert cause in results[1].error and KEY not in repr(results)
    assert [each.result for each in events if isinstance(each, Done)] == results


def test_a_pruner_that_raises_loses_no_other_row():
    @pruner
    def broken(node):
        raise KeyError("my mistake")

    faulty = Constraint(Grammar('start: "yes"'), broken)
    results = three_rows(says("yes"), [faulty, YES_OR_NO, YES_OR_NO])
    assert [result.finished for result in results] == [False, True, True]
    assert "my mistake" in results[0].error
    with pytest.raises(KeyError, match="my mistake"):
        three_rows(says("yes"), faulty)


def test_an_error_is_raised_when_every_row_has_one():
    with pytest.raises(ChopChopError, match="400: too long"):
        three_rows(sends("too long", 400), prompts=["bad", "bad"])


def test_a_wrong_key_is_raised_after_one_request():
    with serving(sends("who are you?", 401)) as server, pytest.raises(ChopChopError, match="401"):
        generate(server.url, ["a", "b", "c"], YES_OR_NO)
    assert len(server.requests) == 1


def test_an_error_of_the_listener_ends_the_call():
    def listener(event):
        if event.row == 1:
            raise RuntimeError("enough")

    with pytest.raises(RuntimeError, match="enough"):
        three_rows(says("no"), on_event=listener)


def test_a_refusal_is_not_an_empty_answer():
    result, _ = ask(Constraint.from_regex("[a-z]*"), says({"refusal": "I cannot help."}))
    assert (result.stop_reason, result.error) == ("error", "the model refused: I cannot help.")


@pytest.mark.parametrize("owner", ["someone", "vllm"])
@pytest.mark.parametrize(
    "pieces", [[], [{"reasoning": "Hm."}], ["<think>", "4"], [{"reasoning_content": "Hm."}, "1"]]
)
def test_a_reply_that_reasoning_used_up_says_so(owner, pieces):
    digits = Constraint.from_regex("[0-9]*")
    result, [_] = ask(digits, says(*pieces, finish="length"), owner=owner, max_tokens=9)
    assert result.stop_reason == "max_tokens" and "reasoning used up max_tokens=9" in result.error
