"""What is accepted and refused. SQLite confirms each example."""

import pytest

from chopchop.pruners.sql import grammar, valid_query
from chopchop.pruners.sql.functions import built_in
from chopchop.pruners.sql.rehearsal import text_of
from tests.pruners.sql.shop import SHOP

VALID = """
SELECT 1
select NAME, Age fRoM USERS;
SELECT DISTINCT u . name /* each */ FROM users AS u -- once
SELECT "Unit Price", [group], `desc`, desc FROM "line items" ORDER BY desc DESC
SELECT adı, "a""b", `a"b` FROM café
SELECT name FROM users WHERE name = "Ann" OR name = 'O''Neil' OR name = x'00'
SELECT rowid, u.rowid FROM users u
SELECT years FROM adults
SELECT u.*, o.total, * FROM users u JOIN orders o ON o.user_id = u.id
SELECT name, total FROM users, orders WHERE user_id = users.id
SELECT id FROM users LEFT OUTER JOIN orders USING (id) CROSS JOIN tags
SELECT id FROM users NATURAL JOIN orders
SELECT id FROM users RIGHT JOIN orders USING (id) FULL JOIN tags ON tag = name
SELECT a.name FROM users a INNER JOIN users b ON a.age < b.age
SELECT a.name AS name FROM users a, users b ORDER BY name
SELECT * FROM users, orders ORDER BY id
SELECT name, (SELECT sum(total * u.age) FROM orders WHERE user_id = u.id) FROM users u
SELECT name FROM users WHERE EXISTS (SELECT * FROM orders WHERE total > age)
SELECT name FROM users WHERE id NOT IN (SELECT user_id FROM orders) AND name IN (SELECT * FROM tags)
SELECT id FROM orders WHERE 1 AND (user_id, total) NOT IN (SELECT id, age FROM users)
SELECT rank() OVER w FROM users GROUP BY age WINDOW w AS (ORDER BY count(*))
SELECT t.name, t.total FROM (SELECT name, total FROM users, orders) t
SELECT * FROM (SELECT count(*) AS n FROM users) WHERE n > 1
WITH c AS (SELECT age AS a FROM users), d(b) AS (SELECT a FROM c) SELECT a, b FROM c, d
WITH users AS (SELECT 1 AS one) SELECT one FROM users
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 9) SELECT sum(i) FROM n
WITH r AS (SELECT *, 0 AS d FROM tags UNION SELECT t.*, r.d + 1 FROM tags t, r) SELECT d FROM r
SELECT name FROM users UNION SELECT tag FROM tags EXCEPT SELECT 'x' ORDER BY tag DESC LIMIT 2
SELECT * FROM users INTERSECT SELECT * FROM orders ORDER BY 4, name COLLATE NOCASE
SELECT *, 1 FROM adults UNION SELECT *, length(name) + years FROM adults
SELECT id, name, age FROM users UNION ALL SELECT * FROM tags, adults
SELECT u.age, count(*) FROM users u UNION SELECT 1, 2 ORDER BY count(*), u.age
SELECT age, count(*) AS n FROM users GROUP BY 1 HAVING n > 1 AND max(id) > 2 ORDER BY sum(id), n
SELECT age + 1 AS next FROM users WHERE next > 3 GROUP BY next ORDER BY 100 * next NULLS LAST
SELECT count(DISTINCT age), avg(age) FILTER (WHERE id > 1) FROM users HAVING count(*) > 0
SELECT name FROM users WHERE max(age, id) > 3 LIMIT 5 OFFSET 2
SELECT name FROM users LIMIT 1, (SELECT count(*) / 2 FROM users)
SELECT CASE age WHEN 1 THEN 'a' ELSE 'b' END, CASE WHEN age THEN 1 END x FROM users
SELECT CAST(age AS DOUBLE PRECISION), CAST(name AS VARCHAR(20)) AS 'short' FROM users
SELECT age NOT BETWEEN 1 + 1 AND 5, name NOT LIKE 'a!%' ESCAPE '!', name GLOB 'a*' FROM users
SELECT age IS NOT NULL, age ISNULL, age NOT NULL, age IS NOT DISTINCT FROM id, NOT TRUE FROM users
SELECT name || 'x' COLLATE NOCASE, -age % 2 << 1, ~age, name ->> '$.a', 1.5e3, 0x1F FROM users
SELECT strftime('%Y', date), coalesce(total, id, 0), CURRENT_DATE, likelihood(id, .5) FROM orders
SELECT rank() OVER (PARTITION BY age ORDER BY id DESC), lag(name, 1) OVER () FROM users
SELECT sum(count(*)) OVER (ORDER BY max(id)) FROM users GROUP BY age
SELECT sum(age) OVER (ORDER BY id RANGE BETWEEN 2 PRECEDING AND CURRENT ROW EXCLUDE TIES) FROM users
SELECT rank() OVER w FROM users WINDOW v AS (), w AS (ORDER BY age) ORDER BY ntile(2) OVER v
""".strip().split("\n")

# The mark stands before the first character that cannot be.
INVALID = """
‸DELETE FROM users
SELECT 1; ‸SELECT 2
SELECT 1‸a
SELECT name FROM user‸z
SELECT nme FROM users‸
SELECT u.nme FROM users u‸
SELECT name FROM users WHERE ag‸ony > 1
SELECT name FROM users WHERE total‸ > 1
SELECT total FROM users‸
SELECT total FROM users WHERE‸ 1
SELECT u.total FROM users u‸
SELECT users.name FROM users u‸
SELECT *‸
SELECT id FROM users JOIN orders ON‸ 1
SELECT name FROM users, orders WHERE i‸d > 1
SELECT name FROM users, orders WHERE "id"‸ > 1
SELECT name FROM users JOIN orders USING (‸name)
SELECT rowid FROM users, orders‸
SELECT name FROM users a, (SELECT a.age‸)b
SELECT table‸ FROM users
SELECT 1 FROM users lımıt ‸1
SELECT name FROM users WHERE co‸unt(*) > 1
SELECT max(count(*)) F‸ROM users
SELECT age FROM users GROUP BY su‸m(age)
SELECT age FROM users ORDER BY count(*)‸
SELECT age FROM users HAVING‸ 1
SELECT count(*) AS n FROM users WHERE n‸ > 1
SELECT count(*) FROM users GROUP BY 1‸
SELECT name FROM users WHERE age > (SELECT avg(age) FROM orders‸)
SELECT name FROM users WHERE ran‸k() OVER () > 1
SELECT rank() ‸FROM users
SELECT rank() OVER w FROM users‸
SELECT count(DISTINCT age) OVER‸ () FROM users
SELECT sum(age) OVER (RANGE ‸1 PRECEDING) FROM users
SELECT abs(1‸, 2)
SELECT coalesce(1‸)
SELECT year‸(1)
SELECT name FROM users ORDER BY 2‸
SELECT name FROM users ORDER BY -(1) COLLATE NOCASE‸
SELECT name FROM users ORDER BY age AND 0‸
SELECT name FROM users LIMIT a‸ge
SELECT name FROM users ORDER BY name COLLATE ‸french
SELECT 1, 2 UNION SELECT 1‸
SELECT 1 UNION SELECT 1‸, 2
SELECT 1 UNION SELECT * FROM ‸users
SELECT 1 IN (SELECT 1‸, 2)
SELECT (1, 2) IN (SELECT 1‸)
SELECT name FROM users UNION SELECT tag FROM tags ORDER BY ‸age
WITH c(a, b) AS (SELECT 1‸) SELECT a FROM c
WITH tags AS (SELECT * FROM ‸tags) SELECT * FROM tags
WITH c AS (SELECT tag FROM tags), tags‸ AS (SELECT 1) SELECT * FROM c
WITH n(i) AS (SELECT 1 UNION SELECT max(i) FROM ‸n) SELECT i FROM n
""".strip().split("\n")


@pytest.mark.parametrize("query", VALID)
def test_accepted(shop, rules, query):
    assert rules.error(query) is None
    assert shop.accepts(query), shop.explain(query)


@pytest.mark.parametrize("marked", INVALID)
def test_refused_at_the_first_impossible_character(rules, marked):
    query = marked.replace("‸", "")
    assert rules.error(query) or not query.startswith(("SELECT", "WITH"))
    assert rules.constraint.explain(query).offset == marked.index("‸")


def test_every_prefix_of_a_valid_query_has_a_witness_that_prepares(rules):
    for query in VALID:
        for end in range(len(query) % 7, len(query), 7):
            witness = rules.constraint.complete(query[:end])
            assert witness and rules.error(witness) is None, query[:end]


def test_the_text_that_sqlite_checks_has_the_same_tree():
    for query in VALID:
        tree = grammar().parse(query).children[0]
        assert repr(grammar().parse(text_of(tree)).children[0]) == repr(tree)


def test_every_built_in_function_takes_what_sqlite_lets_it(rules):
    listed = rules.connection.execute("SELECT name FROM pragma_function_list WHERE builtin")
    names = {name for (name,) in listed if name.isidentifier()} - {"load_extension", "sqlite_log"}
    assert {"count", "lag", "substr"} <= built_in().keys() <= names
    for name in names:
        for count in range(4):
            for over in ("", " OVER ()"):
                query = f"SELECT {name}({', '.join(['0.5'] * count)}){over}"
                assert rules.constraint.accepts(query) == (rules.error(query) is None), query


def test_no_function_with_a_side_effect(shop):
    assert not shop.realizable("SELECT load_extension(")


@pytest.mark.parametrize(
    ("prefix", "ending"),
    [
        ("SELECT o.total", " from orders o"),
        ("SELECT id FROM users JOIN orders ", "using(id)"),
        ("SELECT t.age, t.total FROM ", "(select 1 age,1 total)t"),
        ("SELECT 1, 2, 3 UNION SELECT t.* FROM ", "(select 1,1,1)t"),
    ],
)
def test_a_witness_pays_for_the_names_before_it(shop, prefix, ending):
    assert shop.complete(prefix).lower().endswith(ending)


@pytest.mark.parametrize(
    "prefix",
    [
        "SELECT id, " + ", ".join(f"t{i}.{['id', 'tag', 'adı'][i % 3]}" for i in range(20)),
        'SELECT 1, 2, 3, 4 UNION SELECT "oid" + tag, *',
        "SELECT rowid, t.rowid FROM users, orders",
        "SELECT rank() OVER a, rank() OVER b",
        "SELECT (SELECT max(t.age",
        "WITH",
    ],
)
def test_a_witness_pays_for_awkward_debts(rules, prefix):
    assert rules.error(rules.constraint.complete(prefix)) is None


def test_a_name_that_a_later_subquery_defines_can_be_refused(shop):
    query = "SELECT max(n), t.n FROM (SELECT count(*) AS n FROM users GROUP BY age) t"
    assert not valid_query(SHOP, later_names=False).accepts(query)
    assert shop.accepts(query)
    assert not shop.accepts("SELECT n FROM users")
    assert shop.accepts(shop.complete("SELECT invented, t.too, name"))


@pytest.mark.parametrize(
    "query",
    [
        "SELECT 1 FROM " + ", ".join(f"tags t{i}" for i in range(65)),
        "SELECT " + "+".join("1" * 1001),
        " UNION ".join(["SELECT 1"] * 501),
    ],
    ids=["tables", "operators", "selects"],
)
def test_sqlite_itself_refuses_what_is_past_its_limits(shop, rules, query):
    assert rules.error(query)
    assert not shop.accepts(query)


def test_a_long_condition_is_judged_like_a_short_one(shop):
    start = "SELECT name FROM users WHERE age = 0" + "".join(f" or age = {i}" for i in range(400))
    assert shop.accepts(f"{start} or name like 'a%' order by age limit 1")
    assert shop.realizable(f"{start} ord") and not shop.realizable(f"{start} orx")
    assert shop.explain(f"{start} orb 1").offset == len(start) + 3


@pytest.mark.parametrize(
    "opening", ["(", "NOT ", "abs(", "(SELECT ", "CASE WHEN 1 THEN ", "1 IN ("]
)
def test_nesting_stops_while_sqlite_can_still_parse_it(rules, opening):
    prefixes = ["SELECT " + opening * depth for depth in range(100)]
    deepest = [prefix for prefix in prefixes if rules.constraint.realizable(prefix)][-1]
    assert deepest not in prefixes[:8] + prefixes[-1:]
    assert rules.error(rules.constraint.complete(deepest + "t.age + t.total")) is None


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        ("SELECT nme FROM users", 'no such column: "nme". Nearest: name'),
        ("SELECT count(nme) FROM users", 'no such column: "nme". Nearest: name'),
        ("SELECT u.nme FROM users u", 'no such column: "u.nme". Nearest: name'),
        ("SELECT name FROM users WHERE agee > 1", 'no such column: "agee". Nearest: age'),
        ("SELECT name FROM users u WHERE u.agee", 'no such column: "u.agee". Nearest: age'),
        ("SELECT name FROM users ORDER BY nmae", 'no such column: "nmae". Nearest: name'),
        ("SELECT total FROM users", "It is a column of orders"),
        ("SELECT total FROM users WHERE 1", 'no such column: "total"'),
        ("SELECT u.total FROM users u WHERE 1", 'no such column: "u.total"'),
        ("SELECT name FROM usres", 'no such table: "usres". Nearest: users'),
        ("SELECT id FROM users JOIN orders ON 1", 'ambiguous column name: "id"'),
        ("SELECT 1 FROM users, orders WHERE id = 1", 'ambiguous column name: "id"'),
        ("SELECT 1 FROM users WHERE lenght(name)", 'no such function: "lenght". Nearest: length'),
        ("SELECT 1 FROM users WHERE sum(age) > 1", "misuse of aggregate sum()"),
        ("SELECT substr(name) FROM users", "substr() takes 2 to 3"),
        ("SELECT 1 UNION SELECT 1, 2", "must have 1 result column"),
    ],
)
def test_explain_says_why(shop, query, reason):
    assert reason in shop.explain(query).reason
