"""`generate` with a suffix."""

import itertools
import random
import re
import warnings

import pytest

from chopchop import BudgetError, Constraint, Grammar, Objection, Vocabulary, generate
from chopchop.decoding import Backtrack, Step
from tests.decoding.hosted.fake_server import ask, says
from tests.decoding.toys import END, ToyModel, scripted

LISTS = Constraint(Grammar('start: item\nitem: "a" | "[" [item ("," item)*] "]"'))
LETTERS = "a,[]"
VOCABULARY = Vocabulary([None, *(letter.encode() for letter in LETTERS)], [0])
BLOCKS = Constraint(
    Grammar(r"""
start: "{" (NAME ["(" [NAME] ")"] ";")* "}"
NAME: /[a-z]+/
%ignore /\s+/
""")
)


def texts(longest):
    return ["".join(t) for n in range(longest + 1) for t in itertools.product(LETTERS, repeat=n)]


def is_list(text):
    """The oracle, which turns the innermost lists into items."""
    while (shorter := re.sub(r"\[(a(,a)*)?\]", "a", text)) != text:
        text = shorter
    return text == "a"


def holes(count):
    rng, wholes = random.Random(0), [text for text in texts(7) if is_list(text)]
    for whole in rng.choices(wholes, k=count):
        start = rng.randrange(len(whole))
        yield whole[:start], whole[min(rng.randint(start, start + 3), len(whole) - 1) :]


@pytest.mark.parametrize(("prefix", "suffix"), list(dict.fromkeys(holes(40))))
def test_a_matcher_allows_exactly_the_middles_that_fit(prefix, suffix):
    middles = {text for text in texts(3) if is_list(prefix + text + suffix)}
    ended, todo = set(), [("", LISTS.matcher(VOCABULARY, 3, prefix=prefix, suffix=suffix))]
    for text, matcher in todo:
        allowed = matcher.best([0] * 5, 5)
        assert allowed and allowed == [token for token in range(5) if matcher.allows(token)]
        assert set(matcher.mask().nonzero()[0]) <= set(allowed)
        assert matcher.is_complete == (0 in allowed) == (text in middles)
        for token in allowed:
            if token:
                todo.append((text + LETTERS[token - 1], fork := matcher.fork()))
                fork.advance(token)
            else:
                ended.add(text)
    assert ended == middles


def run(model, constraint, **options):
    """The events must add up to the text, less the suffix."""
    events = []
    result = generate(model, "", constraint, on_event=events.append, **options)
    shown = options["prefix"]
    for event in events:
        if isinstance(event, Step | Backtrack):
            shown = shown + event.text if isinstance(event, Step) else event.text
    assert shown == options["prefix"] + result.middle
    assert result.text == shown + options["suffix"]
    return result


@pytest.mark.parametrize("strategy", ["mask", "smc"])
def test_any_model_leads_into_the_suffix_inside_the_budget(strategy):
    tokens = [*LETTERS, "],", "a]", "[[", "]]", ",a"]
    for seed, (prefix, suffix) in enumerate(holes(30)):
        rng = random.Random(seed)
        model = ToyModel(tokens, {token: rng.random() ** 3 for token in [END, *tokens]})
        options = {"strategy": strategy, "particles": 2, "seed": seed, "max_tokens": 5}
        result = run(model, LISTS, prefix=prefix, suffix=suffix, **options)
        assert result.finished and is_list(result.text) and len(result.tokens) <= 5


def test_a_budget_that_cannot_reach_the_suffix_is_refused_at_the_start():
    with pytest.raises(BudgetError, match="3 tokens"):
        generate(scripted(*LETTERS), "", LISTS, suffix="]]]", max_tokens=2)


def test_a_suffix_that_nothing_leads_into_gives_a_warning_and_no_finished_text():
    with pytest.warns(UserWarning, match="cannot be promised"):
        result = run(scripted(*LETTERS), LISTS, prefix="[", suffix="aa]", max_tokens=3, seed=0)
    assert not result.finished


RUNS_ON = [
    ("{\n  f(", ");\n  g;\n}", ["x", ");", "\n", "  h", ";"], "x"),
    ("{\n  f(", ");\n  g;\n}", ["x);", "\n", "  h", ";"], "x"),
    ("{\n  ", "\n  g;\n}", ["f", ";", "\n  ", "g", ";", "\n", "h", ";"], "f;"),
    ("{\n  ", "\n  g;\n}", ["f", ";", "\n  ", "gg", ";", "\n", "}"], "f;\n  gg;"),
    ("{\n", "  g;\n}", ["  f;", "\n  ", "g;", "\n", "}"], "  f;\n"),
    ("{\n  ", "\n  g;\n}", ["g", ";", "\n", "}"], ""),
    ("{ f", "; }", ["(", ")", ";"], "()"),
    ("{ f", "; }", ["(", ")"], "()"),
    ("{ f", "; alpha; beta; gamma; }", ["()", "; alpha", "; beta", "; gamma", "; delta"], "()"),
]


@pytest.mark.parametrize(("prefix", "suffix", "script", "middle"), RUNS_ON)
def test_a_model_that_writes_on_is_stopped_at_the_suffix(prefix, suffix, script, middle):
    given = {"prefix": prefix, "suffix": suffix, "temperature": 0}
    model = scripted(*script, others=[*"{}();f \n"])
    model.encode = lambda prompt, opening: [0]
    for options in ({}, {"budget": False}, {"max_tokens": 12}):
        result = run(model, BLOCKS, **given, **options)
        assert (result.middle, result.stop_reason) == (middle, "end")
    result, _ = ask(BLOCKS, says(*script), owner="llamacpp", **given)
    assert (result.text, result.stop_reason) == (prefix + middle + suffix, "end")


def test_a_judge_sees_the_whole_text():
    checked = LISTS.checked_by(lambda text: text.count("a") == 2 or Objection(f"{text}?"))
    model = ToyModel(LETTERS, {"a": 2, END: 9, "[": 0.1, "]": 0.1, ",": 1})
    assert run(model, checked, prefix="[", suffix="a]", temperature=0).text == "[a,a]"
    result = run(model, checked, prefix="[", suffix="a]", temperature=0, max_backtracks=0)
    assert result.objection == Objection("[a]?") and result.text == "[a]"


def test_forced_text_stops_where_the_suffix_can_start():
    phrase = Constraint.from_regex("the answer is [0-9]")
    model = ToyModel(sorted(set("the answer is 7")), {END: 1})
    assert run(model, phrase, prefix="", suffix="is 7").middle == "the answer "


def test_a_chat_is_shown_the_suffix_and_a_server_is_led_into_it():
    result, requests = ask(LISTS, says(), prefix="[[", suffix=",a]", owner="llamacpp")
    assert (result.text, result.stop_reason) == ("[[],a]", "budget")
    assert requests[0]["messages"][0]["content"].endswith("\n,a]")


class Filling(ToyModel):
    """Its tokens for a hole are not text."""

    marks = ("<fim_prefix>", "<fim_suffix>", "<fim_middle>", "<file_sep>")

    def __init__(self):
        super().__init__([*LETTERS, None, None, None, None], {})
        self.names[5:] = self.marks

    def encode(self, prompt, opening):
        for token, mark in enumerate(self.marks, 5):
            if opening.startswith(mark):
                return [0, token, *super().encode("", opening.removeprefix(mark))[1:]]
        return super().encode(prompt, opening)

    def predict(self, sequences):
        [sequence] = sequences
        self.read = "".join(self.names[token] for token in sequence[1:])
        written = self.read.partition("<fim_middle>")[2]
        self.next_probabilities = {[*"a],[a", "<file_sep>"][len(written)]: 1}
        return super().predict(sequences)


def test_a_model_with_tokens_for_a_hole_gets_them_and_ends_the_middle_itself():
    with warnings.catch_warnings(action="error"):
        result = run(model := Filling(), LISTS, prefix="[[", suffix="]]")
    assert (result.text, result.stop_reason) == ("[[a],[a]]", "end")
    assert model.read == "<fim_prefix>[[<fim_suffix>]]<fim_middle>a],[a"
