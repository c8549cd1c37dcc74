from collections import Counter

from chopchop import Constraint, done, fold, pruner
from chopchop.seeing import profile, profiles
from examples.odds import Add, grammar


def test_time_goes_to_the_code_that_spent_it(monkeypatch):
    calls = Counter()
    # A clock that only the pruners move: a second for a run of one, and ten for the fold.
    monkeypatch.setattr(profiles, "thread_time", lambda: calls["walk"] + 10 * calls["size"])

    @fold
    def size(tree):
        calls["size"] += 1
        return 1 + sum(map(size, getattr(tree, "children", ())))

    @pruner
    def walk(node, flag):
        calls["walk"] += 1
        if isinstance(node, Add) and (left := done(node.children[0])):
            size(left)
        return node.map(lambda child: walk(child, not flag))

    constraint = Constraint(grammar, lambda space: walk(space, True))
    assert constraint.accepts("1 + 2 + 3")
    calls.clear()
    report = profile(constraint, ["1 + 2 + 3", "4 ?"])
    assert report.costs[:2] == (
        ("fold size", 10 * calls["size"], calls["size"], 0),
        ("pruner walk", calls["walk"], calls["walk"], 2),
    )
    assert report.bytes_read == len("1 + 2 + 3" + "4 ")
    assert str(report).splitlines()[1].startswith("fold size")
