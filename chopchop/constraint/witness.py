"""Witnesses: a plan of the search, written out, and read back before it is trusted."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice

from chopchop.constraint.cursor import Cursor
from chopchop.constraint.search import Search, Word
from chopchop.constraint.trie import ROOT
from chopchop.constraint.vocabulary import Vocabulary
from chopchop.space.texts import ALL_BYTES
from chopchop.syntax.lexer import Gap, Place
from chopchop.syntax.rules import IGNORED, Terminal
from chopchop.syntax.spelling import Speller, representatives

_PLANS = 6
_OTHER_TEXTS = 40
_DETOURS = 400
_SMALL_VOCABULARY = 2_000


def ending(cursor: Cursor, patience: int | None = None) -> bytes | None:
    """Bytes that finish the text."""
    pieces = [bytes((byte,)) for byte in representatives(ALL_BYTES, ALL_BYTES)]
    return _ending(cursor, cursor.engine.speller, patience, lambda text: True, lambda: pieces)


def ending_tokens(
    cursor: Cursor, vocabulary: Vocabulary, patience: int | None = None
) -> list[int] | None:
    """Tokens that finish the text."""
    if (text := ending(cursor, patience)) is None:
        return None
    if (tokens := vocabulary.spell(text)) is not None:
        return tokens
    trie, engine = vocabulary._index.trie, cursor.engine
    alone = [trie.byte[node] for node in trie.children(ROOT) if trie.token[node] >= 0]

    def pieces() -> list[bytes]:
        small = len(vocabulary) <= _SMALL_VOCABULARY
        return [t for t in vocabulary.tokens if t and (small or len(t) == 1)]

    for alphabet in dict.fromkeys([sum(1 << byte for byte in alone), trie.alphabet]):
        speller = Speller(engine.lexer, engine.limits, alphabet)
        text = _ending(cursor, speller, patience, lambda t: vocabulary.spell(t) is not None, pieces)
        if text is not None:
            return vocabulary.spell(text)
    return None


def _ending(
    cursor: Cursor,
    speller: Speller,
    patience: int | None,
    usable: Callable[[bytes], bool],
    pieces: Callable[[], Sequence[bytes]],
) -> bytes | None:
    """A plan is blind to how its lexemes meet. If none reads back, write a little and plan again."""
    patience = patience or cursor.engine.limits.witness_steps
    queue = deque([(b"", cursor)])
    for attempt in range(min(_DETOURS, patience)):
        if not queue:
            break
        written, at = queue.popleft()
        if at.is_complete:
            return written
        planned = False
        search = Search(at.engine, speller, patience if attempt == 0 else 1 + patience // 100)
        for words in islice(search.plans(at.threads), _PLANS):
            planned, text = True, _written_out(words, at, speller)
            after = None if text is None else at.read(text)
            if text is not None and after and usable(written + text):
                if after.is_complete:
                    return written + text
                if attempt == 0:
                    queue += _insertions(at, text)
        if planned and len(queue) < _DETOURS:
            moves = ((piece, at.read(piece)) for piece in (*_owed(at), *pieces()))
            queue += [(written + piece, after) for piece, after in moves if after]
    return None


def _owed(cursor: Cursor) -> list[bytes]:
    """What the automaton on the whole text still wants to see."""
    example = None if cursor.whole.accepting else cursor.whole.texts.example()
    return [example] if example else []


def _insertions(cursor: Cursor, text: bytes) -> Iterator[tuple[bytes, Cursor]]:
    for cut in range(len(text) + 1):
        if at := cursor.read(text[:cut]):
            yield from ((text[:cut] + o, after) for o in _owed(at) if (after := at.read(o)))


def _written_out(words: list[Word], cursor: Cursor, speller: Speller) -> bytes | None:
    """The plan's text, with ignored text or other spellings wherever lexemes would run together."""
    texts: dict[Gap | None, bytes] = {None: b""}
    for index, word in enumerate(words):
        following = words[index + 1] if index + 1 < len(words) else None
        reached: dict[Gap | None, bytes] = {}
        for spelling in _spellings(word, speller):
            for gap, before in texts.items():
                for between, start in _separated(gap, cursor, speller):
                    places = [word.place] if word.place else start.starts(spelling[0])
                    rest = spelling if word.place else spelling[1:]
                    gaps = [
                        after
                        for after in _gaps_after(places, rest, word.terminal)
                        if _can_follow(after, following, cursor, speller)
                    ]
                    for after in gaps:
                        reached.setdefault(after, before + between + spelling)
                    if gaps:
                        break
            if reached:
                break
        texts = reached
    for gap, before in texts.items():
        for between, end in _separated(gap, cursor, speller):
            if end.can_end:
                return before + between
    return None


def _spellings(word: Word, speller: Speller) -> Iterator[bytes]:
    yield word.text
    if word.place:
        yield from islice(speller.rests(word.place, word.terminal, word.state), _OTHER_TEXTS)
    else:
        yield from islice(speller.whole_texts(word.terminal, word.state), _OTHER_TEXTS)


def _can_follow(gap: Gap, word: Word | None, cursor: Cursor, speller: Speller) -> bool:
    if word is None:
        return any(end.can_end for _, end in _separated(gap, cursor, speller))
    return any(
        any(_gaps_after(start.starts(text[0]), text[1:], word.terminal))
        for text in _spellings(word, speller)
        for _, start in _separated(gap, cursor, speller)
    )


def _separated(gap: Gap | None, cursor: Cursor, speller: Speller) -> Iterator[tuple[bytes, Gap]]:
    """No ignored text, then one lexeme of it, then two: a comment may need its line end."""
    yield b"", (gap := gap or cursor.engine.lexer.open_gap)
    found = [(b"", gap)]
    for _ in range(2):
        latest, found = found, []
        for before, start in latest:
            for text in speller.separators:
                for after in _gaps_after(start.starts(text[0]), text[1:], IGNORED):
                    found.append((before + text, after))
                    yield found[-1]


def _gaps_after(places: Iterable[Place], text: bytes, terminal: Terminal) -> Iterator[Gap]:
    ends = filter(None, (place.run(text) for place in places))
    endings = chain.from_iterable(end.endings for end in ends)
    return (gap for ended, gap in endings if ended is terminal)
