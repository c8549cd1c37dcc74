"""Types as terms, with unification (Robinson), extensible records (Rémy) and `let`-polymorphism."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from threading import Lock
from typing import Any, Final
from weakref import WeakValueDictionary

from rpds import HashTrieMap

from chopchop.errors import PrunerError
from chopchop.printing import printed
from chopchop.rules.refusals import Refused, Why

_SHOWN: Final = 200
"""Characters of a printed term. Terms share parts, so the whole text can be exponentially long."""


class Term:
    """A type's name, applied to other types: `Term("Int")`, `Term("List", Term("Int"))`.

    Equal terms are one object, so a term of any size is compared and hashed at once.
    """

    __slots__ = ("__weakref__", "arguments", "is_ground", "name")
    __match_args__ = ("name", "arguments")
    _held: Final[WeakValueDictionary[Any, Term]] = WeakValueDictionary()
    _lock: Final = Lock()
    name: Hashable
    """A string. A variable has a number here, and a record has the sorted tuple of its labels."""
    arguments: tuple[Term, ...]
    is_ground: bool
    """Whether there is no variable in it."""

    def __new__(cls, name: Hashable, *arguments: Term) -> Term:
        for argument in arguments:
            if type(argument) is not Term:
                raise PrunerError(f"the arguments of a Term are terms, unlike {argument!r}.")
        with cls._lock:
            if (term := cls._held.get(key := (name, arguments))) is None:
                term = cls._held[key] = super().__new__(cls)
                term.name, term.arguments = name, arguments
                term.is_ground = not term.is_variable and all(a.is_ground for a in arguments)
        return term

    @classmethod
    def record(cls, fields: Mapping[str, Term], others: Term | None = None) -> Term:
        """A record with exactly `fields`, or also those that the variable `others` stands for."""
        while others and type(others.name) is tuple:
            fields, others = {**fields, **others.fields}, others.others
        if others and not fields:
            return others
        labels = tuple(sorted(fields))
        return cls(labels, *[fields[label] for label in labels], *filter(None, [others]))

    @property
    def is_variable(self) -> bool:
        return type(self.name) is int

    @property
    def fields(self) -> dict[str, Term]:
        """Of a record. Any other term has none."""
        labels = self.name if type(self.name) is tuple else ()
        return dict(zip(labels, self.arguments, strict=False))

    @property
    def others(self) -> Term | None:
        """The variable for the further fields of a record that may have some."""
        is_open = type(self.name) is tuple and len(self.arguments) > len(self.name)
        return self.arguments[-1] if is_open else None

    @property
    def variables(self) -> tuple[Term, ...]:
        return tuple([part for part in _open_parts(self, _arguments) if part.is_variable])

    def __reduce__(self) -> tuple[Any, ...]:
        return Term, (self.name, *self.arguments)

    def __repr__(self) -> str:
        return printed(self, Term._pieces, _SHOWN)

    def _pieces(self) -> list[Term | str]:
        if not self.arguments and type(self.name) is not tuple:
            return [f"'t{self.name}" if self.is_variable else str(self.name)]
        if type(self.name) is tuple:
            labels, start, end = [*[f"{label}: " for label in self.name], ".."], "{", "}"
        else:
            labels, start, end = [""] * len(self.arguments), f"{self.name}(", ")"
        pairs = zip(labels, self.arguments, strict=False)
        inside: list[Any] = [piece for label, part in pairs for piece in (", ", label, part)]
        return [start, *inside[1:], end]


_Parts = Callable[[Term], tuple[Term, ...]]


@dataclass(frozen=True, slots=True)
class Scheme:
    """A type whose `generic` variables are new at each use, as that of a name bound by `let`."""

    type: Term
    generic: tuple[Term, ...] = ()


class Substitution:
    """What inference has learned about variables. It is immutable, so rules pass it along.

    For example:

        known, item = Substitution().fresh()
        known = known.unify(Term("List", item), Term("List", Term("Int")))
        known.resolve(item)  # Int
    """

    __slots__ = ("_bound", "_count", "_hash")

    def __init__(self) -> None:
        self._bound: HashTrieMap[Term, Term] = HashTrieMap()
        self._count = self._hash = 0

    def fresh(self, count: int = 1) -> tuple[Any, ...]:
        """The next substitution, followed by `count` new variables."""
        later = self._copy()
        later._count += count
        return later, *[Term(number) for number in range(self._count, later._count)]

    def unify(self, found: Term, wanted: Term, why: Why | None = None) -> Substitution:
        """In a rule: the substitution under which the two are equal. It refuses if none is."""
        if (later := self._unified(found, wanted)) is None:
            raise Refused(
                why or (lambda: f"expected {self.resolve(wanted)}, not {self.resolve(found)}")
            )
        return later

    def unifies(self, one: Term | Scheme, other: Term) -> bool:
        """Whether `unify` would succeed, for a scheme on a new instance of it."""
        known, term = self.instantiate(one)
        return known._unified(term, other) is not None

    def resolve(self, term: Term) -> Term:
        """`term`, with all that is known put in the place of its variables."""
        return _replaced(term, self._bound, self._parts)

    def generalize(self, term: Term, scope: Iterable[Term | Scheme]) -> Scheme:
        """The scheme in which those variables of `term` are generic that `scope`'s types lack."""
        term = self.resolve(term)
        generic = dict.fromkeys(term.variables)
        for other in scope if generic else ():
            scheme = other if isinstance(other, Scheme) else Scheme(other)
            for free in set(scheme.type.variables) - set(scheme.generic):
                for variable in self.resolve(free).variables:
                    generic.pop(variable, None)
        return Scheme(term, tuple(generic))

    def instantiate(self, scheme: Term | Scheme) -> tuple[Substitution, Term]:
        """The next substitution, and the scheme's type with new variables for the generic ones."""
        if not isinstance(scheme, Scheme):
            return self, scheme
        later, *variables = self.fresh(len(scheme.generic))
        renamed = dict(zip(scheme.generic, variables, strict=True))
        return later, _replaced(scheme.type, renamed, _arguments)

    def _unified(self, one: Term, other: Term) -> Substitution | None:
        if type(one) is not Term or type(other) is not Term:
            raise PrunerError(f"only terms are unified, unlike {one!r} and {other!r}.")
        known, todo, seen = self._copy(), [(one, other)], set()
        while todo:
            one, other = pair = tuple(map(known._top, todo.pop()))
            if one is other or pair in seen:
                continue
            seen.add(pair)
            if other.is_variable:
                one, other = other, one
            if one.is_variable:
                if one in _open_parts(other, known._parts):
                    return None  # The occurs check: no finite type contains itself.
                known._bound = known._bound.insert(one, other)
                known._hash ^= hash((one, other))
            elif type(one.name) is tuple and type(other.name) is tuple:
                if (pairs := known._record_pairs(one, other)) is None:
                    return None
                todo += pairs
            elif (one.name, len(one.arguments)) == (other.name, len(other.arguments)):
                todo += zip(one.arguments, other.arguments, strict=True)
            else:
                return None
        return known

    def _record_pairs(self, one: Term, other: Term) -> list[tuple[Term, Term]] | None:
        """What makes two records equal. Each must take the fields that only the other has."""
        mine, theirs = one.fields, other.fields
        pairs = [(mine.pop(label), theirs.pop(label)) for label in [*mine] if label in theirs]
        if (theirs and not one.others) or (mine and not other.others):
            return None
        if one.others is other.others:
            return None if mine or theirs else pairs
        rest = None
        if one.others and other.others:
            rest, self._count = Term(self._count), self._count + 1
        for others, taken in ((one.others, theirs), (other.others, mine)):
            if others:
                pairs.append((others, Term.record(taken, rest)))
        return pairs

    def _top(self, term: Term) -> Term:
        """`term`, resolved as far as to show its name, or all the labels of a record."""
        while term.is_variable and term in self._bound:
            term = self._bound[term]
        while (others := term.others) and others in self._bound:
            term = Term.record(term.fields, self._bound[others])
        return term

    def _parts(self, term: Term) -> tuple[Term, ...]:
        return (self._bound[term],) if term in self._bound else term.arguments

    def _copy(self) -> Substitution:
        copy = Substitution.__new__(Substitution)
        copy._bound, copy._count, copy._hash = self._bound, self._count, self._hash
        return copy

    def __hash__(self) -> int:
        return self._hash ^ self._count

    def __eq__(self, other: object) -> bool:
        return self is other or (
            type(other) is Substitution
            and (self._hash, self._count, self._bound) == (other._hash, other._count, other._bound)
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, (self._count, list(self._bound.items()))

    def __repr__(self) -> str:
        pairs = sorted(f"{variable} = {term}" for variable, term in self._bound.items())
        return f"<substitution: {', '.join(pairs) or 'empty'}>"


def _restored(count: int, bound: list[tuple[Term, Term]]) -> Substitution:
    known = Substitution()
    known._count, known._bound = count, HashTrieMap(bound)
    for pair in bound:
        known._hash ^= hash(pair)
    return known


def _arguments(term: Term) -> tuple[Term, ...]:
    return term.arguments


def _open_parts(term: Term, parts: _Parts) -> dict[Term, None]:
    """The parts of `term` that are not ground, each once and after its own parts."""
    found: dict[Term, None] = {}
    todo = [(term, False)]
    while todo:
        part, is_ready = todo.pop()
        if is_ready:
            found[part] = None
        elif not part.is_ground and part not in found:
            todo += [(part, True), *[(inner, False) for inner in reversed(parts(part))]]
    return found


def _replaced(term: Term, bound: Mapping[Term, Term], parts: _Parts) -> Term:
    """`term` with each variable in `bound` replaced, and again if `parts` leads on from it."""
    results: dict[Term, Term] = {}
    for part in _open_parts(term, parts):
        inside = [results.get(argument, argument) for argument in part.arguments]
        if part in bound:
            results[part] = results.get(bound[part], bound[part]) if parts(part) else bound[part]
        elif type(part.name) is tuple and part.others:
            results[part] = Term.record(dict(zip(part.name, inside, strict=False)), inside[-1])
        else:
            results[part] = Term(part.name, *inside)
    return results.get(term, term)
