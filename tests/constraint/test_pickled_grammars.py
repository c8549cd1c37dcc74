import copy
import pickle
import subprocess
import sys

import pytest

from chopchop import ChopChopError, Constraint, Grammar
from chopchop.formats import with_words

SOURCE = '?start: INT | start "+" [INT] -> add | "[" start* "]" -> list\n%import common.INT'
WORKER = f"""
import pickle, sys
add, tree, grammar, ready = pickle.load(sys.stdin.buffer)
from chopchop import Constraint, Grammar
fresh = Grammar({SOURCE!r})
assert grammar is fresh and add is fresh.ast.Add
assert isinstance(tree, add) and repr(tree) == repr(fresh.parse("[1]+2+"))
assert [c.accepts("ab") and not c.accepts("ba") for c in ready] == [True] * 5
assert (ready[0] & Constraint.from_choices(["ab", "b"])).complete() == "ab"
"""


def test_a_grammar_its_constructors_and_trees_work_in_a_new_process():
    grammar = Grammar(SOURCE)
    ready = [
        Constraint.from_regex("a+b(?<!bb)"),
        Constraint.from_choices(["ab", "c"]),
        Constraint.from_gbnf('root ::= "a" root "b" | "ab"'),
        with_words(include=["ab"]),
        with_words(exclude=["ba"]),
    ]
    assert all(constraint.accepts("ab") for constraint in ready)
    data = pickle.dumps((grammar.ast.Add, grammar.parse("[1]+2+"), grammar, ready))
    worker = subprocess.run([sys.executable, "-c", WORKER], input=data, capture_output=True)
    assert worker.returncode == 0, worker.stderr.decode()


@pytest.mark.parametrize("protocol", [2, pickle.HIGHEST_PROTOCOL])
def test_one_source_is_one_grammar(protocol):
    grammar = Grammar(SOURCE)
    assert pickle.loads(pickle.dumps(grammar, protocol)) is grammar is copy.deepcopy(grammar)
    assert pickle.loads(pickle.dumps(grammar.ast.Add, protocol)) is grammar.ast.Add
    assert pickle.loads(pickle.dumps(grammar.ast, protocol)).Add is grammar.ast.Add
    assert Grammar(SOURCE) is grammar and Grammar(SOURCE, lexer="basic") is not grammar


def test_a_deep_tree_is_pickled_and_keeps_its_equal_parts_one():
    tree = Grammar(SOURCE).parse("1" + "+1" * 1500)
    again = pickle.loads(pickle.dumps(tree))
    assert repr(again) == repr(tree) and again.children[1] is again.children[0].children[1]
    with pytest.raises(ChopChopError, match="finished"):
        pickle.dumps(type(tree)(None, None))
