"""Spaces: possibly infinite sets of syntax trees, as graphs of EMPTY, Union, Join and Leaf."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, cast

from chopchop.automata.decimals import between
from chopchop.automata.numerals import Number
from chopchop.automata.texts import Texts
from chopchop.errors import PrunerError
from chopchop.printing import call_pieces, printed
from chopchop.space.demands import Demand, Demands
from chopchop.space.memo import Memo
from chopchop.space.narrowings import AMONG, EXCLUDING, MATCHING, WITHIN, Narrowing

Reason = str | Callable[[], str]
LeafReason = str | Callable[[str], str] | None


class TreeStore(Protocol):
    """What a finished tree needs of the `Store` that holds it."""

    demands: Demands
    memo: Memo
    explaining: bool
    hinting: bool

    def survives(self, tree: Tree, demand: Demand) -> bool: ...
    def meets(self, tree: Tree, alternative: tuple[Demand, ...]) -> bool: ...


class RunningPruner(Protocol):
    """What a node and its children need of the `Visit` in which a pruner's body sees them."""

    store: TreeStore
    is_avoided: bool

    @property
    def is_running(self) -> bool: ...
    def apply(self, node: Node, narrowing: Narrowing, arguments: tuple[Any, ...]) -> Any: ...
    def defer(self, child: Any, narrowing: Narrowing, arguments: tuple[Any, ...]) -> Space: ...
    def blame(self, pruner: Narrowing) -> Narrowing: ...
    def child_tree(self, index: int) -> Tree | None: ...
    def whole_tree(self) -> Tree | None: ...
    def done_child(self, index: int, demand: Demand) -> Tree | None: ...
    def done_node(self, node: Node) -> Tree | None: ...
    def mistake(self, what: str) -> PrunerError: ...


class Space:
    """A set of syntax trees, which may be infinite.

    The space of the prefix `1 +` holds `Add(Lit('1'), x)` for every expression `x`. It is a graph
    of `EMPTY`, `Union`, `Join` and `Leaf`, with a cycle wherever the grammar recurses. A pruner
    narrows a space, and a prefix is realizable while its narrowed space is not empty.
    """

    __slots__ = ()

    def matching(self, regex: str, *, why: LeafReason = None) -> Space:
        """This leaf, narrowed to the texts that `regex` matches in full."""
        return self.narrowed_by(MATCHING, (regex, self.kept_reason(why)))

    def among(
        self, words: Iterable[str], *, ignore_case: bool = False, why: LeafReason = None
    ) -> Space:
        """This leaf, narrowed to `words`."""
        return self.narrowed_by(AMONG, (_word_set(words), ignore_case, self.kept_reason(why)))

    def excluding(
        self, words: Iterable[str], *, ignore_case: bool = False, why: LeafReason = None
    ) -> Space:
        """This leaf, without `words`."""
        return self.narrowed_by(EXCLUDING, (_word_set(words), ignore_case, self.kept_reason(why)))

    def between(self, low: Number | None, high: Number | None, *, why: LeafReason = None) -> Space:
        """This leaf, narrowed to the decimal numerals from `low` to `high`. `None` is no bound."""
        return self.within(between(low, high), why=why)

    def within(self, texts: Texts, *, why: LeafReason = None) -> Space:
        """This leaf, narrowed to a set of your own."""
        return self.narrowed_by(WITHIN, (texts, self.kept_reason(why)))

    @property
    def is_empty(self) -> bool:
        raise PrunerError("inside a pruner a space is opaque: narrow it, or ask `done`")

    # Each kind of space defines the rest for the framework. Authors of pruners need none.

    def kept_reason(self, why: LeafReason) -> LeafReason:
        """`why`, if it is wanted. Reasons keep equal demands apart, so only `explain` has them."""
        return None

    def narrowed_by(self, narrowing: Narrowing, arguments: tuple[Any, ...]) -> Space:
        """This space after one call of a pruner or of a restriction."""
        raise NotImplementedError

    def finished_tree(self) -> Tree | None:
        """What `done` gives for this space."""
        return None

    def _seen_by(self) -> RunningPruner | None:
        """The run of a pruner that made this very object, if one did."""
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

    def narrowed_by(self, narrowing: Narrowing, arguments: tuple[Any, ...]) -> Space:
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

    def kept_reason(self, why: LeafReason) -> LeafReason:
        return next(filter(None, (space.kept_reason(why) for space in self._alternatives)), None)

    def narrowed_by(self, narrowing: Narrowing, arguments: tuple[Any, ...]) -> Space:
        narrowed: Space = union(*[s.narrowed_by(narrowing, arguments) for s in self._alternatives])
        return narrowed

    def finished_tree(self) -> Tree | None:
        return next(filter(None, [space.finished_tree() for space in self._alternatives]), None)

    def __repr__(self) -> str:
        return f"union({', '.join(map(repr, self._alternatives))})"


def union(*spaces: Any) -> Any:
    """The trees that are in any of `spaces`."""
    kept = [space for space in spaces if space is not EMPTY]
    if len(kept) < 2 or (kept[0] is None and not any(kept)):
        return kept[0] if kept else EMPTY
    return Union(*kept)


class Hint(Space):
    """A space, and a part of it that the search for a witness tries first."""

    __slots__ = ("_preferred", "space")

    def __init__(self, preferred: Space | Callable[[], Space], space: Space) -> None:
        self._preferred, self.space = preferred, space

    @property
    def preferred(self) -> Space:
        preferred: Any = self._preferred
        return preferred if issubclass(type(preferred), Space) else preferred()  # type: ignore[no-any-return]

    @property
    def is_empty(self) -> bool:
        return self.space.is_empty

    def kept_reason(self, why: LeafReason) -> LeafReason:
        return self.space.kept_reason(why)

    def narrowed_by(self, narrowing: Narrowing, arguments: tuple[Any, ...]) -> Space:
        return Hint(self._preferred, self.space.narrowed_by(narrowing, arguments))

    def finished_tree(self) -> Tree | None:
        return self.space.finished_tree()

    def __repr__(self) -> str:
        return f"hint(..., {self.space!r})"


def hint(preferred: Any, space: Any) -> Any:
    """The trees of `space`. The search for a witness first tries those that are in `preferred`.

    A hint never changes which texts are accepted, and checks and masks do not look at it.
    `preferred` may be a function that returns the space, which only the search then calls.
    """
    return space if preferred is EMPTY or space is None else Hint(preferred, space)


def done(space: Any) -> Any:
    """The finished tree, if `space` is written to its end and survives what was applied to it."""
    return None if space is None else space.finished_tree()


class Node(Space):
    """What a pruner is written for: one `Join` or one `Leaf`.

    The same classes serve for a finished tree, which has a `store`, and for the node that a
    pruner's body is given, which has a `visit`. The attributes are the framework's own.
    """

    __slots__ = ("origin", "passed", "serial", "store", "visit")
    store: TreeStore | None
    serial: int
    """A finished tree's number in its store. It is higher than those of its children."""
    origin: Any
    """Only a tree from `Grammar.parse` has it: where in the text the tree first stands."""
    passed: Demand
    """A demand that a finished tree is known to survive, or the restrictions on an open leaf."""
    visit: RunningPruner | None

    @property
    def is_empty(self) -> bool:
        return False if self.store else super().is_empty

    def map(self, narrow: Callable[[Any], Any]) -> Space:
        return self

    def narrowed_by(self, narrowing: Narrowing, arguments: tuple[Any, ...]) -> Space:
        if store := self.store:
            return self if store.survives(self, store.demands.call(narrowing, arguments)) else EMPTY
        if visit := self._subject_of():
            space: Space = visit.apply(self, narrowing, arguments)
        else:
            space = narrowing.body(self, *arguments)
        return space

    def finished_tree(self) -> Tree | None:
        if self.store:
            return self
        visit = self._subject_of()
        return visit.done_node(self) if visit else None

    def _seen_by(self) -> RunningPruner | None:
        return self.visit

    def _subject_of(self) -> RunningPruner | None:
        """The run of a pruner whose node this is, or is a narrowed copy of."""
        return self.visit


Tree = Node


class Leaf(Node):
    """A regular set of texts of one terminal. Once it is finished it has `.text`."""

    __slots__ = ("_text", "terminal")
    __match_args__ = ("terminal",)

    def __init__(self, terminal: str, text: str | None = None) -> None:
        self.terminal = terminal
        self._text = text
        self.store = self.visit = None

    @property
    def text(self) -> str:
        if self._text is not None:
            return self._text
        assert self.visit is not None
        if not isinstance(finished := self.visit.whole_tree(), Leaf):
            raise self.visit.mistake("read `.text` of an unfinished leaf. Ask `done` first")
        return finished.text

    def kept_reason(self, why: LeafReason) -> LeafReason:
        return why if self.visit and self.visit.store.explaining else None

    def __repr__(self) -> str:
        return self.terminal if self._text is None else repr(self._text)


class HiddenChildren:
    """Stands for the children of a node whose shape is not known yet. See `splicing`."""

    def mapped(self, narrow: Callable[[Any], Any]) -> Join:
        raise NotImplementedError


class Join(Node):
    """A constructor over child spaces. Each rule or alias of a grammar is a subclass."""

    __slots__ = ("children",)
    __match_args__: ClassVar[Any] = ()

    def __init__(self, *children: Any) -> None:
        self.children = children
        self.store = self.visit = None

    def __init_subclass__(cls, arity: int = 0) -> None:
        cls.__match_args__ = tuple(f"_{index}" for index in range(arity))  # type: ignore[misc]
        for index, name in enumerate(cls.__match_args__):
            setattr(cls, name, _child_property(index))

    @property
    def is_empty(self) -> bool:
        return not self.store and any(c is not None and c.is_empty for c in self.children)

    def map(self, narrow: Callable[[Any], Any]) -> Space:
        """The same constructor, with `narrow` applied to each child that is present."""
        if type(self.children) is not tuple:
            return cast(HiddenChildren, self.children).mapped(narrow)
        return type(self)(*[None if child is None else narrow(child) for child in self.children])

    def _subject_of(self) -> RunningPruner | None:
        spaces = [self, *self.children]
        for space in spaces:
            if type(space) is Union:
                spaces += space.alternatives
            elif type(space) is Hint:
                spaces.append(space.space)
            elif issubclass(type(space), Space) and (visit := space._seen_by()):
                return visit
        return None

    def __repr__(self) -> str:
        return printed(self, _pieces)


def _pieces(part: Any) -> list[Any]:
    if not issubclass(type(part), Join):
        return [repr(part)]
    return call_pieces(type(part).__name__, part.children)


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
