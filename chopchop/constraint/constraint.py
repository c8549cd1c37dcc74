"""`Constraint`: a grammar and its pruners."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from copy import copy
from itertools import islice
from math import inf
from numbers import Integral, Real
from time import monotonic
from typing import Any, Self

from chopchop.automata.states import State
from chopchop.automata.texts import ANYTHING, Texts, intersection
from chopchop.constraint.alternatives import endings
from chopchop.constraint.caches import Caches, read
from chopchop.constraint.candidates import TextPoint
from chopchop.constraint.explanation import Explanation, explanation, longest_prefix, objected
from chopchop.constraint.grammar import Grammar
from chopchop.constraint.infill import InfillMatcher
from chopchop.constraint.judges import CachedJudge, Objection, Validators, first_objection
from chopchop.constraint.matcher import Matcher
from chopchop.engine.cursor import Cursor
from chopchop.errors import ChopChopError
from chopchop.limits import Limits
from chopchop.reference.definition import Pruned, definition
from chopchop.reference.reasons import reason_for
from chopchop.space.pruner import root_demand
from chopchop.space.store import Store
from chopchop.syntax.positions import Position, encoded
from chopchop.tokens.vocabulary import Vocabulary
from chopchop.witness.effort import Effort
from chopchop.witness.endings import ending

_MOST_JUDGED = 64
"""The endings that `complete` tries on a judge, before it gives up."""


class Constraint:
    """The texts of `grammar` with a parse that survives every pruner.

        lists = Constraint(Grammar('start: "[" [INT ("," INT)*] "]"\\n%import common.INT'))
        assert lists.realizable("[1,") and not lists.accepts("[1,")
        assert lists.complete("[1,") == "[1,0]"

    A pruner here is any function from space to space. A constraint is immutable, and threads may
    share it.
    """

    is_json = False
    """Whether the texts are JSON, in whose strings an escape means the same as its character."""

    def __init__(
        self, grammar: Grammar, *pruners: Callable[[Any], Any], limits: Limits = Limits()
    ) -> None:
        if not isinstance(grammar, Grammar):
            raise ChopChopError(
                f"a constraint starts with a Grammar, not a {type(grammar).__name__}"
            )
        for function in pruners:
            if not callable(function):
                raise ChopChopError(f"a pruner is a function from space to space, not {function!r}")
        self.grammar, self.pruners, self.limits = grammar, pruners, limits
        validators = Validators(self.read_value, self.objection_from)
        self.judges = (CachedJudge(validators),) * self.has_validators
        self._whole: Texts = ANYTHING
        self._caches: Caches | None = None

    @classmethod
    def from_json_schema(
        cls, schema: Any, ordered: bool = True, *, limits: Limits = Limits()
    ) -> Constraint:
        """JSON texts that are valid under `schema`, with properties in its order if `ordered`."""
        from chopchop.formats.json_schema.constraint import from_json_schema

        return from_json_schema(schema, ordered=ordered, limits=limits)

    @classmethod
    def from_regex(cls, pattern: str, *, limits: Limits = Limits()) -> Constraint:
        """The texts that Python's `re.fullmatch` matches."""
        from chopchop.formats.regex import from_regex

        return from_regex(pattern, limits=limits)

    @classmethod
    def from_gbnf(cls, text: str, *, limits: Limits = Limits()) -> Constraint:
        """The texts of a grammar in llama.cpp's notation."""
        from chopchop.formats.gbnf import from_gbnf

        return from_gbnf(text, limits=limits)

    @classmethod
    def from_choices(cls, strings: Iterable[str], *, limits: Limits = Limits()) -> Constraint:
        """Exactly one of `strings`."""
        from chopchop.formats.choices import from_choices

        return from_choices(strings, limits=limits)

    def __and__(self, other: Constraint) -> Self:
        """The texts with one parse that survives the pruners of both."""
        if not isinstance(other, Constraint):
            return NotImplemented
        if other.grammar is not self.grammar:
            raise ChopChopError("`&` combines constraints that share one Grammar object")
        both = self.within(other._whole)
        both.pruners = self.pruners + other.pruners
        both.judges = tuple(dict.fromkeys(self.judges + other.judges))
        return both

    def checked_by(self, judge: Callable[[str], bool | Objection]) -> Self:
        """This constraint, for the texts that `judge` also passes. See docs/judges.md.

        The judge gets a whole text that the grammar, the pruners and all earlier judges accept,
        and returns `True`, `False` or an `Objection`. Its verdicts are remembered.
        """
        checked = self.without_judges()
        checked.judges = (*self.judges, CachedJudge(judge))
        return checked

    def without_judges(self) -> Self:
        """What the grammar and the pruners accept by themselves."""
        unchecked = copy(self)
        unchecked.judges, unchecked._caches = (), self.caches
        return unchecked

    def within(self, texts: Texts) -> Self:
        """This constraint, for the whole texts that are also in `texts`."""
        narrower = copy(self)
        narrower._whole, narrower._caches = intersection([self._whole, texts]), None
        return narrower

    def realizable(self, prefix: str | bytes) -> bool:
        """Whether `prefix` can still become an accepted text. No judge is asked."""
        with (engine := self.caches.current(hinting=False).engine).lock:
            return read(Cursor.start(engine), encoded(prefix, self.limits)) is not None

    def accepts(self, text: str | bytes) -> bool:
        with (engine := self.caches.current(hinting=False).engine).lock:
            cursor = read(Cursor.start(engine), data := encoded(text, self.limits))
            is_complete = cursor is not None and cursor.is_complete
        return is_complete and first_objection(self.judges, data) is None

    def complete(self, prefix: str | bytes = "", *, time_limit: float | None = None) -> Any:
        """A short accepted text that starts with `prefix` and has its type, or `None`.

        The search also gives up after `time_limit` seconds.
        """
        check_time_limit(time_limit)
        with (engine := self.caches.current(hinting=True).engine).lock:
            cursor = read(Cursor.start(engine), data := encoded(prefix, self.limits))
        room, deadline = self.limits.text_bytes - len(data), monotonic() + (time_limit or inf)

        def finish(start: Cursor) -> bytes | None:
            found = ending(start, Effort(self.limits.witness_steps, room, deadline - monotonic()))
            return None if found is None else found.text

        for rest in islice(endings(cursor, finish), _MOST_JUDGED) if cursor else ():
            if rest is not None and first_objection(self.judges, data + rest) is None:
                return (data + rest).decode() if isinstance(prefix, str) else data + rest
            if monotonic() > deadline:
                break
        return None

    def explain(self, text: str | bytes) -> Explanation | None:
        """`None` if `text` is accepted. The offset into bytes counts bytes."""
        with (engine := self.caches.current(hinting=False).engine).lock:
            cursor, offset = longest_prefix(engine, data := encoded(text, self.limits))
            if not (cursor and offset == len(data) and cursor.is_complete):
                reason = self._reason(data, offset if cursor else -1)
                if reason is None and offset < len(data):
                    position = Position.of(data, offset)
                    if hint := self.syntax_hint(position.before, position.after):
                        reason = f"{position.surprise}: {hint}"
                return explanation(data, offset, cursor, reason, not isinstance(text, str))
        objection = first_objection(self.judges, data)
        return None if objection is None else objected(data, objection, not isinstance(text, str))

    def syntax_hint(self, before: str, after: str) -> str | None:
        """What `explain` adds where the grammar refuses `after` next. A subclass may say more."""
        return None

    def space(self, prefix: str | bytes = "", *, reasons: bool = False) -> Pruned:
        """The pruned space of the programs that start with `prefix`, built by the definition.

        With `reasons`, each part of it keeps the reasons that pruners gave for their refusals.
        """
        store = Store(self.limits, self.grammar.tables.labels, explaining=reasons)
        return self._space(store, encoded(prefix, self.limits))

    def matcher(
        self,
        tokenizer: Any,
        max_tokens: int | None = None,
        *,
        prefix: str | bytes = "",
        suffix: str | bytes = "",
        drop_first_space: bool = True,
    ) -> Matcher:
        """The state of one sequence, given a Hugging Face tokenizer or a `Vocabulary`.

        With `max_tokens`, whatever allowed tokens are picked, an accepted text ends within that
        many. `drop_first_space=False` keeps the space that SentencePiece drops at the start.
        With a `suffix`, the text may end where it is accepted with that after it.
        """
        check_max_tokens(max_tokens)
        vocabulary, data = Vocabulary.of(tokenizer), encoded(prefix, self.limits)
        drops = drop_first_space and vocabulary.drops_first_space and not data
        maskers = self.caches.current(hinting=max_tokens is not None)
        with maskers.engine.lock:
            cursor = read(Cursor.start(maskers.engine), data)
        if cursor is None:
            raise ChopChopError(f"no accepted text starts with the prefix: {self.explain(data)}")
        start = TextPoint(None, data, cursor, 0, drops_space=drops)
        if rest := encoded(suffix, self.limits):
            return InfillMatcher(
                self.caches, maskers, start, vocabulary, max_tokens, self.judges, rest
            )
        return Matcher(self.caches, maskers, start, vocabulary, max_tokens, self.judges)

    @property
    def instructions(self) -> str | None:
        """What `generate` tells the model about the text to write, such as its schema."""
        return None

    def read_value(self, text: str) -> Any:
        """What `generate` puts in `.value`. A subclass may refuse a text with a `ValueError`."""
        return None

    def objection_from(self, error: ValueError, text: str) -> Objection:
        """The objection for an error of `read_value`. A subclass may know where it lies."""
        return Objection(str(error))

    @property
    def has_validators(self) -> bool:
        """Whether `read_value` may refuse a text, which makes it the first judge."""
        return type(self).read_value is not Constraint.read_value

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_caches": None}

    @property
    def caches(self) -> Caches:
        """What the constraint has learned from the texts that it has read."""
        if self._caches is None:
            self._caches = Caches(self.grammar, self.pruners, self._whole, self.limits)
        return self._caches

    def _space(
        self, store: Store, data: bytes, rest: bytes = b"", lexemes: int = 0, going_on: bool = True
    ) -> Pruned:
        """The space of `data`, and of as much of `rest` as finishes that many lexemes."""
        chart, pruning = definition(self.grammar.tables, store)
        whole = State.of(self._whole, store.demands.states).run(data)
        tips = []
        if whole and chart.read(data) == len(data):
            chart.read_lexemes(rest, lexemes)
            tips = chart.ended() if whole.accepting else []
            if going_on:
                tips += chart.going_on(pruning.followers)
        return pruning.of(chart.forest(tips), root_demand(store.demands, self.pruners))

    def _reason(self, data: bytes, offset: int) -> str | None:
        if not self.pruners:
            return None
        store = Store(self.limits, explaining=True)
        bad, rest = data[: offset + 1], data[offset + 1 :] if offset >= 0 else b""
        return reason_for(lambda count: self._space(store, bad, rest, count, offset < len(data)))


def check_time_limit(time_limit: float | None) -> None:
    if time_limit is not None and not (isinstance(time_limit, Real) and time_limit > 0):
        raise ChopChopError(f"time_limit must be a positive number, not {time_limit!r}")


def check_max_tokens(max_tokens: int | None) -> None:
    if max_tokens is not None and not (isinstance(max_tokens, Integral) and max_tokens >= 0):
        raise ChopChopError(f"max_tokens must be a whole number, 0 or more: {max_tokens!r}")
