"""Declarations on which a plain algorithm takes exponential or quadratic time, and pickling."""

import pickle
import subprocess
import sys

from chopchop.pruners.typescript import well_typed


def test_two_families_of_interfaces_are_compared_once_for_each_pair():
    def family(name, leaf):
        members = [" ".join(f"m{m}: {name}{n + 1};" for m in range(12)) for n in range(9)]
        interfaces = [f"interface {name}{n} {{ {body} }}" for n, body in enumerate(members)]
        return " ".join(interfaces) + f" interface {name}9 {{ leaf: {leaf} }} "

    families = family("A", "number") + family("B", "number") + family("C", "string")
    typed = well_typed(families + "declare const a: A0;")
    assert typed.accepts("let b: B0 = a;") and not typed.accepts("let c: C0 = a;")


def test_a_pair_that_held_only_by_a_false_assumption_is_not_remembered():
    typed = well_typed(
        """
        interface A { next: A2; z: number }   interface A2 { back: A }
        interface B { next: B2; z: string }   interface B2 { back: B }
        declare const pair: [A, A2];
        """
    )
    assert not typed.accepts("let p: [B | A, B2] = pair;")
    assert typed.accepts("let p: [B | A, A2] = pair;")


def test_interfaces_that_unfold_without_end_get_an_answer(tsc):
    members = " ".join(f"m{n}: I<[T, {n}]>;" for n in range(60))
    choice = " | ".join(f"X<[T, {n}]>" for n in range(4))
    declarations = (
        f"interface I<T> {{ {members} }} declare const wide: I<string>;"
        + "".join(f"interface {x}<T> {{ a: {choice.replace('X', x)} }}" for x in "JK")
        + "declare const j: J<number>;"
    )
    typed = well_typed(declarations)
    for program in ("wide.m1.m2;", "let k: K<number> = j;", "let k: K<number> = wide;"):
        assert typed.accepts(program) == (not tsc.errors(program, declarations))


def test_long_unions_are_compared_without_trying_every_pair():
    def declared(name, start):
        return f"declare const {name}: {' | '.join(map(str, range(start, start + 200)))};"

    typed = well_typed(declared("a", 0) + declared("b", 199) + declared("c", 200))
    assert typed.accepts("if (a === b) { a.toFixed(); }") and not typed.accepts("a === c;")


def test_the_constraint_works_in_another_process():
    typed = well_typed("declare const n: number;", "function f(): number")
    program = (
        "import pickle, sys; typed = pickle.load(sys.stdin.buffer);"
        "print([typed.accepts('function f(): number { return %s; }' % x) for x in ('n', '[n]')])"
    )
    run = subprocess.run(
        [sys.executable, "-c", program], input=pickle.dumps(typed), capture_output=True
    )
    assert run.stdout.strip() == b"[True, False]", run.stderr


def test_long_lexemes_survive_among_many_closing_braces():
    word = "a" * 100
    fields = "".join(f"m{n}: {{}}; " for n in range(40))
    typed = well_typed(
        f"interface A {{ {fields} /* {word} */ {word}: '{word}' }} declare const a: A;"
    )
    assert typed.accepts(f"let s: '{word}' = a.{word};")
