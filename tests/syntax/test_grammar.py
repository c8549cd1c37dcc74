import json
import random

import pytest
from lark import Lark, Token, Tree

from chopchop import ChopChopError, Cons, Constraint, Grammar, Group, Leaf, Nil, ParseError
from chopchop.syntax.shaping import camel_case
from tests.syntax.test_lexer import lark_accepts

REAL = [
    *(f"lark/{name}" for name in ("csv", "json", "lark", "template_lark")),
    *(f"outlines/{name}" for name in ("arithmetic", "json")),
    *(f"syncode/{name}" for name in ("c", "calc", "go", "java", "json", "prover9", "sql")),
]
LETTERS = 'A: "a"\nB: "b"\n'


def sampled(constraint, rng):
    """A walk through the realizable prefixes, a word at a time, and its witness."""
    words = [t.literal for t in constraint.grammar.tables.terminals if t.literal]
    words += [*"ab1 \n.\"'_/", "x1", "Foo", " "] * 3
    text = ""
    for word in rng.choices(words, k=150):
        if len(text) < 40 and constraint.realizable(text + word):
            text += word
    # Where line ends count, a comment can leave a dead end.
    return next(filter(None, (constraint.complete(text[:cut]) for cut in (60, 20, 5, 1))), None)


def mutated(text, rng):
    cut, other = rng.randrange(len(text) + 1), rng.randrange(len(text) + 1)
    return text[:cut] + text[other : other + rng.randrange(3)] + text[cut + rng.randrange(3) :]


@pytest.mark.parametrize("lexer", ["dynamic", "basic"])
@pytest.mark.parametrize("name", REAL)
def test_real_grammars_agree_with_lark(data, name, lexer):
    path, rng = data / "grammars" / f"{name}.lark", random.Random(name)
    oracle, constraint = Lark.open(path, lexer=lexer), Constraint(Grammar.open(path, lexer=lexer))
    texts = [text for _ in range(6) if (text := sampled(constraint, rng)) is not None]
    assert len(texts) >= 3
    for text in texts:
        assert lark_accepts(oracle, text), text
        for mutant in (mutated(text, rng) for _ in range(5)):
            assert constraint.accepts(mutant) == lark_accepts(oracle, mutant), mutant


def test_the_lark_cases(data):
    rows = [json.loads(line) for line in (data / "cases/cases.jsonl").read_text().splitlines()]
    cases = [row for row in rows if row["format"] == "lark"]
    assert len(cases) == 11
    for case in cases:
        constraint = Constraint(Grammar(case["source"]))
        for text in map(str.encode, case["accept"]):
            assert constraint.accepts(text), text
            assert all(constraint.realizable(text[:cut]) for cut in range(len(text))), text
        assert not any(map(constraint.accepts, case["reject"])), case["id"]
        assert not any(map(constraint.realizable, case["dead_prefixes"])), case["id"]


def as_ours(tree):
    if isinstance(tree, Tree):
        return f"{camel_case(tree.data)}({', '.join(map(as_ours, tree.children))})"
    return repr(str(tree)) if isinstance(tree, Token) else "None"


@pytest.mark.parametrize(
    ("rules", "texts"),
    [
        ('start: "(" A ["," B A] B? ")"', ["(a)", "(a,ba)", "(ab)"]),
        ('?start: x | x "+" x -> add\n?x: A | "(" start ")" | B B', ["a", "(a)+bb", "((bb))"]),
        ('start: _pair _pair\n_pair: A B | "-" | _one\n_one: B', ["ab-", "bab", "--"]),
        ('!start: "x" _T [A | B B] /y/\n_T: "t"', ["xty", "xtay", "xtbby"]),
        ('start: two{A} two{"-"} two{x}\ntwo{t}: t t\nx: B', ["aa--bb"]),
        ('start: [_x] [x] ("+" | "-") (A | x)\n_x: A A\nx: B', ["+a", "aab-b"]),
        ('?start: A [B] | "x" -> nothing', ["a", "ab", "x"]),
    ],
)
def test_trees_without_repetition_are_larks(rules, texts):
    grammar, oracle = Grammar(f"{rules}\n{LETTERS}"), Lark(f"{rules}\n{LETTERS}")
    for text in texts:
        assert repr(grammar.parse(text)) == as_ours(oracle.parse(text))


@pytest.mark.parametrize(
    ("rules", "text", "tree"),
    [
        ("start: A* B", "b", "Start(Nil(), 'b')"),
        ("start: A+", "aa", "Start(Cons('a', Cons('a', Nil())))"),
        ("start: A~1..2", "aa", "Start(Cons('a', Cons('a', Nil())))"),
        ("?start: A+", "a", "'a'"),
        ("?start: A*", "", "Start(Nil())"),
        ('?start: A ("+" A)*', "a", "'a'"),
        ('?start: A ("+" A)*', "a+a", "Start(Cons('a', Cons('a', Nil())))"),
        ("?start: A (B A)*", "a", "'a'"),
        ("?start: A (B A)*", "aba", "Start('a', Cons(Group('b', 'a'), Nil()))"),
        ('?start: row\n?row: "[" [A ("," A)*] "]"', "[]", "Row(Nil())"),
        ('?start: row\n?row: "[" [A ("," A)*] "]"', "[a]", "'a'"),
        ('start: A ("," A)*', "a,a", "Start(Cons('a', Cons('a', Nil())))"),
        ('start: "[" [A ("," A)*] "]"', "[]", "Start(Nil())"),
        ('start: "[" (A ("," A)*)? "]"', "[]", "Start(Nil())"),
        ('start: "[" [_s{A}] "]"\n_s{x}: x ("," x)*', "[]", "Start(Nil())"),
        ('start: A ":" B ("," A ":" B)*', "a:b", "Start(Cons(Group('a', 'b'), Nil()))"),
        ("start: A (B A)*", "aba", "Start('a', Cons(Group('b', 'a'), Nil()))"),
        ('start: (A | "-")*', "a-", "Start(Cons('a', Cons(Group(), Nil())))"),
        ("start: _list\n_list: A _list | B", "ab", "Start(List('a', List('b')))"),
    ],
)
def test_repetition_is_one_chain(rules, text, tree):
    assert repr(Grammar(f"{rules}\n{LETTERS}").parse(text)) == tree


def test_a_finished_tree_matches_patterns_and_iterates():
    grammar = Grammar(f"start: (A B)*\n{LETTERS}")
    match grammar.parse("abab"):
        case grammar.ast.Start(Cons(Group(Leaf("A") as first, _), Cons(_, Nil())) as chain):
            assert first.text == "a" and len(list(chain)) == 2
        case other:
            pytest.fail(repr(other))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_files_are_read_however_they_were_saved(tmp_path, encoding, newline):
    files = {"main": 'start: word+\n    | "é"\n%import .words.word\n', "words": 'word: "a"\n'}
    for name, text in files.items():
        (tmp_path / f"{name}.lark").write_text(text, encoding=encoding, newline=newline)
    constraint = Constraint(Grammar.open(tmp_path / "main.lark"))
    assert constraint.accepts("aa") and constraint.accepts("é")
    assert Constraint(Grammar('\ufeffstart: "a"\r\n | "b"\r\n')).accepts("b")


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (r"start: /(a)\1/", "backreference"),
        ("start: X\n%declare X", "post-lexer"),
        ("start: other", "other"),
        ('other: "a"', "no rule `start`"),
        ('start: "a" (', "line 1"),
        ("start: /a*/", "empty text"),
        ('start: start "a"', "derives no text"),
        ("start: X\n%import missing.X", "missing.lark"),
        ("start: /[a/", "regular expression|regexp"),
    ],
)
def test_a_bad_grammar_is_refused_with_its_cause(source, cause):
    with pytest.raises(ChopChopError, match=cause):
        Grammar(source)


def test_a_misspelt_constructor_gets_a_suggestion():
    with pytest.raises(ChopChopError, match="IfStatement"):
        Grammar('start: "a" -> if_statement').ast.IfStatment  # noqa: B018


def test_a_text_that_does_not_parse_has_a_position():
    with pytest.raises(ParseError) as caught:
        Grammar('start: ("é" "\\n")+').parse("é\né\néé")
    assert (caught.value.offset, caught.value.line, caught.value.column) == (5, 3, 2)
