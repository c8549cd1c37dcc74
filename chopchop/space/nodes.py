"""Spaces: possibly infinite sets of syntax trees, as graphs of EMPTY, Union, Join and Leaf."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, ClassVar

from chopchop.automata.decimals import between
from chopchop.automata.numerals import Number
from chopchop.automata.texts import Texts
from chopchop.errors import PrunerError
from chopchop.space.demands import Demand
from chopchop.space.narrowings import AMONG, EXCLUDING, MATCHING, WITHIN, Narrowing

if TYPE_CHECKING:
    from chopchop.space.store import Store
    from chopchop.space.visit import Visit

Reason = str | Callable[[], str]
LeafReason = str | Callable[[str], str] | None


class Space:
    """A set of syntax trees."""

    __slots__ = ()

    def matching(self, regex: str, *, why: LeafReason = None) -> Space:
        """This leaf, narrowed to the texts that `regex` matches in full."""
        return self._narrowed(MATCHING, (regex, self._reason(why)))

    def among(
        self, words: Iterable[str], *, ignore_case: bool = False, why: LeafReason = None
    ) -> Space:
        """This leaf, narrowed to `words`."""
        return self._narrowed(AMONG, (_word_set(words), ignore_case, self._reason(why)))

    def excluding(
        self, words: Iterable[str], *, ignore_case: bool = False, why: LeafReason = None
    ) -> Space:
        """This leaf, without `words`."""
        return self._narrowed(EXCLUDING, (_word_set(words), ignore_case, self._reason(why)))

    def between(self, low: Number | None, high: Number | None, *, why: LeafReason = None) -> Space:
        """This leaf, narrowed to the decimal numerals from `low` to `high`. `None` is no bound."""
        return self.within(between(low, high), why=why)

    def within(self, texts: Texts, *, why: LeafReason = None) -> Space:
        """This leaf, narrowed to a set of your own."""
        return self._narrowed(WITHIN, (texts, self._reason(why)))

    @property
    def is_empty(self) -> bool:
        raise PrunerError("inside a pruner a space is opaque: narrow it, or ask `done`")

    def _reason(self, why: LeafReason) -> LeafReason:
        """Reasons would keep equal demands apart, so they are carried only for `explain`."""
        return None

    def _narrowed(self, narrowing: Narrowing, arguments: tuple[Any, ...]) -> Space:
        raise NotImplementedError

    def _done(self) -> Tree | None:
        return None


def _word_set(words: Iterable[str]) -> frozenset[str]:
    if isinstance(words, str):
        raise PrunerError(f"expected a collection of words, not the one string {words!r}")
    return frozenset(words)


class Empty(Space):
    """No tree at all, perhaps with the reason."""

    __slots__ = ("why",)

    def __init__(self, why: Reason | None = None) -> None:
        self.why = why

    @property
    def is_empty(self) -> bool:
        return True

    def map(self, narrow: Callable[[Any], Any]) -> Space:
        return self

    def _narrowed(self, narrowing: Narrowing, arguments: tuple[Any, ...]) -> Space:
        return self

    def __repr__(self) -> str:
        return f"refuse({self.why!r})" if self.why else "EMPTY"


EMPTY = Empty()


def refuse(why: Reason) -> Space:
    """`EMPTY`, with a reason for `explain`: a string, or a function that returns one."""
    return Empty(why)


class Union(Space):
    """The trees of any of the alternatives."""

    __slots__ = ("_alternatives",)

    def __init__(self, *alternatives: Space) -> None:
        self._alternatives = alternatives

    @property
    def alternatives(self) -> tuple[Space, ...]:
        return self._alternatives

    @property
    def is_empty(self) -> bool:
        return all(space.is_empty for space in self.alternatives)

    def _reason(self, why: LeafReason) -> LeafReason:
        return next(filter(None, (space._reason(why) for space in self._alternatives)), None)

    def _narrowed(self, narrowing: Narrowing, arguments: tuple[Any, ...]) -> Space:
        narrowed: Space = union(*[s._narrowed(narrowing, arguments) for s in self._alternatives])
        return narrowed

    def _done(self) -> Tree | None:
        return next(filter(None, [space._done() for space in self._alternatives]), None)

    def __repr__(self) -> str:
        return f"union({', '.join(map(repr, self._alternatives))})"


def union(*spaces: Any) -> Any:
    """The trees that are in any of `spaces`."""
    kept = [space for space in spaces if space is not EMPTY]
    if len(kept) < 2 or (kept[0] is None and not any(kept)):
        return kept[0] if kept else EMPTY
    return Union(*kept)


def hint(preferred: Any, space: Any) -> Any:
    """The trees of `space`. The search for a witness tries `preferred`, a part of it, first."""
    return union(preferred, space)


def done(space: Any) -> Any:
    """The finished tree, if `space` is written to its end and survives what was applied to it."""
    return None if space is None else space._done()


class Node(Space):
    """What a pruner is written for: one `Join` or one `Leaf`.

    A finished tree has the `_store` that holds it once, under its `_serial`, and a demand that it
    is known to have `_passed`. One that stands for a running pruner's subject has that `_visit`.
    """

    __slots__ = ("_passed", "_serial", "_store", "_visit")
    _passed: Demand
    _serial: int
    _store: Store | None
    _visit: Visit | None

    @property
    def is_empty(self) -> bool:
        return False if self._store else super().is_empty

    def map(self, narrow: Callable[[Any], Any]) -> Space:
        return self

    def _narrowed(self, narrowing: Narrowing, arguments: tuple[Any, ...]) -> Space:
        if store := self._store:
            return self if store.survives(self, store.call(narrowing, arguments)) else EMPTY
        if visit := self._subject_of():
            space: Space = visit.hand_over(self, narrowing, arguments)
        else:
            space = narrowing.body(self, *arguments)
        return space

    def _done(self) -> Tree | None:
        if self._store:
            return self
        visit = self._subject_of()
        return visit.done_with(self) if visit else None

    def _subject_of(self) -> Visit | None:
        return self._visit


Tree = Node


class Leaf(Node):
    """A regular set of texts of one terminal. Once it is finished it has `.text`."""

    __slots__ = ("_demand", "_text", "terminal")
    __match_args__ = ("terminal",)
    _demand: Demand

    def __init__(self, terminal: str, text: str | None = None) -> None:
        self.terminal = terminal
        self._text = text
        self._store = self._visit = None

    @property
    def text(self) -> str:
        if self._text is not None:
            return self._text
        assert self._visit is not None
        if not isinstance(finished := self._visit.whole_tree(), Leaf):
            raise self._visit.mistake("read `.text` of an unfinished leaf. Ask `done` first")
        return finished.text

    def _reason(self, why: LeafReason) -> LeafReason:
        return why if self._visit and self._visit.store.explaining else None

    def __repr__(self) -> str:
        return self.terminal if self._text is None else repr(self._text)


class Join(Node):
    """A constructor over child spaces. Each rule or alias of a grammar is a subclass."""

    __slots__ = ("children",)
    __match_args__: ClassVar[Any] = ()

    def __init__(self, *children: Any) -> None:
        self.children = children
        self._store = self._visit = None

    def __init_subclass__(cls, arity: int = 0) -> None:
        cls.__match_args__ = tuple(f"_{index}" for index in range(arity))  # type: ignore[misc]
        for index, name in enumerate(cls.__match_args__):
            setattr(cls, name, _child_property(index))

    @property
    def is_empty(self) -> bool:
        return not self._store and any(c is not None and c.is_empty for c in self.children)

    def map(self, narrow: Callable[[Any], Any]) -> Space:
        """The same constructor, with `narrow` applied to each child that is present."""
        return type(self)(*[None if child is None else narrow(child) for child in self.children])

    def _subject_of(self) -> Visit | None:
        spaces = [self, *self.children]
        for space in spaces:
            if type(space) is Union:
                spaces += space.alternatives
            elif visit := getattr(space, "_visit", None):
                return visit  # type: ignore[no-any-return]
        return None

    def __repr__(self) -> str:
        pieces = []
        todo: list[Any] = [self]
        while todo:
            part = todo.pop()
            if issubclass(type(part), Join):
                pieces.append(f"{type(part).__name__}(")
                todo += [")", *[x for c in part.children[::-1] for x in (c, ", ")][:-1]]
            else:
                pieces.append(part if type(part) is str else repr(part))
        return "".join(pieces)


def _child_property(index: int) -> property:
    def child(node: Join) -> Any:
        try:
            return node.children[index]
        except IndexError:
            raise AttributeError(f"{node!r} has no child {index}") from None

    return property(child)


class Cons(Join, arity=2):
    """One element of a repetition, and the rest. A finished chain iterates over its elements."""

    __slots__ = ()
    if TYPE_CHECKING:
        __match_args__ = ("_0", "_1")
        _0: Any
        _1: Any

    def __iter__(self) -> Iterator[Any]:
        chain: Any = self
        while isinstance(chain, Cons):
            head, chain = chain.children
            yield head


class Nil(Join):
    """The end of a repetition."""

    __slots__ = ()

    def __iter__(self) -> Iterator[Any]:
        return iter(())


class Group(Join, arity=16):
    """An element of a repetition that keeps other than one child."""

    __slots__ = ()
    if TYPE_CHECKING:
        __match_args__ = ("_0", "_1", "_2", "_3")
        _0: Any
        _1: Any
        _2: Any
        _3: Any


class Root(Join, arity=1):
    """The node above a grammar's start rule, on which a constraint's own functions are run."""

    __slots__ = ()
