import random
import re
from itertools import product

import pytest
from hypothesis import given, settings

from chopchop import ChopChopError, Constraint, Grammar
from chopchop.automata.patterns import parse
from chopchop.automata.regex import full_match
from chopchop.automata.states import State
from tests.automata.regexes import LETTERS, regexes

TEXTS = ["".join(letters) for n in range(5) for letters in product(LETTERS, repeat=n)]


@settings(max_examples=300)
@given(regexes)
def test_a_full_match_is_what_re_says(regex):
    state, oracle = State.of(full_match(regex), {}), re.compile(regex)
    for text in TEXTS:
        assert state.accepts(text.encode()) == bool(oracle.fullmatch(text)), text


@settings(max_examples=100)
@given(regexes)
def test_bytes_between_two_cuts_lead_to_one_state(regex):
    start = State.of(full_match(regex), {})
    for state in filter(None, map(start.run, [b"", b"a", b"\xc3", b"ab", b"\xe2", b"\xf0\x9f"])):
        cuts = state.texts.cuts
        for byte in range(1, 256):
            assert cuts >> byte & 1 or state.step(byte) is state.step(byte - 1)


@pytest.mark.parametrize(
    "regex", [r"\w", r"\D", r"(?a:\w)", r"[^\s\d]", "(?i:k)", "(?i:[^s])", "(?i:[α-ω])", "(?s:.)"]
)
def test_classes_hold_the_characters_that_re_gives_them(regex):
    state, oracle = State.of(full_match(regex), {}), re.compile(regex)
    points = [*range(0x500), *range(0x500, 0x110000, 61), 0x212A, 0xD7FF, 0xE000, 0x10FFFF]
    for letter in (chr(point) for point in points if not 0xD800 <= point < 0xE000):
        assert state.accepts(letter.encode()) == bool(oracle.fullmatch(letter)), letter


def test_a_class_that_ignores_case_folds_as_in_re():
    members = r"k S İ ı ß ǅ ς \U00010400 a-f J-ſ À-ⓩ 𐐀-𐐐 \d \w \W 0-9".split()
    letters = "".join(c for c in map(chr, range(0x10500)) if c.lower() != c.upper() or c < "ʓ")
    for seed in range(60):
        rng = random.Random(seed)
        body = rng.choice(["", "^"]) + "".join(rng.sample(members, rng.randint(1, 3)))
        regex = f"(?{rng.choice(['i', 'i', 'ai'])}:[{body}])"
        (chars,) = parse(regex)
        listed = "".join(f"\\U{low:08x}-\\U{high:08x}" for low, high in chars.ranges)
        ours = re.findall(f"[{listed}]" if listed else "(?!)", letters)
        assert ours == [c for c in letters if re.fullmatch(regex, c)], regex


@pytest.mark.parametrize(
    "data", [b"\x80", b"\xc0\x80", b"\xe0\x80", b"\xed\xa0", b"\xf0\x80", b"\xf4\x90", b"\xff"]
)
def test_what_is_not_utf8_is_refused_at_once(data):
    assert State.of(full_match("(?s:.*)"), {}).run(data) is None


@pytest.mark.parametrize(
    ("regex", "cause"),
    [
        (r"(a)\1", "backreference"),
        ("(?>a)", "atomic"),
        ("a*+", "possessive"),
        ("(?<=a+)b", "varying width"),
        ("(a", "not a regular expression"),
        ("(" * 5000 + ")" * 5000, "nesting"),
    ],
    ids=lambda value: value[:12],
)
def test_what_cannot_be_supported_is_named(regex, cause):
    with pytest.raises(ChopChopError, match=cause):
        full_match(regex)


def test_a_huge_automaton_costs_only_the_states_that_are_visited():
    constraint = Constraint(Grammar("start: /[ab]*a[ab]{30}/ /c{1,1000000}/"))
    assert constraint.accepts("bba" + "b" * 30 + "ccc")
    assert not constraint.accepts("b" * 40 + "c")
    assert re.fullmatch("[ab]*a[ab]{30}c", constraint.complete("bbb"))
