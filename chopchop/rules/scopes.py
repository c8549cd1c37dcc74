"""`Scope`: an immutable map of names that is cheap to extend, hash and search by prefix.

It is a treap (Seidel and Aragon) whose priorities are checksums of the names. So its depth is
logarithmic, equal scopes have the same shape, and an extended scope shares all but one path.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Final, TypeVar
from zlib import crc32

from chopchop.automata.texts import Texts, Words
from chopchop.errors import PrunerError
from chopchop.rules.refusals import Refused
from chopchop.rules.wants import fits

Value = TypeVar("Value")

_FEW_NAMES: Final = 32
"""Up to so many names are listed outright, which lets different scopes share their masks."""
_REMEMBERED_WANTS: Final = 32
"""How many results of `of_type` a subtree keeps, so that memory stays in proportion to a scope."""
_REMEMBERED_SIZE: Final = 6
"""A subtree with fewer names is searched again, unless it is a whole scope."""
_SCRAMBLE: Final = 0x9E3779B1
"""An odd multiplier, which spreads the checksums of names that differ in one digit."""


class Undeclared(Refused, KeyError):
    """A name is looked up in a scope that lacks it. In a rule, that refuses the tree."""


class _Treap:
    """One name with its value, the names before it, and the names after it."""

    __slots__ = (
        "fitting",
        "hash",
        "key",
        "left",
        "priority",
        "right",
        "size",
        "value",
        "value_hash",
        "words",
    )

    def __init__(
        self,
        key: bytes,
        priority: int,
        value_hash: int,
        value: Any,
        left: _Treap | None,
        right: _Treap | None,
    ) -> None:
        self.key, self.priority, self.value_hash, self.value = key, priority, value_hash, value
        self.left, self.right = left, right
        self.size: int = 1 + (left.size if left else 0) + (right.size if right else 0)
        self.hash: int = hash((key, value_hash, left and left.hash, right and right.hash))
        self.fitting: dict[Any, _Treap | None] | None = None
        self.words: Words | None = None

    def over(self, left: _Treap | None, right: _Treap | None) -> _Treap:
        if left is self.left and right is self.right:
            return self
        return _Treap(self.key, self.priority, self.value_hash, self.value, left, right)

    def __hash__(self) -> int:
        return self.hash

    def __eq__(self, other: object) -> bool:
        return (
            type(other) is _Treap
            and self.hash == other.hash
            and self.key == other.key
            and type(self.value) is type(other.value)
            and (self.value is other.value or self.value == other.value)
            and (self.left is other.left or self.left == other.left)
            and (self.right is other.right or self.right == other.right)
        )


class Scope(Mapping[str, Value]):
    """Names with hashable values, mostly their types. It iterates in the order of the names.

    For example:

        scope = Scope(count="Int").plus("done", "Bool")
        scope["done"]               # "Bool"
        list(scope.of_type("Int"))  # ["count"]
    """

    __slots__ = ("_root",)

    def __init__(
        self, entries: Mapping[str, Value] | Iterable[tuple[str, Value]] = (), /, **named: Value
    ) -> None:
        self._root: _Treap | None = None
        for name, value in dict(entries, **named).items():
            self._root = _with(self._root, name, value)

    def plus(self, name: str, value: Value) -> Scope[Value]:
        """This scope with one more name, which hides an earlier one that is spelled alike."""
        return _scope(_with(self._root, name, value))

    def minus(self, name: str) -> Scope[Value]:
        """This scope without `name`."""
        return _scope(_joined(*_split(self._root, name.encode())))

    def of_type(self, want: Any) -> Scope[Value]:
        """The part whose values `fits` accepts. After `plus`, only the new path is searched."""
        if want is None or (root := self._root) is None:
            return self
        return self if (part := _fitting(root, want, 0)) is root else _scope(part)

    def starting_with(self, prefix: str) -> Iterator[str]:
        return (node.key.decode() for node in _nodes(self._root, prefix.encode()))

    @property
    def names(self) -> Texts:
        """The names as an automaton, for `leaf.within`. Only the states that are visited cost."""
        if (root := self._root) is None or root.size > _FEW_NAMES:
            return _rests(root, b"") or Words(())
        if root.words is None:
            root.words = Words(tuple([node.key for node in _nodes(root, b"")]))
        return root.words

    def __getitem__(self, name: str) -> Value:
        if (node := self._find(name)) is None:
            raise Undeclared(f"{name} is not declared")
        return node.value  # type: ignore[no-any-return]

    def get(self, name: str, default: Any = None) -> Any:
        return default if (node := self._find(name)) is None else node.value

    def __contains__(self, name: object) -> bool:
        return self._find(name) is not None

    def _find(self, name: object) -> _Treap | None:
        if not isinstance(name, str):
            raise _no_name(name)
        key, node = name.encode(), self._root
        while node and key != node.key:
            node = node.left if key < node.key else node.right
        return node

    def __iter__(self) -> Iterator[str]:
        return self.starting_with("")

    def __len__(self) -> int:
        return self._root.size if self._root else 0

    def __bool__(self) -> bool:
        return self._root is not None

    def __hash__(self) -> int:
        return self._root.hash if self._root else 0

    def __eq__(self, other: object) -> bool:
        if type(other) is not Scope:
            return super().__eq__(other)
        if self._root is other._root:
            return True
        if equal := self._root == other._root:
            other._root = self._root  # They share their caches, and compare at once from here on.
        return equal

    def __reduce__(self) -> tuple[Any, ...]:
        return Scope, (dict(self),)

    def __repr__(self) -> str:
        return f"Scope({dict(self)!r})"


def _no_name(name: object) -> PrunerError:
    return PrunerError(f"a name in a Scope is a string, as `word` gives, not {name!r}.")


def _scope(root: _Treap | None) -> Scope[Any]:
    scope: Scope[Any] = Scope.__new__(Scope)
    scope._root = root
    return scope


def _with(root: _Treap | None, name: str, value: Any) -> _Treap:
    if not isinstance(name, str):
        raise _no_name(name)
    key = name.encode()
    try:
        return _inserted(root, key, crc32(key) * _SCRAMBLE & 0xFFFFFFFF, value)
    except TypeError:
        raise PrunerError(f"a Scope got an unhashable value for {name!r}: {value!r}.") from None


def _inserted(node: _Treap | None, key: bytes, priority: int, value: Any) -> _Treap:
    """Of two names with one priority, the later is above, as in `_joined`."""
    if node is None:
        return _Treap(key, priority, hash(value), value, None, None)
    if (priority, key) >= (node.priority, node.key):
        return _Treap(key, priority, hash(value), value, *_split(node, key))
    if key < node.key:
        return node.over(_inserted(node.left, key, priority, value), node.right)
    return node.over(node.left, _inserted(node.right, key, priority, value))


def _split(node: _Treap | None, key: bytes) -> tuple[_Treap | None, _Treap | None]:
    """The names before `key`, and those after it."""
    if node is None:
        return None, None
    if key == node.key:
        return node.left, node.right
    if key < node.key:
        before, after = _split(node.left, key)
        return before, node.over(after, node.right)
    before, after = _split(node.right, key)
    return node.over(node.left, before), after


def _joined(before: _Treap | None, after: _Treap | None) -> _Treap | None:
    if before is None or after is None:
        return before or after
    if before.priority > after.priority:
        return before.over(before.left, _joined(before.right, after))
    return after.over(_joined(before, after.left), after.right)


def _fitting(node: _Treap | None, want: Any, remembered_size: int) -> _Treap | None:
    if node is None:
        return None
    if node.fitting and (found := node.fitting.get(want, False)) is not False:
        return found  # type: ignore[return-value]
    left = node.left and _fitting(node.left, want, _REMEMBERED_SIZE)
    right = node.right and _fitting(node.right, want, _REMEMBERED_SIZE)
    part = node.over(left, right) if fits(node.value, want) else _joined(left, right)
    if node.size >= remembered_size:
        if node.fitting is None or len(node.fitting) >= _REMEMBERED_WANTS:
            node.fitting = {}
        node.fitting[want] = part
    return part


def _nodes(node: _Treap | None, prefix: bytes, least: bytes = b"") -> Iterator[_Treap]:
    """In order, the names that start with `prefix` and are not before `least`."""
    least = max(least, prefix)
    path: list[_Treap] = []
    while True:
        while node:
            if node.key < least:
                node = node.right
            else:
                path.append(node)
                node = node.left
        if not path or not (found := path.pop()).key.startswith(prefix):
            return
        yield found
        node = found.right


def _rests(node: _Treap | None, prefix: bytes) -> Texts | None:
    """What is left of the names that start with `prefix`."""
    while node and not node.key.startswith(prefix):
        node = node.left if prefix < node.key else node.right
    if node is None:
        return None
    if node.size > _FEW_NAMES:
        return _ManyNames(node, prefix)
    return Words(tuple([each.key[len(prefix) :] for each in _nodes(node, prefix)]))


@dataclass(frozen=True, slots=True)
class _ManyNames(Texts):
    """The rests of the names under `top` that start with `prefix`, as that of `top` does."""

    top: _Treap
    prefix: bytes

    @property
    def accepting(self) -> bool:
        return not self.example()

    def step(self, byte: int) -> Texts | None:
        return _rests(self.top, self.prefix + bytes((byte,)))

    @property
    def firsts(self) -> int:
        firsts, byte = 0, 0
        while node := next(_nodes(self.top, self.prefix, self.prefix + bytes((byte,))), None):
            firsts |= 1 << node.key[len(self.prefix)]
            byte = firsts.bit_length()  # UTF-8 has no byte 255, so this is a byte too.
        return firsts

    @property
    def cuts(self) -> int:
        firsts = self.firsts
        return firsts | firsts << 1

    def example(self) -> bytes:
        return next(_nodes(self.top, self.prefix)).key[len(self.prefix) :]
