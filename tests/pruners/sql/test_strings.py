"""Words in double quotes. SQLite prepares every query here, and the slips return constants."""

import pytest

from chopchop.pruners.sql.functions import reads_double_quoted_strings

pytestmark = pytest.mark.skipif(not reads_double_quoted_strings(), reason="SQLITE_DQS=0")

VALUES = """
name = "Ann" OR name != "Bo" AND name >= "C" AND name IS NOT "D" AND name IS DISTINCT FROM "E"
name LIKE "A!%" ESCAPE "!" OR name NOT GLOB "B*" OR name LIKE "%" || name
name IN ("Ann", "Bo") OR name BETWEEN "A" AND "B" OR name = ("Cy")
CASE name WHEN "Ann" THEN "yes" ELSE "no" END
lower("name") = lower("Ann")
strftime("%Y", "now", "-1 year") > date("2020-01-31")
coalesce("name", age, "unknown") || replace(name, "a", "b")
"Dear " || name || " " || age || ", "
name ->> "$.a" || json_object("key", age, "other", id)
(SELECT 1 FROM tags WHERE tag = "x" AND "tag" = "name")
""".strip().split("\n")

SLIPS = """
"nmae"
"nmae" = 'Ann'
"Ann" = name
"name "
"name " + 1
age + "aeg"
NOT "nmae"
age > 1 AND "nmae"
("nmae") IS NULL
lower("nmae") = 'ann'
name || "nmae"
"nmae" || name
date("dtae")
strftime('%Y', "dtae")
coalesce("nmae", 'none')
json_object('key', "nmae")
CAST("aeg" AS TEXT)
CASE "nmae" WHEN 1 THEN 2 END
CASE WHEN "nmae" THEN 2 END
age = abs("aeg")
age = (SELECT "aeg")
"total"
lower("total")
""".strip().split("\n")

PLACES = (
    "SELECT {} FROM users",
    "SELECT max({}) FROM users",
    "SELECT 1 FROM users WHERE {}",
    "SELECT (SELECT 1 WHERE {}) FROM users",
    "SELECT 1 FROM users a JOIN (SELECT 1) ON {}",
)


@pytest.mark.parametrize("value", VALUES)
def test_a_string_stands_where_people_write_values(rules, value):
    for query in (place.format(value) for place in PLACES):
        assert rules.error(query) is None
        assert rules.constraint.accepts(query), rules.constraint.explain(query)


@pytest.mark.parametrize("slip", SLIPS)
def test_anywhere_else_it_must_be_a_column(rules, slip):
    for place in (*PLACES, "SELECT 1 FROM users GROUP BY {}", "SELECT 1 FROM users ORDER BY {}"):
        assert rules.error(query := place.format(slip)) is None
        assert not rules.constraint.accepts(query), query


def test_a_column_in_quotes_is_owed_like_any_other(shop):
    assert shop.complete('SELECT "total" FROM').lower().endswith("from orders")
    assert (
        'no such column: "nmae". Nearest: name' in shop.explain('SELECT "nmae" FROM users').reason
    )


def test_each_prefix_of_a_string_has_a_witness(rules):
    query = 'SELECT "Dear " || date("2020-01-31") || " ", "oid" FROM users'
    for end in range(len(query)):
        assert rules.error(rules.constraint.complete(query[:end])) is None, query[:end]
