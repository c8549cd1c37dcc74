"""`equivalent_to`: the recorded programs, bindings, explanations, and references."""

import re
from functools import cache

import pytest

from chopchop import ChopChopError, Constraint, Limits, Recipe
from chopchop.experiments.equivalence_judge import Judge
from chopchop.pruners.equivalence import equivalent_to, grammar

LERP = "start + (end - start) * scale"


@pytest.fixture(scope="module")
def lerp():
    return equivalent_to(LERP)


@pytest.mark.parametrize("unused_bindings", [False, True])
def test_every_recorded_program_gets_its_label(programs, unused_bindings):
    assert len(programs) == 389
    constraint_of = cache(lambda text: equivalent_to(text, unused_bindings=unused_bindings))
    for row in programs:
        constraint = constraint_of(row["reference"])
        assert constraint.partial is None
        if row["expected"] != "either":
            label = row["expected"] == "accept" and (unused_bindings or not row["unused_binding"])
            assert constraint.accepts(row["program"]) == label, row["program"]


def test_each_of_the_papers_files_is_a_reference(data, programs):
    paths = sorted((data / "paper/experiments/egraph/benchmarks").glob("*.egglog"))
    assert len(paths) == 10
    for path in paths:
        constraint = equivalent_to(path)
        rows = [row for row in programs if row["task"] == path.stem]
        assert constraint.accepts(rows[0]["reference"])
        assert Judge(rows[0]["reference"])(constraint.complete("let x = ")).equivalent


def test_every_prefix_of_an_accepted_program_has_a_witness(lerp):
    program = "let gap = end - start in\nlet step = scale * gap in\n(step) + start"
    for length in range(len(program) + 1):
        assert lerp.accepts(lerp.complete(program[:length]))


@pytest.mark.parametrize(
    "marked",
    [
        "start + (end - start) * s^tart",
        "start + (end ^/ start) * scale",
        "start + (end - start) * scale^)",
        "let start^ = end in start",
        "let a = end in let a^ = start in a",
        # No equal program holds this part, so the binding could never be used.
        "let back = start ^- end in start",
        # The result has room for one `end`. The second binding can use the first, and no more.
        "let a = end in let b = ^end in a",
        "let a = end in let b = a in let c = ^a in a",
        "let a = end - start in start + (^end - start) * scale",
        f"let all = {LERP} in ^end",
    ],
)
def test_a_program_is_refused_at_its_first_impossible_character(lerp, marked):
    assert lerp.explain(marked.replace("^", "")).offset == marked.index("^")


def test_a_binding_may_be_used_twice_and_through_another(lerp):
    assert lerp.accepts("let s = start in s + (end - s) * scale")
    assert lerp.accepts("let s = start in let t = start in let u = t in s + (end - u) * scale")


def test_a_rewrite_can_make_room_for_a_binding(lerp):
    assert lerp.accepts("let j = scale in let k = scale in start + j * end + k * -start")
    constraint = equivalent_to("s * (a + b)")
    assert constraint.realizable("let j = s in let k = s in")
    assert not constraint.realizable("let j = s in let k = s in let m = s")


def test_unused_bindings_may_hold_anything_when_allowed():
    constraint = equivalent_to("a + b", unused_bindings=True)
    assert constraint.accepts("let x = junk 7 in let y = x + a in b + a")
    assert not constraint.realizable("let x = junk 7 in x")
    assert not constraint.realizable("let a ")


def test_many_bindings_are_all_used_by_the_witness():
    names = [f"x{index}" for index in range(40)]
    reference = f"f {' '.join(names)}"
    prefix = "".join(f"let my_{name} = {name} in " for name in names)
    witness = equivalent_to(reference).complete(prefix)
    assert witness.removeprefix(prefix).split() == ["f", *(f"my_{name}" for name in names)]


def test_many_bindings_of_one_class_are_all_used_by_the_witness():
    prefix = "".join(f"let one{index} = 1 in " for index in range(40))
    witness = equivalent_to("a * b / c").complete(prefix)
    assert len(set(re.findall(r"one\d+", witness.removeprefix(prefix)))) == 40
    assert Judge("a * b / c").same_value(witness)


def test_bindings_that_can_each_be_worked_in_do_not_cost_a_step_for_each_subset():
    reference = "(-b + sqrt (pow b 2 - 4 * a * c)) / (2 * a)"
    values = ["1", "0", "1 / 1", "0 / 2", "0 / a"] * 4
    prefix = "".join(f"let v{index} = {value} in " for index, value in enumerate(values))
    witness = equivalent_to(reference, limits=Limits(work=2000)).complete(prefix)
    assert len(set(re.findall(r"v\d+", witness.removeprefix(prefix)))) == len(values)
    assert Judge(reference).same_value(witness)


def test_a_long_chain_of_bindings_and_deep_nesting():
    chain = "".join(f"let v{index + 1} = v{index} in " for index in range(100))
    assert equivalent_to("v0").accepts(f"{chain}v100")
    deep = "f (" * 1100 + "x" + ")" * 1100
    assert equivalent_to(deep).realizable("f (f (")
    product = "a / b" + " * 1" * 1100
    assert equivalent_to("a / b").accepts(f"let y = {product} in y")


def test_the_sharing_in_a_reference_is_kept():
    doubling = "".join(f"let v{index + 1} = f v{index} v{index} in " for index in range(60))
    constraint = equivalent_to(f"{doubling}v60")
    assert constraint.accepts(f"{doubling}f v59 v59".replace("let v60 = f v59 v59 in ", ""))
    assert not constraint.accepts(f"{doubling}v59")


@pytest.mark.parametrize(
    ("reference", "equal", "unequal"),
    [
        ("2 - 5", "-3", "3"),
        ("f -1", "-1 + f", "f (-1)"),
        ("-f x", "(0 - f) x", "-(f x)"),
        ("2 * 3 * x", "x * 6", "x * 5"),
        ("007 + x", "x + 007", "x + 07"),
        (f"{2**64 + 1} * x", f"x * {2**64 + 1}", "x * 1"),
        (f"{2**32} * {2**32} + x", f"x + {2**32} * {2**32}", "x + 0"),
        ("letter + index", "index + letter", "let ter + index"),
    ],
)
def test_corners_of_the_language(reference, equal, unequal):
    constraint = equivalent_to(reference)
    assert constraint.accepts(equal)
    assert not constraint.accepts(unequal)


@pytest.mark.parametrize(
    ("program", "wrong", "right"),
    [
        ("sqrt (x + z)", "`z`", "`y`"),
        ("sqrt (x * y)", "`x * ...`", "`x + y`"),
        ("sqrt (x + 2)", "`2`", "`y`"),
        ("let u = y in sqrt (x + y)", "`y`", "`u`"),
    ],
)
def test_explain_names_the_wrong_part_and_one_that_could_be_right(program, wrong, right):
    reason = equivalent_to("sqrt (x + y)").explain(program).reason
    assert reason.startswith(f"{wrong} cannot be right")
    assert reason.endswith(f"could be is {right}")


def test_explain_names_the_unused_binding_and_the_rebound_name(lerp):
    assert "`gap` not used yet" in lerp.explain(f"let gap = end - start in {LERP}").reason
    assert "`scale` is taken" in lerp.explain("let scale = 2 in scale").reason


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        ("let x = a in\nx + * b", "the reference, line 2, column 5: unexpected '\\*'"),
        ("(a + b", "line 1, column 7: unexpected end"),
        ("", "line 1, column 1: unexpected end"),
        ("a ^ 2", "line 1, column 3"),
        (";; a + b\n", "line 1, column 1: .*let start"),
        (';; a\n(let start\n  (Add (Var "a") b))', "line 3, column 18: Unbound symbol b"),
        ('(let start (Var "not a name"))', "cannot be written in the language"),
        (None, "must be a text or a Path"),
    ],
)
def test_a_bad_reference_gets_an_error_that_says_where(reference, message):
    with pytest.raises(ChopChopError, match=message):
        equivalent_to(reference)


def test_it_combines_with_other_constraints_on_its_grammar():
    both = equivalent_to("a + b") & Constraint(grammar())
    assert both.accepts("b + a")
    assert not both.accepts("a")


def test_the_recipe_takes_a_reference_and_rules():
    recipe = Recipe.named("equivalence")
    constraint = recipe.from_json({"reference": "x * 2", "rules": "a * 2 <=> a + a"})
    assert constraint.accepts("x + x")
    assert "\n\nx * 2\n\n" in recipe.prompt("", reference=";; x * 2\n(let start ...)")
