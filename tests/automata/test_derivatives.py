"""`re` is the oracle for counted patterns, and for the sets that stand in for them nearby."""

import random
import re
from itertools import product

import pytest

from chopchop import Constraint, Limits, Vocabulary
from chopchop.automata.regex import full_match
from chopchop.automata.states import State
from chopchop.errors import LimitError

TEXTS = [bytes(letters) for n in range(7) for letters in product(b"ab", repeat=n)]
FORMS = ["{0}{1}", "(?:{0}|{1})", "(?:{0})?", "(?:{0})*", "(?:{0})+", "(?:{0}){{0,2}}"]
FORMS += ["(?:{0}){{1,3}}", "(?:{0}){{2,5}}", "(?:{0}){{4}}", "(?:{0}){{3,}}"]


def pattern(rng, depth):
    if not depth:
        return rng.choice(["a", "b", "[ab]", "ab", "a", "b", r"[^\s\S]"])
    return rng.choice(FORMS).format(pattern(rng, depth - 1), pattern(rng, rng.randrange(depth)))


def test_counted_patterns_match_as_in_re_and_agree_with_their_horizons():
    relaxed = 0
    for seed in range(250):
        rng = random.Random(seed)
        regex = pattern(rng, 2) + pattern(rng, rng.randrange(3))
        start, oracle = State.of(full_match(regex), {}), re.compile(regex.encode())
        assert all(start.accepts(text) == bool(oracle.fullmatch(text)) for text in TEXTS), regex
        for state in filter(None, map(start.run, TEXTS[:7])):
            near = state.horizon(length := rng.randrange(1, 5))
            relaxed += near is not state
            for text in TEXTS[: 2 ** (length + 1) - 1]:
                assert (state.run(text) is None) == (near.run(text) is None), (regex, text)
                assert state.accepts(text) == near.accepts(text), (regex, text)
    assert relaxed > 100


def test_counts_that_a_text_leaves_open_are_joined():
    bodies = ["a|aa", "a|aaa", "a{1,2}", "[ab]", "ab?|b", "(?:a|aaa){5,6}", "a|b|aba"]
    for seed in range(150):
        rng = random.Random(seed)
        least, start = rng.randint(5, 14), rng.choice(["", "[ab]*a", "a{0,20}"])
        body, most = rng.choice(bodies), rng.choice([least, least + 1, least + 7, None])
        state = State.of(full_match(f"{start}(?:{body}){{{least},{most or ''}}}"), {})
        text = "".join(rng.choices("ab", [rng.choice([1, 9, 99]), 1], k=40))
        # `re` would take exponential time, so it only matches each round.
        ends = {end for end in range(41) if re.fullmatch(start, text[:end])}
        rounds = {(i, j) for j in range(41) for i in range(j) if re.fullmatch(body, text[i:j])}
        matched = set()
        for count in range(1, (most or 40) + 1):
            ends = {j for i, j in rounds if i in ends}
            matched |= ends if count >= least else set()
        assert {end for end in range(41) if state.accepts(text[:end].encode())} == matched, seed
        if at := state.run(text[:20].encode()):
            near, rests = at.horizon(3), [text[20:end].encode() for end in range(20, 24)]
            assert list(map(at.accepts, rests)) == list(map(near.accepts, rests)), seed
    assert State.of(full_match("(a{1,2}){5000}"), {}).run(b"a" * 300).weight < 10


@pytest.mark.parametrize("regex", ["a?" * 300, "((a{1,2}){50}){50}", "(?!b)(?=(a|aa){150}).*"])
def test_a_regex_that_is_in_too_many_places_at_once_meets_its_limit(regex):
    with pytest.raises(LimitError, match="automaton_states"):
        Constraint.from_regex(regex, limits=Limits(automaton_states=3_000)).accepts("a" * 300)


def test_a_count_far_from_its_bound_is_the_uncounted_pattern():
    for regex in (r"(\w+\s?){1,50}\.", r"\w[\w ]{0,500}", r"(\w{1,99} ){1,99}"):
        start = State.of(full_match(regex), {})
        assert start.run(b"one tw").horizon(80) is start.run(b"one two three fo").horizon(80)


def test_a_mask_is_exact_as_the_bound_comes_near():
    vocabulary = Vocabulary([b"a", b"aa", b"aaa"], end_tokens=[3])
    matcher = Constraint.from_regex("a{6,9}").matcher(vocabulary)
    for written in range(10):
        assert matcher.mask().tolist() == [written + n <= 9 for n in (1, 2, 3)] + [written >= 6]
        if written < 9:
            matcher.advance(0)
