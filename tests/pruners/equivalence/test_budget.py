"""Whatever is picked from the masks, an equal program ends inside the budget."""

from functools import cache
from random import Random

import pytest

from chopchop import BudgetError, Vocabulary
from chopchop.experiments.equivalence_judge import Judge
from chopchop.pruners.equivalence import equivalent_to

# Each has a way to go on for ever, beside parentheses and spaces: `* 1`, `+ 0`, or only `let`.
TASKS = (("a / b", False), ("a - b", False), ("f (a + b)", False), ("a * (a + 1)", True))
TOKENS = [*"abcfinu01+-*/()= ", "let ", "let u=", "let c=", " in ", ")*"]
END = len(TOKENS)
VOCABULARY = Vocabulary([*(token.encode() for token in TOKENS), None], [END])


@pytest.fixture(scope="module")
def tasks():
    found = []
    for reference, unused_bindings in TASKS:
        constraint = equivalent_to(reference, unused_bindings=unused_bindings)
        with pytest.raises(BudgetError) as too_small:
            constraint.matcher(VOCABULARY, max_tokens=1)
        found.append((constraint, Judge(reference), too_small.value.needed))
    return found


@pytest.mark.parametrize(
    ("seeds", "spares"),
    [(range(940), (0, 1, 2, 4)), (range(940, 996), (8, 16)), (range(996, 1000), (120,))],
    ids=["tight", "loose", "far"],
)
def test_random_walks_through_the_masks_finish(tasks, seeds, spares):
    @cache  # Walks that start alike share their masks.
    def after(constraint, budget, tokens):
        if tokens:
            matcher = after(constraint, budget, tokens[:-1])[0].fork()
            matcher.advance(tokens[-1])
        else:
            matcher = constraint.matcher(VOCABULARY, max_tokens=budget)
        return matcher, matcher.mask().nonzero()[0].tolist()

    for seed in seeds:
        random = Random(seed)
        constraint, judge, needed = tasks[seed % len(tasks)]
        budget, tokens = needed + random.choice(spares), ()
        # Each walk has its own habits, as a model that is lost does.
        habits = [random.random() ** 3 for _ in range(len(VOCABULARY))]
        while True:
            matcher, allowed = after(constraint, budget, tokens)
            assert allowed and len(tokens) <= budget, (seed, matcher.text)
            [token] = random.choices(allowed, [habits[each] for each in allowed])
            if token == END:
                break
            tokens += (token,)
        assert judge.same_value(matcher.text.decode()), (seed, matcher.text)
