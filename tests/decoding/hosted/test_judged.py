"""A hosted model under a judge."""

from chopchop import Constraint, Objection
from tests.decoding.hosted.fake_server import ask, prefills, says

DIGITS = Constraint.from_regex("[0-9]{3}")
NO_TWO = DIGITS.checked_by(lambda text: "2" not in text or Objection("a two", text.index("2")))
FIRST = says(("1", {"1": -0.6, "4": -0.8}), ("2", {"2": -0.1, "x": -3, "5": -4}), "3")


def test_a_server_that_cannot_continue_is_told_the_objection_and_its_place():
    result, [_, again] = ask(NO_TWO, FIRST, says("153"))
    assert (result.text, result.stop_reason) == ("153", "end")
    assert "line 1, column 2: a two" in again["messages"][-1]["content"]


def test_a_server_that_continues_gets_another_token_at_the_offset():
    result, requests = ask(NO_TWO, FIRST, says("3"), owner="llamacpp")
    assert result.text == "153" and prefills(requests) == ["", "15"]


def test_without_alternatives_it_continues_from_the_offset():
    result, requests = ask(NO_TWO, says("1", "2", "3"), says("77"), owner="llamacpp")
    assert result.text == "177" and prefills(requests) == ["", "1"]


def test_without_an_offset_it_goes_to_where_the_model_was_least_sure():
    checked = DIGITS.checked_by(lambda text: text != "123")
    result, requests = ask(checked, FIRST, says("23"), owner="llamacpp")
    assert result.text == "423" and prefills(requests) == ["", "4"]


def test_giving_up_keeps_the_text_and_says_why():
    for options, requests_made in (({}, 4), ({"max_backtracks": 1}, 2)):
        result, requests = ask(NO_TWO, FIRST, **options)
        assert (result.text, result.finished, len(requests)) == ("123", False, requests_made)
        assert result.objection == Objection("a two", 1) and "a two" in result.error
