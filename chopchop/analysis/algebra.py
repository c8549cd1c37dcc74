"""What the analyses need of a fold: a grammar's productions, and the fold's step on each."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

from chopchop.analysis.leaves import Leaves, Partition
from chopchop.automata.texts import ANYTHING, Texts, Words
from chopchop.errors import ChopChopError, PrunerError
from chopchop.space.nodes import Empty, Join, Leaf, Space, Union, refuse
from chopchop.space.splicing import Segment
from chopchop.space.visit import shape_of

Slot = tuple[Any, int]
"""A shape, and the index of one of its children."""

_FEW = 64
"""A terminal with at most this many texts needs no entry in `leaves`."""


class LeafText(str):
    """The text of a leaf such as an operator, as its own value."""

    __slots__ = ()


class Unread(LeafText):
    """The value of a leaf that has many texts and no entry in `leaves`. It cannot be compared."""

    __slots__ = ()
    __hash__ = LeafText.__hash__

    def __eq__(self, other: object) -> bool:
        if type(other) is str:
            raise PrunerError(f"a fold compared {self!s}. Give that terminal an entry in `leaves`")
        return self is other

    def __ne__(self, other: object) -> bool:
        return not self == other


class Production(NamedTuple):
    shape: Any
    children: tuple[Space | None, ...]


class Algebra:
    """A function from a node, with values for children, to a value; and the trees it is run on."""

    def __init__(
        self,
        root: Space,
        body: Callable[[Any], Any],
        leaves: Mapping[str, Leaves],
        checked: Callable[[Any], Any],
    ) -> None:
        """`checked` returns a result as a value of the domain, or `None` if it is none."""
        self.root, self._body, self._checked = root, body, checked
        self.name = getattr(body, "__name__", repr(body))
        self.heads: dict[Production | str, list[Space]] = defaultdict(list)
        """For each production or terminal, the spaces that hold its trees."""
        self.slots: dict[Slot, dict[Space, None]] = defaultdict(dict)
        """The spaces that some rule has in a slot."""
        self._terminals: dict[str, Any] = {}
        self._read(root)
        for terminal, given in leaves.items():
            if terminal not in self._terminals:
                known = ", ".join(self._terminals) or "none"
                raise ChopChopError(f"`leaves` names {terminal}, but the trees have only: {known}")
            if not isinstance(given, Leaves):
                raise ChopChopError(f"leaves[{terminal!r}] is {given!r}. Make it with `Leaves`")
        self.leaves = {name: leaves.get(name) or self._default(name) for name in self._terminals}

    def _read(self, root: Space) -> None:
        spaces, seen = [root], {root}
        for space in spaces:
            members = [space]
            for member in members:
                if isinstance(member, Union):
                    members += [other for other in member.alternatives if other not in members]
                elif isinstance(member, Leaf):
                    self._terminals[member.terminal] = member
                    self.heads[member.terminal].append(space)
                elif isinstance(member, Join):
                    self.heads[Production(shape := shape_of(member), member.children)].append(space)
                    for index, child in enumerate(member.children):
                        if child is not None:
                            self.slots[shape, index][child] = None
                            spaces += [] if child in seen else [child]
                            seen.add(child)

    def _default(self, terminal: str) -> Leaves:
        if (texts := self.few_texts(terminal)) is not None:
            return Partition(LeafText, tuple(map(LeafText, texts)), Words.of)
        unread = Unread(f"the text of {terminal}")
        return Partition(lambda _: unread, (unread,), lambda some: ANYTHING if some else Words(()))

    def few_texts(self, terminal: str) -> list[str] | None:
        texts = [text.decode() for text in islice(self._terminals[terminal].texts(), _FEW + 1)]
        return texts if len(texts) <= _FEW else None

    def shortest(self, terminal: str, texts: Texts) -> str | None:
        """A short text that the terminal shares with `texts`."""
        for leaf in self._terminals[terminal].within(texts).alternatives:
            for text in leaf.texts():
                return str(text.decode())
        return None

    def step(self, constructor: type[Join], values: Sequence[Any]) -> Any:
        """A node's value, or an `Empty` if the fold refuses the node."""
        if constructor is Segment:
            raise PrunerError(
                f"fold `{self.name}` has a domain, and a rule has too many optional items for "
                "that. Give some of them rules of their own"
            )
        node = constructor(*values)
        try:
            result = self._body(node)
        except ZeroDivisionError:
            return refuse("division by zero")
        except Exception as error:
            error.add_note(f"in fold `{self.name}`, on {node!r}")
            raise
        if type(result) is Empty or isinstance(result, LeafText):
            return result
        if result is None or (value := self._checked(result)) is None:
            hint = "Does a `match` lack a case?" if result is None else "It is not in the domain."
            raise PrunerError(f"fold `{self.name}`, on {node!r}, returned {result!r}. {hint}")
        return value

    def foreign(self, node: Any) -> PrunerError:
        what = f"the Leaf {node.terminal}" if isinstance(node, Leaf) else type(node).__name__
        return PrunerError(f"fold `{self.name}` met {what}, which its grammar does not have.")


def reason_of(value: Any) -> str | None:
    """Why a fold refused, if `value` is a refusal."""
    why = value.why if type(value) is Empty else None
    return why() if callable(why) else why
