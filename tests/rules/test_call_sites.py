import dis
import sys
from contextlib import suppress

import pytest

from chopchop import Constraint, Grammar
from chopchop.rules import Refused, call_sites, checkers, rule, word
from chopchop.rules.call_sites import FAILURE, NOTHING, VALUE, CallSites

OUTER = -1
"""The interest of the driver itself, which a call that is returned inherits."""
LONG = "\n".join(f"    n = n + {number}.5" for number in range(300))


def interests(body):
    found = []

    def probe(*arguments, **named):
        found.append(sites.interest("probe", sys._getframe(1), OUTER))
        return 1

    def drive():
        namespace["body"](type("Owner", (), {"probe": probe})(), 1)

    namespace = {"probe": probe, "suppress": suppress}
    helpers = "def returning(): return probe()\ndef dropping(): probe()\n"
    exec(f"{helpers}def body(owner, n):\n    {body}", namespace)
    sites = CallSites(drive.__code__)
    drive()
    return found


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("probe(); probe(n, named=n); probe(*[n]); owner.probe()", [NOTHING] * 4),
        ("(owner\n    .probe(\n    n))", [NOTHING]),
        ("probe() if n else probe(n)\n    n += 1", [NOTHING]),
        ("for _ in 'ab':\n        if n: probe()", [NOTHING] * 2),
        ("returning(); n = dropping()", [NOTHING] * 2),
        ("[dropping() for _ in 'a']", [NOTHING]),
        (f"n = 0\n{LONG}\n    probe() if n else ({'n, ' * 300})\n    n = 0", [NOTHING]),
        ("return probe()", [OUTER]),
        ("return returning() if n else 0", [OUTER]),
        ("return probe(probe())", [VALUE, OUTER]),
        ("n = probe(); probe() and n; n = returning(); (n := probe())", [VALUE] * 4),
        ("sum(map(probe, 'a')); [probe() for _ in 'a']; (lambda: probe())()", [VALUE] * 3),
        ("return probe(), n", [VALUE]),
        ("try: probe(); [dropping() for _ in 'a']\n    except KeyError: n = 0", [FAILURE] * 2),
        ("try: return probe()\n    finally: n = 0", [FAILURE]),
        ("try: probe()\n    except* KeyError: n = 0", [FAILURE]),
        ("with suppress(KeyError): probe()\n    probe()", [FAILURE, NOTHING]),
    ],
    ids=lambda value: str(value)[:30],
)  # fmt: skip
def test_the_interest_in_a_call_is_the_same_on_every_python(body, expected):
    assert interests(body) == expected


class WithoutHandlers(dis.Bytecode):
    """As on a Python that keeps its handlers somewhere else."""

    def __init__(self, code):
        super().__init__(code)
        self.exception_entries = []


class WithStrangeInstructions(dis.Bytecode):
    def __iter__(self):
        return (each._replace(opname="<255>") for each in super().__iter__())


@pytest.mark.parametrize("reader", [WithoutHandlers, WithStrangeInstructions, None])
def test_on_bytecode_that_is_misread_every_call_is_waited_for(reader, monkeypatch, request):
    monkeypatch.setattr(dis, "Bytecode", reader)
    for once_in_a_process in (call_sites._passes_the_trial, checkers._call_sites):
        once_in_a_process.cache_clear()
        request.addfinalizer(once_in_a_process.cache_clear)
    assert interests("probe()") == [FAILURE]

    @rule
    def either(node):
        try:
            word(node.children[0], among=["a"])
        except Refused:
            word(node.children[1], among=["b"])

    constraint = Constraint(Grammar("start: LETTER LETTER\nLETTER: /[ab]/"), either.given())
    assert [*filter(constraint.accepts, ["aa", "ab", "ba", "bb"])] == ["aa", "ab", "bb"]
