"""Random checkers, written as Python source, are run as rules and as undecorated functions."""

from random import Random

import pytest

from chopchop import Constraint, Grammar, Leaf
from chopchop.rules import Refused, each, require, rule, through, word

SHAPES = {
    "Atom": ("NAME", "w"),
    "Wrap": ('"!" p', "e"),
    "Two": ('"(" e e ")"', "ee"),
    "Bind": ('"@" NAME p', "we"),
    "Maybe": ('"<" [e] ";" e ">"', "ee"),
    "Many": ('"[" e* "]"', "l"),
    "Post": ('e "?" NAME', "ew"),
}
HANDLERS = ["except Refused", "except Exception", "except"]


def statement(random, name, kinds, depth=0):
    index = random.randrange(len(kinds))
    child, kind = f"c{index}", kinds[index]
    other, argument = random.choice("fg"), random.choice(["n", "v", "(n + v) % 3", "0", "1"])
    letters = random.sample("abc", random.randint(1, 3))
    call = {
        "w": f"len(word({child}, among={letters})) + ord(word({child}))",
        "e": f"{other}({child}, {argument})",
        "l": random.choice(
            [f"through({child}, {other}, {argument})", f"sum(each({child}, {other}_given(1)))"]
        ),
    }[kind]
    choices = [[f"v = ({call}) % 3"], [call], [call], [f"require(v != {random.randrange(5)})"]]
    choices.append([f"v = helper(lambda: {call}) % 3"])
    if kind == "w":
        choices += [[f"word({child}, excluding=['abc'[v]])"], [f"v = ord({child}.text) % 3"]]
    if kind == "l":
        choices.append([f"for x in {child}:", f"    v = {other}(x, v)"])
        choices.append([f"v = sum([{other}(x, n) for x in {child}]) % 3"])
    if kind == "e":
        choices.append([f"return {call}"])
        choices.append([f"v = int({child} == c0)"])
        inner = random.choice(["ast.Wrap(x)", "ast.Two(_, x)", "ast.Post(ast.Wrap(x), _)"])
        choices.append([f"match {child}:", f"    case {inner}:", f"        v = {other}(x, v)"])
    if name == "f":
        choices.append([random.choice(["v = g(node, v)", "g(node, n)"])])
    if depth < 2:
        one, two = ([f"    {x}" for x in statement(random, name, kinds, depth + 1)] for _ in "12")
        choices += [["try:", *one, f"{random.choice(HANDLERS)}:", *two]] * 2
        choices += [["try:", *one, "finally:", *two], ["if v:", *one, "else:", *two]]
    return random.choice(choices)


def source(random, shapes):
    lines = ["def helper(act):", "    return act()"]
    for name in "fg":
        lines += ["@rule", f"def {name}(node, n):", "    v = n", "    match node:"]
        for shape in shapes:
            kinds = SHAPES[shape][1]
            children = ", ".join(f"c{index}" for index in range(len(kinds)))
            lines.append(f"        case ast.{shape}({children}):")
            for _ in range(random.randint(1, 3)):
                lines += [f"            {line}" for line in statement(random, name, kinds)]
        lines.append("    return v")
    return "\n".join(lines)


def text(random, shapes, depth):
    def e():
        return text(random, shapes, depth - 1)

    name = random.choice("abc")
    return {
        "Atom": lambda: name,
        "Wrap": lambda: f"!{e()}",
        "Two": lambda: f"({e()}{e()})",
        "Bind": lambda: f"@{name}{e()}",
        "Maybe": lambda: f"<{random.choice(['', e()])};{e()}>",
        "Many": lambda: f"[{''.join(e() for _ in range(random.randrange(4)))}]",
        "Post": lambda: f"{e()}?{name}",
    }[random.choice(shapes) if depth else "Atom"]()


def plain_word(leaf, among="abc", excluding=()):
    assert isinstance(leaf, Leaf)
    require(leaf.text in among and leaf.text not in excluding)
    return leaf.text


def plain_through(chain, step, state):
    for element in chain:
        state = step(element, state)
    return state


@pytest.mark.filterwarnings("ignore:'return' in a 'finally' block")
@pytest.mark.parametrize("seed", range(40))
def test_the_pruner_accepts_what_the_undecorated_checker_accepts(seed):
    random = Random(seed)
    shapes = ["Atom", *random.sample(list(SHAPES)[1:], 4)]
    # Under `!` and `@` stands a `p`, so that a text with `?` has one parse.
    options = {shape: f"{symbols} -> {shape.lower()}" for shape, (symbols, _) in SHAPES.items()}
    post = options.pop("Post")
    grammar = Grammar(f"?e: p | {post}\n?p: {' | '.join(options.values())}\nNAME: /[abc]/", "e")
    code = source(random, shapes)
    shared = {"ast": grammar.ast, "Refused": Refused, "require": require}
    ruled = {**shared, "rule": rule, "word": word, "through": through, "each": each}
    plain = {**shared, "rule": lambda body: body, "word": plain_word, "through": plain_through}
    plain["each"] = lambda chain, step: [step(element) for element in chain]
    for name in "fg":
        ruled[f"{name}_given"] = lambda n, name=name: ruled[name].given(n)
        plain[f"{name}_given"] = lambda n, name=name: lambda node: plain[name](node, n)
    for namespace in (ruled, plain):
        exec(code, namespace)

    def value(namespace, tree):
        try:
            return namespace["f"](tree, 0)
        except Refused:
            return None

    constraint = Constraint(grammar, ruled["f"].given(0))
    for _ in range(25):
        tree = grammar.parse(written := text(random, shapes, random.randint(1, 3)))
        expected = value(plain, tree)
        assert value(ruled, tree) == expected, (written, code)
        assert constraint.accepts(written) == (expected is not None), (written, code)
        if expected is not None:
            assert all(constraint.realizable(written[:end]) for end in range(len(written)))
