"""Lark with its own indenter is the oracle."""

import pickle
import random
from functools import cache
from itertools import product

import pytest
from lark import Lark, LarkError
from lark.indenter import Indenter, PythonIndenter

from chopchop import ChopChopError, Constraint, Grammar, Leaf, ParseError, Vocabulary, done, pruner
from chopchop.testing.sampling import TextSampler

BLOCKS = r"""
    start: _NEWLINE? stmt+
    ?stmt: value _NEWLINE | "if" value ":" _NEWLINE _INDENT stmt+ _DEDENT -> block
    ?value: NAME | "(" value* ")" -> group
    NAME: /[a-z]+/
    COMMENT: /#[^\n]*/
    _NEWLINE: (/\r?\n[\t ]*/ | COMMENT)+
    %ignore " "
    %ignore COMMENT
    %declare _INDENT _DEDENT
"""
TEXT = "if a:\n  # c\n  if (b\n c):\n\n\td\n  e # f\ng\n"
PYTHON = '''\
@wraps(f)
def f(a, b=1, *c) -> int:
    """Text."""
    # A comment.
    if a is not None and -b ** 2 < 3:

        x = [1,  # One.
  2.5e3]
\treturn _ if a else {k: v for k, v in c}
    for i in b: pass
class A(B):
    def g(self): from ...m import (a,
        b)
    match x:
        case [_, 1]: y += f(a.b[1:], c=\\
            'd')
'''


class TreeIndenter(Indenter):
    NL_type, INDENT_type, DEDENT_type = "_NL", "INDENT", "_DEDENT"
    OPEN_PAREN_types = CLOSE_PAREN_types = ()
    tab_len = 2


def larks_tree(oracle, text):
    try:
        return oracle.parse(text)
    except (LarkError, AssertionError, IndexError):  # The indenter raises the last two.
        return None


def mutants(text, count):
    rng = random.Random(0)
    for _ in range(count):
        mutant = text
        for _ in range(rng.choice([1, 1, 2])):
            cut, new = rng.randrange(len(mutant)), rng.choice(["", "", *" \n\t#()", "\n  ", "\r\n"])
            mutant = mutant[:cut] + new + mutant[cut + rng.randrange(3) :]
        yield mutant


@cache
def blocks(lexer="contextual"):
    parser = "lalr" if lexer == "contextual" else "earley"
    oracle = Lark(BLOCKS, parser=parser, lexer=lexer, postlex=PythonIndenter())
    return Grammar(BLOCKS, lexer=lexer, postlex=PythonIndenter()), oracle


def check_against(oracle, grammar, texts):
    constraint, accepted = Constraint(grammar), 0
    for text in texts:
        tree = larks_tree(oracle, text)
        assert constraint.accepts(text) == (tree is not None), text
        if tree is not None:
            accepted += 1
            assert grammar.to_lark(grammar.parse(text)) == tree, text
    return accepted


@pytest.mark.parametrize("lexer", ["contextual", "basic"])
def test_mutated_blocks_are_read_as_lark_reads_them(lexer):
    grammar, oracle = blocks(lexer)
    texts = [TEXT, "ifa:\n b\n", "(if)\n", "if if:\n a\n", "a # c", *mutants(TEXT, 250)]
    assert 40 < check_against(oracle, grammar, texts) < 200
    for text in texts[:60]:
        if larks_tree(oracle, text) is None:
            with pytest.raises(ParseError):
                grammar.parse(text)


def test_larks_python_grammar(data):
    path, options = data / "grammars/lark/python.lark", {"start": "file_input"}
    oracle = Lark.open(path, parser="lalr", postlex=PythonIndenter(), **options)
    grammar = Grammar.open(path, postlex=PythonIndenter(), **options)
    assert larks_tree(oracle, PYTHON) is not None
    assert 8 < check_against(oracle, grammar, [PYTHON, *mutants(PYTHON, 50)]) < 40
    constraint = Constraint(grammar)
    for cut in range(0, len(PYTHON), 5):
        assert larks_tree(oracle, constraint.complete(PYTHON[:cut])) is not None, PYTHON[:cut]
    assert constraint.complete("match x:\n case") == "match x:\n case a:0\n"


def test_a_line_break_that_cannot_start_again_and_an_indent_that_is_kept():
    source = r"""
        start: tree
        tree: /a/ _NL [INDENT tree+ _DEDENT]
        _NL: /\n[ \t]*/
        %declare INDENT _DEDENT
    """
    grammar = Grammar(source, postlex=TreeIndenter())
    oracle = Lark(source, parser="lalr", postlex=TreeIndenter())
    lines = ["a\n", " a\n", "  a\n", "\ta\n", " "]
    texts = ["a\n" + "".join(each) for n in range(4) for each in product(lines, repeat=n)]
    assert check_against(oracle, grammar, texts) > 20
    constraint = Constraint(grammar)
    for prefix in ["", "a\n ", "a\n  a\n ", "a\n a\n  a\n     "]:
        assert larks_tree(oracle, constraint.complete(prefix)) is not None, prefix


PIECES = ["a", "if", "if ", " ", ":", "\n", "(", ")", "#", "\t", ":\n", ":\n  ", "\n  a", "\n\n"]
PIECES += ["  ", " a\n", "a\n ", ")\n", "(\n", "\n)", "\na", " if", "a\n  a\na", "\n\t("]
VOCABULARY = Vocabulary([*map(str.encode, PIECES), None], end_tokens=[len(PIECES)])


def test_masks_agree_with_checks_and_with_the_definition():
    constraint = Constraint(blocks()[0])
    for cut in range(len(TEXT) + 1):
        matcher = constraint.matcher(VOCABULARY, prefix=(prefix := TEXT[:cut]))
        wanted = [constraint.realizable(prefix + piece) for piece in PIECES]
        assert matcher.mask().tolist() == [*wanted, constraint.accepts(prefix)], prefix
        for piece, allowed in list(zip(PIECES, wanted, strict=True))[cut % 6 :: 6]:
            assert constraint.space(prefix + piece).is_empty != allowed, prefix + piece
            assert not allowed or constraint.complete(prefix + piece), prefix + piece


def test_random_walks_end_within_their_budget():
    (grammar, oracle), rng = blocks(), random.Random(0)
    constraint = Constraint(grammar)
    for _ in range(12):
        matcher = constraint.matcher(VOCABULARY, max_tokens=9, prefix="if a:\n  if b")
        for _ in range(9):
            if allowed := matcher.mask()[:-1].nonzero()[0].tolist():
                matcher.advance(rng.choice(allowed))
        assert larks_tree(oracle, matcher.text.decode()) is not None, matcher.text


def test_a_pruner_sees_larks_shape():
    grammar = blocks()[0]

    @pruner
    def not_inside(node, banned):
        """The name after `if` may not be used in its block."""
        match node:
            case Leaf():
                return node.excluding(banned, why="it is the block's own name")
            case grammar.ast.Block(name, body) if isinstance(tested := done(name), Leaf):
                return grammar.ast.Block(name, not_inside(body, banned | {tested.text}))
            case grammar.ast.Block():
                return node
        return node.map(lambda child: not_inside(child, banned))

    constraint = Constraint(grammar, lambda space: not_inside(space, frozenset()))
    assert constraint.accepts("if a:\n  if b:\n    c\n  b\na\n")
    assert constraint.explain("if a:\n  if b:\n    c\n  a\n").reason == "it is the block's own name"
    assert constraint.complete("if a:") == "if a:\n b\n"


def test_the_audit_samples_nested_blocks():
    sampler, rng = TextSampler(blocks()[0]), random.Random(0)
    assert any("\n    " in (sampler.text(rng, 30) or "") for _ in range(20))


def test_a_block_from_a_pruner_is_written_with_its_indentation():
    grammar = blocks()[0]
    tree = pickle.loads(pickle.dumps(grammar.parse(TEXT)))  # Like a pruner's, it has no text.
    assert grammar.source(tree) == "if a :\n if ( b c ) :\n  d\n e\ng\n"


def test_a_wrong_indentation_is_explained():
    constraint = Constraint(pickle.loads(pickle.dumps(blocks()[0])))
    for text, reason in [("if a:\n    b\n  c\n", "no open block"), ("a\nb\n  c\n", "indented")]:
        explanation = constraint.explain(text)
        assert (explanation.line, explanation.column) == (3, 3) and reason in explanation.reason


def test_a_grammar_that_is_not_lalr_gets_the_basic_lexer_unless_another_is_asked_for():
    source = 'start: (a | b) _NEWLINE\na: "x"\nb: "x"\n_NEWLINE: /\\n */'
    assert Constraint(Grammar(source, postlex=PythonIndenter())).accepts("x\n")
    with pytest.raises(ChopChopError, match="Reduce/Reduce"):
        Grammar(source, lexer="contextual", postlex=PythonIndenter())


def test_the_contextual_lexer_needs_no_indenter():
    source = 'start: "let" A "=" B\nA: /[a-z]+/\nB: /[a-z]+/\n%ignore " "'
    constraint = Constraint(Grammar(source, lexer="contextual"))
    assert constraint.accepts("let let = b") and constraint.complete("let") == "let a=a"


class Inventive(PythonIndenter):
    def handle_NL(self, token):
        yield token


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "postlex="),
        ({"postlex": PythonIndenter}, "an instance"),
        ({"postlex": Inventive()}, "handle_NL"),
        ({"postlex": TreeIndenter()}, "_NL, which is no terminal"),
        ({"postlex": PythonIndenter(), "lexer": "dynamic"}, "contextual"),
    ],
)
def test_a_wrong_indenter_is_named(options, cause):
    with pytest.raises(ChopChopError, match=cause):
        Grammar(BLOCKS, **options)
