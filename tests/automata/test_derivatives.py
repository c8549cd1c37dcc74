"""`re` is the oracle for counted patterns, and for the sets that stand in for them nearby."""

import random
import re
from itertools import product

from chopchop import Constraint, Vocabulary
from chopchop.automata.regex import full_match
from chopchop.automata.states import State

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
