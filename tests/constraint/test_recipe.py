import pytest

from chopchop import ChopChopError, Constraint, Option, Recipe

REPEATS = Recipe(
    "some words, repeated",
    lambda words, times=1: Constraint.from_regex(f"({'|'.join(words)}){{{times}}}"),
    options=(
        Option("words", "the words", kind="words", required=True),
        Option("times", "how many", kind="integer"),
        Option("script", "code to run", kind="file", served=False),
    ),
)


def test_json_arguments_build_the_constraint_and_absent_ones_keep_their_defaults():
    assert REPEATS.from_json({"words": ["a", "b"], "times": 2}).accepts("ba")
    assert REPEATS.from_json({"words": ["a", "b"]}).accepts("b")


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["a"], "must be a JSON object"),
        ({}, '"words" is missing'),
        ({"words": "a"}, "a list of strings"),
        ({"words": [1]}, "a list of strings"),
        ({"words": ["a"], "times": True}, "an integer"),
        ({"words": ["a"], "time": 1}, r'unknown argument "time". Known: words, times\.'),
        ({"words": ["a"], "script": "x"}, "cannot be set by a request"),
    ],
)
def test_bad_arguments_are_named(arguments, complaint):
    with pytest.raises(ChopChopError, match=complaint):
        REPEATS.from_json(arguments)


def test_every_installed_recipe_loads():
    assert {"typescript", "equivalence", "sql"} <= set(Recipe.names())
    assert all(Recipe.named(name).summary for name in Recipe.names())
    with pytest.raises(ChopChopError, match=r"Installed: .*typescript"):
        Recipe.named("os:system")
