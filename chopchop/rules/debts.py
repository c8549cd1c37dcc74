"""Debts: facts that a text relies on before it has shown them, such as a name used too early."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from rpds import HashTrieMap, HashTrieSet

from chopchop.errors import PrunerError
from chopchop.rules.checkers import narrow, prefer, rule
from chopchop.rules.lists import through
from chopchop.rules.refusals import Refused
from chopchop.space.nodes import Cons, Nil
from chopchop.space.pruner import pruner


class Debts:
    """The facts that are owed, oldest first, and those that are paid. It is immutable and hashable.

    For example:

        debts = Debts().owe("end", where="main")
        list(debts)          # ["end"]
        debts.settle()       # raises Refused: 'end' is never declared (needed in main)
        debts.pay("end")     # owes nothing, and never will owe "end" again
    """

    __slots__ = ("_hash", "_oldest", "_order", "_owed", "_paid")

    def __init__(self) -> None:
        self._owed: HashTrieMap[Any, Any] = HashTrieMap()
        """Where each debt arose."""
        self._order: HashTrieMap[int, Any] = HashTrieMap()
        self._oldest = 0
        """Every fact that was ever owed, by number, and the number of the first that still is."""
        self._paid: HashTrieSet[Any] = HashTrieSet()
        self._hash = 0

    def owe(self, *facts: Hashable, where: Hashable = None) -> Debts:
        """These debts, and `facts` too unless they are paid. A fact keeps its first `where`."""
        debts = self._copy()
        for fact in facts:
            change = _hashed((fact, where))
            if fact not in debts._paid and fact not in debts._owed:
                debts._owed = debts._owed.insert(fact, where)
                debts._order = debts._order.insert(len(debts._order), fact)
                debts._hash ^= change
        return debts

    def pay(self, *facts: Hashable) -> Debts:
        """These debts without `facts`, which cannot be owed later either."""
        debts = self._copy()
        for fact in facts:
            change = _hashed((fact,))
            if fact in debts._owed:
                debts._hash ^= hash((fact, debts._owed[fact]))
                debts._owed = debts._owed.remove(fact)
            if fact not in debts._paid:
                debts._paid = debts._paid.insert(fact)
                debts._hash ^= change
        while debts._oldest < len(debts._order) and debts._order[debts._oldest] in debts._paid:
            debts._oldest += 1
        return debts

    @property
    def first(self) -> Any:
        """The oldest fact that is owed, or `None`."""
        return self._order.get(self._oldest)

    def where(self, fact: Hashable) -> Any:
        """Where the debt of `fact` arose."""
        return self._owed.get(fact)

    def settle(self, why: Callable[[Any], str] | None = None) -> None:
        """In a rule: refuse if anything is owed. `why` turns the oldest fact into the reason."""
        if self:
            fact, where = self.first, self.where(self.first)

            def reason() -> str:
                place = "" if where is None else f" (needed in {where!s:.80})"
                return why(fact) if why else f"{fact!r} is never declared{place}"

            raise Refused(reason, where)

    def _copy(self) -> Debts:
        copy = Debts.__new__(Debts)
        copy._owed, copy._order, copy._paid = self._owed, self._order, self._paid
        copy._oldest, copy._hash = self._oldest, self._hash
        return copy

    def __iter__(self) -> Iterator[Any]:
        facts = (self._order[number] for number in range(self._oldest, len(self._order)))
        return (fact for fact in facts if fact in self._owed)

    def __contains__(self, fact: object) -> bool:
        return fact in self._owed

    def __len__(self) -> int:
        return len(self._owed)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return self is other or (
            type(other) is Debts
            and (self._hash, self._paid, self._owed) == (other._hash, other._paid, other._owed)
            and list(self) == list(other)
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, (list(self._paid), [(fact, self._owed[fact]) for fact in self])

    def __repr__(self) -> str:
        return f"<debts: {', '.join(map(repr, self)) or 'none'}>"


def _restored(paid: list[Any], owed: list[tuple[Any, Any]]) -> Debts:
    debts = Debts().pay(*paid)
    for fact, where in owed:
        debts = debts.owe(fact, where=where)
    return debts


def _hashed(entry: tuple[Any, ...]) -> int:
    try:
        return hash(entry)
    except TypeError:
        raise PrunerError(f"a debt and its place must be hashable, unlike {entry!r}.") from None


def guess(
    *,
    assumes: Callable[[Any], Iterable[Hashable]],
    proves: Callable[[Any], Iterable[Hashable]],
    proof: Callable[[Any, Any], Any] | None = None,
    why: Callable[[Any], str] | None = None,
) -> Callable[[Any], Any]:
    """A pruner for a list whose elements may assume facts that other elements prove, even later.

    `assumes` and `proves` give the facts of a finished element. The list cannot end while one is
    owed. `proof(space, fact)` is a pruner for the elements that prove a fact, by which witnesses
    are found. It applies to each outermost list of the space that it is given.
    """
    return _Guess(assumes, proves, proof, why)


@dataclass(frozen=True, slots=True, eq=False)
class _Guess:
    """The arguments of `guess`, as a function from space to space that can be pickled."""

    assumes: Callable[[Any], Iterable[Hashable]]
    proves: Callable[[Any], Iterable[Hashable]]
    proof: Callable[[Any, Any], Any] | None
    why: Callable[[Any], str] | None
    __name__ = "guess"

    def __call__(self, space: Any) -> Any:
        return _outermost_lists(space, self)

    def settle(self, debts: Debts) -> None:
        debts.settle(self.why)


@pruner
def _outermost_lists(node: Any, guess: _Guess) -> Any:
    if isinstance(node, Cons | Nil):
        return through.given(_guessed.given(guess), Debts(), guess.settle)(node)
    return node.map(guess)


@rule
def _guessed(element: Any, guess: _Guess, debts: Debts) -> Debts:
    if debts and (proof := guess.proof):
        prefer(element, lambda space: proof(space, debts.first))
    tree = narrow(element)
    return debts.pay(*guess.proves(tree)).owe(*sorted(guess.assumes(tree), key=repr), where=tree)
