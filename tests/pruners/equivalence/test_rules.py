"""Users' rules, short and in egglog, and the limits on running them."""

import re
import warnings

import pytest

from chopchop import ChopChopError, Limits
from chopchop.pruners.equivalence import PartialWarning, equivalent_to, saturation

DOUBLING = "(birewrite (Mul a (Num 2)) (Add a a))"


@pytest.mark.parametrize("rules", ["a * 2 <=> a + a", DOUBLING, ["# twice\n\n", DOUBLING]])
def test_rules_are_added_to_the_papers(rules):
    constraint = equivalent_to("2 * f x", rules)
    assert constraint.accepts("let y = f x in y + y")
    assert not constraint.accepts("f x + x")


def test_the_papers_rules_can_be_left_out():
    constraint = equivalent_to("x * 2", "a * 2 => a + a", paper_rules=False)
    assert constraint.accepts("x + x")
    assert not constraint.accepts("2 * x")


def test_a_one_way_rule_runs_from_the_reference():
    assert not equivalent_to("x + x", "a * 2 => a + a").accepts("x * 2")


def test_only_single_letters_are_variables_unless_they_are_listed():
    assert equivalent_to("abs (abs x)", "abs (abs a) => abs a").accepts("abs x")
    assert not equivalent_to("sin (sin x)", "abs (abs a) => abs a").accepts("sin x")
    listed = "forall arg: f (f arg) => f arg"
    assert equivalent_to("f (f x)", listed).accepts("f x")
    assert not equivalent_to("g (g x)", listed).accepts("g x")


def test_a_rule_may_start_from_a_bare_variable():
    assert equivalent_to("f x", "a <=> a * 1", paper_rules=False).accepts("f (x * 1 * 1) * 1")


def test_a_name_that_a_rule_brings_in_cannot_be_bound():
    constraint = equivalent_to("x * x", "a * a <=> pow a 2")
    assert constraint.accepts("pow x 2")
    assert not constraint.realizable("let pow ")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("rules", ["# é\r\na * 2 <=> a + a\r\n", f"; é\r\n{DOUBLING}\r\n"])
def test_files_are_read_however_they_were_saved(tmp_path, encoding, rules):
    (tmp_path / "rules").write_bytes(rules.encode(encoding))
    (tmp_path / "reference").write_bytes("x *\r\n2\r\n".encode(encoding))
    assert equivalent_to(tmp_path / "reference", tmp_path / "rules").accepts("x + x")


def test_an_egglog_file_may_declare_guard_and_run_as_it_would_alone():
    rules = """
        (datatype Math (Num i64) (Var String) (Div Math Math) (Square Math))
        (relation nonzero (Math))
        (ruleset mine)
        (nonzero (Var "r"))
        (rewrite (Div a a) (Num 1) :when ((nonzero a)) :ruleset mine)
        (rewrite (Pow a (Num 2)) (Square a))
        (rewrite (Square a) (Mul a a))
        (rewrite (App sqrt (Num 4)) (Num 2))
        (run-schedule (saturate (run mine)))
    """
    constraint = equivalent_to("f (r / r) (s / s) (pow x 2) (sqrt 4)", rules, paper_rules=False)
    assert constraint.accepts("f 1 (s / s) (x * x) 2")
    assert not constraint.accepts("f 1 1 (x * x) 2")


def test_the_terms_of_a_rules_file_are_not_made_equal_to_the_reference():
    assert not equivalent_to("x", '(let start (Var "y"))').accepts("y")


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("a + b => b + a\na * 2 <=> a + * a", "line 2, column 15: unexpected '\\*'"),
        ("a + => a", "line 1, column 4: unexpected end"),
        ("  a + b = b + a", "line 1, column 9: a rule is `left => right`"),
        ("a * 0 => b", "line 1, column 10: the variable `b` is not on the other side"),
        ("\n0 * a <=> 0", "line 2, column 5: the variable `a`"),
        ("rules.egglog", "If this names a file"),
        ("; é\n(rewrite (Add a b)\n  (Plus b a))", "line 3, column 3: `Plus` is not a constructor"),
        ("\n(rewrite (Add a b) (Add b c))", "line 2, column 27: Unbound symbol c"),
        ('(rewrite (Num "1") (Num 1))', "line 1, column \\d+: .*type"),
        (f"{DOUBLING}\n (rewrite (Add a b", "line 2, column 2: this parenthesis is never closed"),
        (f"{DOUBLING})", "line 1, column 38: expected a command"),
        (f"(let x {'(Neg ' * 300}(Num 1){')' * 301}", "more than 200 parentheses"),
        ("(rewrite (Num a) (Num (/ a 0)))", "line 1, column 23: .*primitive / failed"),
        (7, "must be a text or a Path"),
    ],
)
def test_a_bad_rule_gets_an_error_that_says_where(rules, message):
    with pytest.raises(ChopChopError, match=message):
        equivalent_to("x + 1", rules)


def test_an_error_in_a_file_names_the_file(tmp_path):
    (path := tmp_path / "mine.txt").write_text("a +\n")
    with pytest.raises(ChopChopError, match=re.escape(f"{path}, line 1")):
        equivalent_to("x", path)
    with pytest.raises(ChopChopError, match="cannot read"):
        equivalent_to("x", tmp_path / "missing.txt")


@pytest.mark.parametrize(
    "command",
    [
        '(include "{old}")',
        '(relation seen (String)) (input seen "{old}")',
        '(output "{new}" (Num 1))',
        '(fail (output "{new}" (Num 1)))',
        '(print-function Num 10 :file "{new}")',
        '(print-stats :file "{new}")',
        '(let x (py-eval "1"))',
        '(function f () i64 :merge (py-eval "1"))',
        '(rewrite (Num a) (Num a) :when ((= (py-eval "1") a)))',
        "(rule ((Num a)) ((delete (Num a))))",
    ],
)
def test_egglog_is_data_and_reaches_no_file_and_no_python(tmp_path, command):
    (old := tmp_path / "old").write_text(DOUBLING)
    rules = "; mine\n" + command.format(old=old, new=tmp_path / "new")
    with pytest.raises(ChopChopError, match=r"line 2, column \d+: `[a-z-]+` is not"):
        equivalent_to("x * 2", rules)
    assert list(tmp_path.iterdir()) == [old]


COUNTING = "(rewrite (Num a) (Sub (Num (+ a 1)) (Num 1)))"
# One round of this visits every six integers of the e-graph.
ENDLESS_ROUND = (
    "(rule ((Num a) (Num b) (Num c) (Num d) (Num e) (Num f)"
    " (< (+ a (+ b (+ c (+ d (+ e f))))) 0)) ((Num 0)))"
    + "".join(f"(Num {number})" for number in range(100))
)


@pytest.mark.parametrize(
    ("rules", "limit", "value"),
    [
        (f"{COUNTING} (run 1000000000)", "egraph_rounds", 5),
        (COUNTING, "egraph_nodes", 20),
        (ENDLESS_ROUND, "egraph_seconds", 0.2),
    ],
    ids=["rounds", "nodes", "seconds"],
)
def test_rules_that_never_saturate_stop_at_a_named_limit(rules, limit, value):
    with pytest.warns(PartialWarning, match=f"Limits.{limit} = {value}") as caught:
        constraint = equivalent_to(
            "x + 2", rules, paper_rules=False, limits=Limits(**{limit: value})
        )
    assert caught[0].filename == __file__
    assert constraint.partial == limit
    assert constraint.accepts("x + 2")
    assert constraint.accepts("x + (3 - 1)") == (limit != "egraph_seconds")
    assert not constraint.accepts("x + (4 - 1)")


def test_rules_that_saturate_give_no_warning():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert equivalent_to("a * (b + c) / d").partial is None


def test_a_reference_of_thousands_of_nodes_is_read():
    reference = "x" + "-1" * 3000
    assert equivalent_to(reference, paper_rules=False).realizable("x-1-1")


def test_a_missing_egglog_is_named(monkeypatch):
    monkeypatch.setattr(saturation, "find_spec", lambda name: None)
    with pytest.raises(ChopChopError, match="equivalence needs egglog"):
        equivalent_to("x")
