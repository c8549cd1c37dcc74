"""Most of these use a scripted server for a model, which shows what the command asked."""

import json
import re
from pathlib import Path

import pytest

from chopchop.cli import progress
from tests.decoding.hosted.fake_server import says, serving
from tests.decoding.toys import END, ToyModel


def test_a_real_model_writes_an_accepted_text(chopchop):
    flags = ["--model", "HuggingFaceTB/SmolLM2-135M-Instruct", "--max-tokens", "4", "--seed", "1"]
    flags += ["--trace", "trace.html"]
    run = chopchop(
        "generate", "--regex", "[0-9]{2}", *flags, "--samples", "2", "--json", "How old?"
    )
    records = [json.loads(line) for line in run.out.splitlines()]
    assert run.code == 0 and [record["seed"] for record in records] == [1, 2]
    assert all(re.fullmatch("[0-9]{2}", record["text"]) for record in records)
    assert "How old?" in Path("trace.html").read_text(encoding="utf-8")


def test_sql_puts_the_schema_in_the_prompt_and_prints_the_query(chopchop):
    with serving(says("SELECT total FROM orders\n```"), owner="llamacpp") as server:
        words = ["generate", "sql", "--database", "shop.sql", "How much?", "--model", server.url]
        run = chopchop(*words, files={"shop.sql": "CREATE TABLE orders(total);"})
    assert (run.code, run.out) == (0, "SELECT total FROM orders\n")
    question, opening = (message["content"] for message in server.requests[0]["messages"])
    assert "orders" in question and "How much?" in question and opening == "```sql\n"


@pytest.mark.parametrize("flags", [[], ["--temperature", "0"], ["--strategy", "mask"]])
def test_sql_is_searched_with_beams_unless_a_flag_says_how_to_decode(chopchop, monkeypatch, flags):
    """After `SELECT a`, the constraint has to force a table that the model does not want."""
    chances = {"": {"SELECT a": 0.6, "SELECT b": 0.4}, "SELECT a": {" FROM u": 1, " FROM t": 1e-6}}
    chances["SELECT b"] = {" FROM u": 1}
    tokens = ["SELECT a", "SELECT b", " FROM t", " FROM u"]
    model = ToyModel(tokens, lambda text: chances.get(text, {END: 1}))
    monkeypatch.setattr("chopchop.cli.generate.load_model", lambda name: model)
    words = ["generate", "sql", "--database", "s.sql", "--raw", "--max-tokens", "2", *flags, "?"]
    run = chopchop(*words, files={"s.sql": "CREATE TABLE t(a); CREATE TABLE u(b);"})
    assert run.out == ("SELECT a FROM t\n" if flags else "SELECT b FROM u\n")


def test_the_prompt_may_come_on_standard_input_and_flags_reach_the_model(chopchop, monkeypatch):
    with serving(says("b")) as server:
        monkeypatch.setenv("CHOPCHOP_MODEL", server.url)
        flags = ["--raw", "--prefix", "a", "--temperature", "0", "--model-option", "model=other"]
        run = chopchop("generate", "--regex", "ab", *flags, stdin=b"Letters: ")
    assert (run.code, run.out) == (0, "ab\n")
    wanted = {"prompt": "Letters: a", "temperature": 0, "model": "other"}
    assert server.requests[0].items() >= wanted.items()


def test_an_unfinished_text_is_printed_and_exits_with_1(chopchop):
    with serving(says("a", finish="length")) as server:
        run = chopchop("generate", "--regex", "ab", "--model", server.url, "Go.")
    assert (run.code, run.out) == (1, "a\n") and "unfinished (max_tokens)" in run.err


def test_ctrl_c_prints_what_there_is(chopchop, monkeypatch):
    def interrupt(self):
        raise KeyboardInterrupt

    monkeypatch.setattr(progress.tqdm, "update", interrupt)
    with serving(says("a", "b")) as server:
        run = chopchop("generate", "--regex", "ab", "--model", server.url, "Go.")
    assert (run.code, run.out) == (130, "a\n")


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ([], "give a prompt"),
        (["two", "words"], "in quotes"),
        (["Go.", "--temperature", "-1"], "temperature must be"),
        (["Go.", "--samples", "0"], "--samples must be"),
        (["Go.", "--model-option", "dtype"], "NAME=VALUE"),
        (["Go.", "--trace", "no/such/folder.html"], "--trace needs a file"),
        (["Go."], "absent"),
    ],
)
def test_a_mistake_is_one_message_and_exit_code_2(chopchop, words, complaint):
    run = chopchop("generate", "--regex", "a", "--model", "./absent", *words)
    assert (run.code, run.out) == (2, "") and complaint in run.err


def test_long_work_shows_progress_unless_it_is_quiet(chopchop, monkeypatch):
    with serving(says("a")) as server:
        words = ["generate", "--regex", "a", "--model", server.url, "Go."]
        monkeypatch.setattr(progress, "DELAY", 600)
        assert chopchop(*words).err == ""
        monkeypatch.setattr(progress, "DELAY", 0)
        assert "generating: 0 tokens" in chopchop(*words).err
        assert chopchop(*words, "--quiet").err == ""


@pytest.mark.parametrize(("flags", "times"), [([], 1), (["--no-instruct"], 0)])
def test_the_schema_is_shown_once_unless_that_is_turned_off(chopchop, flags, times):
    Path("age.json").write_text('{"const": 7, "description": "the age in years"}')
    with serving(says("```json\n7\n```")) as server:
        flags = [*flags, "--model", server.url, "--template-option", "effort=3"]
        assert chopchop("generate", "--schema", "age.json", *flags, "How old?").out == "7\n"
    assert str(server.requests[0]["messages"]).count("the age in years") == times
    assert server.requests[0]["chat_template_kwargs"] == {"effort": 3}


@pytest.mark.parametrize("saved", ["é=\nb=2\n", "\ufeffé=\r\nb=2\r\n"])
def test_fill_writes_at_a_place_in_a_file(chopchop, saved):
    words = ["generate", "--regex", r"(\w=[0-9]\n)+", "--fill"]
    with serving(says("1\nb=2\n"), owner="llamacpp") as server:
        run = chopchop(*words, "a.txt:1:3", "--model", server.url, files={"a.txt": saved})
    assert (run.code, run.out) == (0, "é=1\nb=2\n")
    for place, cause in (("a.txt:9:1", "no line 9"), ("a.txt:1:4", "1 to 3"), ("a.txt", "LINE")):
        assert cause in chopchop(*words, place).err


def test_beams_print_their_candidates(chopchop, monkeypatch):
    model = ToyModel("ab", {"a": 1, "b": 3, END: 1})
    monkeypatch.setattr("chopchop.cli.generate.load_model", lambda name: model)
    run = chopchop(
        "generate", "--regex", "a|b", "--strategy", "beam", "--beams", "2", "--json", "?"
    )
    chances = {each["text"]: each["probability"] for each in json.loads(run.out)["candidates"]}
    assert chances == pytest.approx({"b": 0.75, "a": 0.25})
