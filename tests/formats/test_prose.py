"""Replies in parts, against a reader of Markdown that goes line by line."""

import pickle
import random
import re
from dataclasses import dataclass

import numpy as np
import pytest

from chopchop import BudgetError, ChopChopError, Constraint, Objection, Vocabulary, generate
from chopchop.formats import after_thought, fenced, in_prose, tagged, tool_call, with_words
from chopchop.pruners.sql import valid_query
from tests.decoding.toys import scripted
from tests.integrations.installs import odd_sums

SUM = r" *[0-9]*[13579]( *\+ *[0-9]*[13579])* *"
LINES = r"(1+\n)+"
PIECES = ["```", "```", "`", "sum", "ones", "\n", "\n", "1", "2", "+", " ", "é", "<a>", "</a>"]
PIECES += ["```sum\n", "\n```\n", "```ones\n", "\n```", "1\n", "~~~", "\r\n", "````SUM x\n"]
TOKENS = [*dict.fromkeys([*PIECES, *"su<>/aone~\r", "\n`", "m\n1", "1</", "><", "`\n\n", ">1"])]
VOCABULARY = Vocabulary([None, *(token.encode() for token in TOKENS), b"\xc3", b"\xa9"], [0])

OPENING = re.compile(
    r"(?:^[ >*+0-9.)-]*(`{3,}|~{3,}) *(sum|ones)[ \r][^\n]*\n?"
    r"|(`{3,}|~{3,}) *(sum|ones)[ \r]*\n)|<a>",
    re.IGNORECASE | re.MULTILINE,
)


def parts_of(text):
    """The parts of a text, or None if one of them is wrong or is left open."""
    parts = []
    while opening := OPENING.search(text):
        text, fence = text[opening.end() :], opening[1] or opening[3]
        if fence is None:
            part, is_closed, text = text.partition("</a>")
            if not (is_closed and re.fullmatch(SUM, part)):
                return None
        else:
            closing = re.search(rf"^ *{fence}(.*)(\n|\Z)", text, re.MULTILINE)
            rest = "" if closing is None else closing[1] + closing[2]
            if fence not in ("```", "````", "~~~") or closing is None:
                return None
            if "`" in opening[0].partition(fence)[2]:
                return None
            if not re.fullmatch(rf"{fence[0]}* *(\r?\n)?", rest):
                return None
            body, text = text[: closing.start()], text[closing.end() :]
            wanted = SUM if (opening[2] or opening[4]).lower() == "sum" else LINES
            readings = [re.sub(r"\r?\n\Z", "", body), body]
            if (part := next((r for r in readings if re.fullmatch(wanted, r)), None)) is None:
                return None
        parts.append(part)
    return parts


def reply(**counts):
    sums, ones = odd_sums(), Constraint.from_regex(LINES)
    return in_prose(
        fenced(sums, "sum"), fenced(ones, "ones"), tagged(sums, "<a>", "</a>"), **counts
    )


def mutants(count):
    rng = random.Random(count)
    good = [
        "é ",
        "\n",
        "```sum\n1 + 1\n```\n",
        "<a>1</a>",
        "~~~ones\n1\n11\n~~~\n",
        "```\n2\n```\n",
    ]
    for _ in range(count):
        text = "".join(rng.choices(good, k=rng.randrange(4)))
        for _ in range(rng.randrange(3)):
            at = rng.randrange(len(text) + 1)
            text = text[:at] + rng.choice(["", *PIECES]) + text[at + rng.randrange(2) :]
        yield text


@pytest.mark.parametrize(("least", "most"), [(0, None), (1, 2)])
def test_a_reply_is_accepted_just_if_each_of_its_parts_is(least, most):
    constraint, verdicts = reply(at_least=least, at_most=most), []
    for text in mutants(100):
        parts = parts_of(text)
        verdicts.append(is_good := parts is not None and least <= len(parts) <= (most or 99))
        assert constraint.accepts(text) == is_good == (constraint.explain(text) is None), text
        if is_good:
            found = constraint.parts(text)
            assert (
                [p.text for p in found] == [text[p.start :][: len(p.text)] for p in found] == parts
            )
            assert all(constraint.realizable(text[:cut]) for cut in range(len(text)))
        else:
            whole = constraint.complete(text[: constraint.explain(text).offset])
            assert least <= len(parts_of(whole)) <= (most or 99), text
    assert 20 < sum(verdicts) < 80


@pytest.mark.parametrize("drops_space", [False, True])
def test_the_mask_has_just_the_tokens_that_can_be_read(drops_space):
    vocabulary = Vocabulary(VOCABULARY.tokens, [0], drops_space)
    for constraint in (reply(), after_thought(reply(at_least=1), "<a>", "</a>")):
        for text in ["", *mutants(0 if drops_space else 5)]:
            for cut in range(len(text) + 1):
                if not constraint.realizable(prefix := text[:cut].encode()):
                    break
                data = [
                    vocabulary.bytes_of(t, drops_space and not cut) for t in range(len(vocabulary))
                ]
                matcher = constraint.matcher(vocabulary, prefix=prefix)
                expected = [matcher.after(each) is not None for each in data[1:]]
                assert matcher.mask().tolist() == [constraint.accepts(prefix), *expected], prefix


@pytest.mark.parametrize("way", ["best", "mask"])
def test_any_walk_ends_inside_its_budget(way):
    constraint, rng = reply(at_least=2), np.random.default_rng(0)
    for budget in range(6, 40, 5):
        matcher, token, count = constraint.matcher(VOCABULARY, budget), None, -1
        while token != 0:
            scores = rng.random(len(VOCABULARY))
            scores[0] = -1
            token = (
                matcher.best(scores)[0] if way == "best" else (scores + 2 * matcher.mask()).argmax()
            )
            matcher.advance(token)
            count += 1
        assert count <= budget and len(parts_of(matcher.text.decode())) >= 2
    with pytest.raises(BudgetError):
        constraint.matcher(VOCABULARY, 3)


def test_a_model_explains_in_prose_and_its_code_is_put_right():
    script = ["Even", ":\n", "```", "sum", "\n", "2", "1", "\n```", "\n", "Done", "."]
    result = generate(scripted(*script), "", reply(), temperature=0)
    assert result.text == "".join(script) and [p.label for p in result.value] == ["sum"]
    result = generate(scripted(*script[:6], *script[7:], others="1"), "", reply(), max_tokens=12)
    assert result.finished and result.text.startswith("Even:\n```sum\n2")
    assert parts_of(result.text) is not None


def test_a_block_of_sql_offers_its_stricter_constraint_after_a_typo():
    constraint = in_prose(fenced(valid_query("CREATE TABLE users(name)"), "sql"))
    typo, right = "É:\n```sql\nSELECT nme FROM users", "É:\n```sql\nSELECT name FROM users"
    assert constraint.stricter_after("Prose") is constraint.stricter_after(right) is None
    stricter = constraint.stricter_after(typo)
    assert constraint.realizable(typo) and not stricter.realizable(typo)
    assert stricter.accepts(f"{right}\n```\nDone.") and stricter.stricter_after(right) is None


def test_a_block_that_is_owed_is_opened_on_a_line_of_its_own():
    constraint = in_prose(fenced(odd_sums(), "sum"), at_least=1)
    assert constraint.complete("Well") == "Well\n```sum\n1\n```"
    assert "```sum" in constraint.instructions


def test_the_other_names_of_a_language_count_and_so_may_every_block():
    digits = Constraint.from_regex("[0-9]+")
    named, every = in_prose(fenced(digits, "TypeScript")), in_prose(fenced(digits))
    for opening in ("```ts", "```ts {1}", "- ``` typescript title=a.ts", "See: ```TS", "~~~tsx"):
        assert not named.realizable(f"{opening}\nx") and not every.realizable(f"{opening}\nx")
    for text in ("```tsv\nx\n```", "```\nx\n```"):
        assert named.accepts(text) and not every.accepts(text)
    assert every.accepts("Use ```ts fences.\n```\n1\n```\n```c++\n2\n```")


def test_a_refusal_is_explained_by_its_part():
    found = reply().explain("é\n```sum\n1 + 2 + 3\n```")
    assert (found.offset, found.line, found.column) == (14, 3, 6)
    assert found.reason == odd_sums().explain("1 + 2 + 3").reason
    assert "```" in reply().explain("```sum\n1\n").expected
    assert reply().explain("<a>1 +</a>").reason == "</a> ends the part, but the text is unfinished"
    assert "</a>" in reply().explain("<a>1").expected


def is_short(text):
    return len(text) < 3 or Objection("too long", 2)


def test_the_judges_of_a_part_are_asked_about_that_part_alone():
    digits = Constraint.from_regex("[0-9]+").checked_by(is_short)
    constraint = pickle.loads(pickle.dumps(after_thought(in_prose(tagged(digits, "<a>", "</a>")))))
    assert constraint.accepts("<think><a>x</think>A long text <a>12</a>")
    found = constraint.explain(text := "<think></think>\né <a>12</a> <a>345</a>")
    assert (found.reason, found.offset) == ("too long", text.index("5"))
    assert not constraint.checked_by(is_short).accepts("<a>1</a>")


@dataclass
class Sum:
    total: int


def test_what_follows_a_thought():
    optional, opened = after_thought(Sum), after_thought(Sum, opened=True)
    answer = '{"total": 3}'
    assert optional.read_value(answer) == optional.read_value(f"<think>{{</think>\n\n{answer}")
    assert opened.read_value(f"Hm</think>{answer}") == Sum(3) and not opened.accepts(answer)
    assert not optional.realizable("<think>a</think>b")
    anything = after_thought(Constraint.from_regex("(?s).*"))
    assert not anything.accepts("<think>") and not anything.accepts("<think>Hm")


def test_a_thought_leaves_half_of_the_budget_to_the_answer():
    tokens = [b"Hm", b"</think>", b"<think>", b"1"]
    vocabulary = Vocabulary([None, *tokens], [0], markup=[2, 3])
    matcher = after_thought(Constraint.from_regex("1+"), opened=True).matcher(vocabulary, 20)
    while (token := matcher.best([0, 4, 1, 5, 2])[0]) != 0:
        matcher.advance(token)
    assert matcher.text == b"Hm" * 8 + b"</think>" + b"1" * 11


def test_a_tag_of_the_template_is_allowed_only_where_it_opens_or_closes_a_part():
    tokens = [b"<tool_call>", b"</tool_call>", b"<think>", *(bytes([b]) for b in range(32, 127))]
    vocabulary = Vocabulary([None, *tokens], [0], markup=[1, 2, 3])
    constraint = in_prose(tagged(tool_call([Sum]), "<tool_call>", "</tool_call>"))
    call = '<tool_call>\n{"name": "Sum", "arguments": {"total": 3}}\n'
    assert constraint.matcher(vocabulary, prefix="Hi").mask()[1:4].tolist() == [True, False, False]
    assert constraint.matcher(vocabulary, prefix=call).mask()[1:4].tolist() == [False, True, False]
    assert constraint.read_value(f"{call}</tool_call>")[0].value.run() == Sum(3)


@pytest.mark.parametrize(
    ("make", "complaint"),
    [
        (lambda: in_prose(), "one or more"),
        (lambda: in_prose(odd_sums()), "what `fenced` and `tagged` return"),
        (lambda: fenced("sql"), "needs a constraint"),
        (lambda: fenced(Sum, "a b"), "one word"),
        (lambda: tagged(Sum, "", ">"), "not empty"),
        (lambda: in_prose(fenced(Sum, "ts"), fenced(Sum, "typescript")), "both start with"),
        (lambda: in_prose(fenced(Sum, "ts"), fenced(Sum)), "both start with"),
        (lambda: reply(at_least=2, at_most=1), "less than"),
        (lambda: with_words(reply(), exclude=["x"]), "constraint of a part"),
        (lambda: odd_sums() & reply(), "constraint of a part"),
        (lambda: reply().parts("<a>2</a>"), "refused: line 1, column 5"),
    ],
)
def test_a_mistake_is_named(make, complaint):
    with pytest.raises(ChopChopError, match=complaint):
        make()
