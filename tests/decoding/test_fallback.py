"""A typo in SQL is taken back, and does not become a subquery of constants."""

from string import ascii_letters

import pytest

from chopchop import generate
from chopchop.decoding import Backtrack, Step
from chopchop.pruners.sql import valid_query
from tests.decoding.toys import END, ToyModel, scripted

QUERIES = valid_query("CREATE TABLE users (name, age)")
INVENTION = " u,(SELECT 1 nme)users"
FILLERS = [*" ,()1.*0_", *ascii_letters, "SELECT", "FROM", "nme", "users"]


def careless():
    """A model that wants to write `SELECT users.nme FROM users`."""
    wishes = {
        "": {"SELECT": 1},
        "SELECT": {" users.": 1},
        "SELECT users.": {"nme": 1, "name": 1e-7},
    }
    for name in ("nme", "name"):
        wishes |= {
            f"SELECT users.{name}": {" FROM users": 1},
            f"SELECT users.{name} FROM users": {END: 1},
        }
    wishes["SELECT users.nme FROM users"][INVENTION] = 1e-3
    wishes[f"SELECT users.nme FROM users{INVENTION}"] = {END: 1}
    tokens = [INVENTION, " users.", "name", " FROM users", *FILLERS]
    return ToyModel(tokens, lambda text: dict.fromkeys([END, *tokens], 1e-9) | wishes.get(text, {}))


@pytest.mark.parametrize("options", [{}, {"strategy": "beam", "beams": 1}])
def test_a_typo_is_taken_back(options):
    events = []
    result = generate(
        careless(), "?", QUERIES, temperature=0, max_tokens=20, on_event=events.append, **options
    )
    assert (result.text, result.backtracks) == ("SELECT users.name FROM users", 1)
    shown = ""
    for event in events:
        if isinstance(event, Step | Backtrack):
            shown = event.text if isinstance(event, Backtrack) else shown + event.text
    assert shown == result.text


@pytest.mark.parametrize(
    "options", [{"max_backtracks": 0}, {"prefix": "SELECT users.nme FROM users"}]
)
def test_a_run_that_cannot_start_again_still_finishes(options):
    result = generate(careless(), "?", QUERIES, temperature=0, max_tokens=20, **options)
    assert result.finished and result.backtracks == 0 and result.text.endswith(INVENTION)


def test_a_name_that_the_model_goes_on_to_define_is_kept():
    script = ["SELECT", " n", " FROM", " (", "SELECT", " age", " n", " FROM", " users", ")"]
    result = generate(scripted(*script, others=FILLERS), "?", QUERIES, temperature=0)
    assert (result.text, result.backtracks) == ("".join(script), 0)
