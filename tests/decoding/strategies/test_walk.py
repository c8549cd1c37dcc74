"""The budget and backtracking."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chopchop import EMPTY, Constraint, Grammar, Limits, done, generate, pruner
from chopchop.decoding import Backtrack, Done, Step
from chopchop.errors import BudgetError
from tests.decoding.toys import END, ToyModel, scripted

NESTED = Constraint(Grammar('start: "(" start ")" | "x"\n%ignore " "'))
NESTED_TOKENS = ["(", ")", "x", " ", "((", "))", "x)"]

QUICK = Limits(witness_steps=300)
PAIRS = Grammar("""
    start: word "," NUMBER "."
    word: WORD ";"
    WORD: /[ab]/
    NUMBER: /[0-9]+/
""")


@pruner
def starts_with_b(node):
    """Looks at the word only after the number, so all that follows an `a` is a dead end."""
    word, number = node.children
    if done(number) is not None and done(word).children[0].text != "b":
        return EMPTY
    return node


def is_nested(text):
    match = re.fullmatch(r"(\(*)x(\)*)", text.replace(" ", ""))
    return match is not None and len(match[1]) == len(match[2])


def replayed(events, prefix=""):
    text = prefix
    for event in events:
        match event:
            case Step():
                text += event.text
            case Backtrack():
                text = event.text
    return text


@given(
    weights=st.lists(st.sampled_from([0, 1e-6, 0.05, 1, 20]), min_size=8, max_size=8).filter(any),
    prefix=st.sampled_from(["", "(", "(((", "((x)"]),
    max_tokens=st.integers(4, 90),
    options=st.fixed_dictionaries(
        {"seed": st.integers(0, 99), "temperature": st.sampled_from([0.3, 1])},
        optional={
            "max_backtracks": st.integers(0, 2),
            "min_mass": st.just(0.5),
            "top_k": st.just(1),
            "max_blank": st.just(3),
            "strategy": st.just("smc"),
            "particles": st.just(2),
        },
    ),
)
def test_any_model_finishes_inside_the_budget(weights, prefix, max_tokens, options):
    model, events = (
        ToyModel(NESTED_TOKENS, dict(zip([END, *NESTED_TOKENS], weights, strict=True))),
        [],
    )
    result = generate(
        model, "", NESTED, prefix=prefix, max_tokens=max_tokens, on_event=events.append, **options
    )
    assert result.finished and is_nested(result.text)
    assert len(result.tokens) == len(result.tries) <= max_tokens
    assert result.backtracks <= options.get("max_backtracks", 16)
    assert [step.position for step in result.steps] == list(range(len(result.tokens)))
    assert replayed(events, prefix) == result.text
    assert events[-1] == Done(0, result)


@pytest.mark.parametrize("max_tokens", [1, 2, 7, 41, 200])
def test_the_budget_steps_in_at_the_last_possible_token(max_tokens):
    model = ToyModel(["(", ")", "x"], {"(": 0.9, ")": 0.03, "x": 0.03, END: 0.04})
    result = generate(model, "", NESTED, max_tokens=max_tokens, temperature=0, min_mass=0)
    depth = (max_tokens - 1) // 2
    assert result.text == "(" * depth + "x" + ")" * depth
    assert (result.stop_reason, result.forced_tokens) == ("budget", [depth])


def test_a_sudden_long_debt_is_refused():
    constraint = Constraint(Grammar("start: /a+/ /!b{60}/?"))
    model = scripted(*"a" * 10, "!", *"b" * 60)
    result = generate(model, "", constraint, max_tokens=70, temperature=0)
    assert (result.text, result.stop_reason) == ("a" * 10, "budget")
    assert generate(model, "", constraint, max_tokens=71, temperature=0).stop_reason == "end"


def test_a_budget_that_is_too_small_is_refused_before_the_model_runs():
    model = scripted("(", "x", ")")
    with pytest.raises(BudgetError, match="needs 4 tokens"):
        generate(model, "", NESTED, prefix="(((", max_tokens=3)
    assert not model.calls


def test_a_text_that_just_fits_is_not_forced():
    for constraint in (NESTED, None):
        result = generate(scripted("(", "x", ")"), "", constraint, max_tokens=3)
        assert (result.text, result.stop_reason, result.forced_tokens) == ("(x)", "end", [])


def test_a_complete_prefix_needs_no_budget():
    model = ToyModel(NESTED_TOKENS, {"x)": 1.0, " ": 1.0})
    result = generate(model, "", NESTED, prefix="(x)", max_tokens=0)
    assert (result.text, result.tokens, result.finished) == ("(x)", [], True)


def test_without_the_budget_a_run_is_cut_off():
    result = generate(scripted(*"(((x)))"), "", NESTED, max_tokens=5, budget=False)
    assert (result.text, result.finished, result.stop_reason) == ("(((x)", False, "max_tokens")


def test_greedy_generation_picks_what_a_matcher_with_the_same_budget_does():
    tokens = ["(" * n for n in range(1, 30)] + [")", "x"]
    weights = {token: len(token) for token in tokens} | {")": 0.5, "x": 0.1, END: 0.01}
    model = ToyModel(tokens, weights)
    for max_tokens in (1, 4, 12, 40):
        matcher, [scores] = NESTED.matcher(model.vocabulary, max_tokens), model.predict([[]])
        while token := matcher.best(scores)[0]:
            matcher.advance(token)
        result = generate(model, "", NESTED, max_tokens=max_tokens, temperature=0)
        assert result.text == matcher.text.decode()


def test_far_from_the_end_a_search_that_gives_up_refuses_nothing():
    @pruner
    def secret(node):
        digits = done(node.children[-1])
        return node if digits is None or digits.text in ("x", "7391046") else EMPTY

    grammar = Grammar('start: X | BANG NUMBER\nX: "x"\nBANG: "!"\nNUMBER: /[0-9]+/')
    constraint, model = Constraint(grammar, secret, limits=QUICK), scripted(*"!7391046", others="x")
    assert not constraint.matcher(model.vocabulary, 300).allows(model.names.index("!"))
    result = generate(model, "", constraint, max_tokens=300)
    assert (result.text, result.stop_reason, result.backtracks) == ("!7391046", "end", 0)


def prefers_a(text):
    return {"a": 0.5, "b": 0.1, ";": 0.1, ",": 0.1, "1": 0.1, ".": 0.2, END: 0.1}


@pytest.mark.parametrize("max_backtracks", [0, 1, 16])
@pytest.mark.parametrize("max_tokens", [5, 300])
def test_a_dead_end_is_left_even_if_tokens_are_still_allowed(max_backtracks, max_tokens):
    model = ToyModel(list("ab;,1."), prefers_a)
    constraint = Constraint(PAIRS, starts_with_b, limits=QUICK)
    assert constraint.realizable("a;,111")
    result = generate(
        model, "", constraint, temperature=0, max_tokens=max_tokens, max_backtracks=max_backtracks
    )
    assert (result.text, result.stop_reason, result.forced_tokens) == ("b;,1.", "end", [])


def test_a_dead_end_is_left_without_witnesses_and_never_returned_as_finished():
    model = ToyModel(list("ab;,1."), lambda text: prefers_a(text) | {"1": 0.1 * ("1" not in text)})
    constraint = Constraint(PAIRS, starts_with_b, limits=QUICK)
    options = {"temperature": 0, "budget": False, "min_mass": 0}
    assert generate(model, "", constraint, **options).text == "b;,1."
    stuck = generate(model, "", constraint, max_backtracks=0, **options)
    assert (stuck.text, stuck.finished, stuck.stop_reason) == ("a;,1", False, "dead_end")


def test_with_no_first_witness_it_says_so_and_does_its_best():
    @pruner
    def secret(node):
        digits = done(node.children[0])
        return node if digits is None or digits.text == "7391046" else EMPTY

    constraint = Constraint(Grammar('start: NUMBER "."\nNUMBER: /[0-9]+/'), secret, limits=QUICK)
    with pytest.warns(UserWarning, match="no witness"):
        result = generate(scripted(*"7391046."), "", constraint)
    assert (result.text, result.finished) == ("7391046.", True)
    with pytest.warns(UserWarning, match="no witness"):
        result = generate(ToyModel(["1", "."], {"1": 1}), "", constraint, max_tokens=3)
    assert (result.text, result.finished) == ("111", False)


def test_low_mass_backs_up_and_discounts_the_branch():
    constraint = Constraint(Grammar("start: /ax|by/"))
    model = ToyModel(
        list("abxy"),
        lambda text: (
            {"": {"a": 0.6, "b": 0.4}}.get(text)
            or ({"x": 0.01, "y": 0.99} if len(text) == 1 else {END: 1})
        ),
    )
    assert generate(model, "", constraint, temperature=0, min_mass=0).text == "ax"
    events = []
    result = generate(model, "", constraint, temperature=0, min_mass=0.1, on_event=events.append)
    assert (result.text, result.backtracks) == ("by", 1)
    assert Backtrack(0, 0, "", "low_mass") in events


class Odd(Constraint):
    """A constraint on numbers of two digits, whose values must be odd in the tens."""

    def __init__(self):
        super().__init__(Grammar("start: /[0-9]{2}/"))

    def read_value(self, text):
        if int(text) // 10 % 2 == 0:
            raise ValueError("even")
        return int(text)


@pytest.mark.parametrize("options", [{"temperature": 0}, {}, {"budget": False}])
def test_a_refused_value_backtracks(options):
    model = ToyModel(["2", "3"], lambda text: {"2": 0.99, "3": 0.01} if len(text) < 2 else {END: 1})
    for result in generate(model, "", Odd(), samples=5, seed=0, **options):
        assert result.finished and result.value == int(result.text) >= 32


@pytest.mark.parametrize("strategy", ["mask", "smc"])
def test_a_refused_value_is_never_finished(strategy):
    model = ToyModel(["2", "4", "6"], {"2": 1, "4": 1, "6": 1, END: 1})
    result = generate(model, "", Odd(), max_backtracks=3, strategy=strategy, particles=2)
    assert (result.stop_reason, result.value, result.backtracks) == ("dead_end", None, 3)
