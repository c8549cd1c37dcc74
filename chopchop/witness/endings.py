"""Witnesses: a plan of the search, written out, and read back before it is trusted."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice

from chopchop.automata.texts import ALL_BYTES
from chopchop.engine.cursor import Cursor
from chopchop.syntax.lexer import LexemeBoundary, LexerState
from chopchop.syntax.rules import IGNORED, Terminal
from chopchop.syntax.spelling import Speller, representatives
from chopchop.tokens.trie import ROOT
from chopchop.tokens.vocabulary import Vocabulary
from chopchop.witness.search import Effort, Search, Word

_PLANS = 6
_DETOURS = 400
_STEPS_PER_DETOUR = 50
_QUICK = 4 * _STEPS_PER_DETOUR
_SMALL_VOCABULARY = 2_000


def ending(cursor: Cursor, effort: Effort) -> bytes | None:
    """Bytes that finish the text."""

    def pieces() -> list[bytes]:
        return [bytes((byte,)) for byte in representatives(ALL_BYTES, ALL_BYTES)]

    return _ending(cursor, cursor.engine.speller, effort, lambda text: True, pieces)


def ending_tokens(cursor: Cursor, vocabulary: Vocabulary, effort: Effort) -> list[int] | None:
    """Tokens that finish the text."""
    if (text := ending(cursor, effort)) is None:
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
        text = _ending(cursor, speller, effort, lambda t: vocabulary.spell(t) is not None, pieces)
        if text is not None:
            return vocabulary.spell(text)
    return None


def _ending(
    cursor: Cursor,
    speller: Speller,
    effort: Effort,
    usable: Callable[[bytes], bool],
    pieces: Callable[[], Sequence[bytes]],
) -> bytes | None:
    """A plan is blind to how its lexemes meet. If none reads back, write a little and try again."""
    queue = deque([(b"", cursor)])
    for attempt in range(min(_DETOURS, 1 + effort.patience // _STEPS_PER_DETOUR)):
        if not queue:
            break
        written, at = queue.popleft()
        if at.is_complete:
            return written
        patience = min(effort.patience, _QUICK) if attempt else effort.patience
        plans = Search(at.engine, speller, patience, effort).plans(at.threads, _QUICK)
        planned = False
        for text, after in _read_back(at, islice(plans, 1 if attempt else _PLANS), speller):
            planned = True
            if after and usable(written + text):
                if after.is_complete:
                    return written + text
                if attempt == 0:
                    queue += _insertions(at, text)
        if not (planned or attempt):
            return None
        if planned and len(queue) < _DETOURS:
            moves = ((piece, at.read(piece)) for piece in (*_owed(at), *pieces()))
            queue += [(written + piece, after) for piece, after in moves if after]
    # Other plans for the same text come last, since a search for them often runs to its limit.
    search = Search(cursor.engine, speller, effort.patience, effort)
    plans = search.plans(cursor.threads, effort.patience)
    for text, after in _read_back(cursor, islice(plans, _PLANS), speller):
        if after and after.is_complete and usable(text):
            return text
    return None


def _read_back(
    cursor: Cursor, plans: Iterable[list[Word]], speller: Speller
) -> Iterator[tuple[bytes, Cursor | None]]:
    for words in plans:
        text = _written_out(words, cursor.engine.lexer.open_gap, speller)
        yield (b"", None) if text is None else (text, cursor.read(text))


def _owed(cursor: Cursor) -> list[bytes]:
    """What the automaton on the whole text still wants to see."""
    example = None if cursor.whole.accepting else cursor.whole.texts.example()
    return [example] if example else []


def _insertions(cursor: Cursor, text: bytes) -> Iterator[tuple[bytes, Cursor]]:
    for cut in range(len(text) + 1):
        if at := cursor.read(text[:cut]):
            yield from ((text[:cut] + o, after) for o in _owed(at) if (after := at.read(o)))


def _written_out(words: list[Word], start: LexemeBoundary, speller: Speller) -> bytes | None:
    """The plan's text, with ignored text or other spellings where lexemes would run together."""
    tried = set()
    stack = [(b"", _ways(words[0], start, speller))]
    while stack:
        if (way := next(stack[-1][1], None)) is None:
            stack.pop()
        elif (len(stack), way[1]) not in tried:
            text, gap = way
            tried.add((len(stack), gap))
            if len(stack) < len(words):
                stack.append((text, _ways(words[len(stack)], gap, speller)))
                continue
            for between, end in _separated(gap, speller):
                if end.can_end:
                    return b"".join(piece for piece, _ in stack) + text + between
    return None


def _ways(
    word: Word, gap: LexemeBoundary, speller: Speller
) -> Iterator[tuple[bytes, LexemeBoundary]]:
    """Texts for a word that can come after `gap`, each with the gap that it leaves."""
    for text in _spellings(word, speller):
        if word.place:
            yield from ((text, after) for after in _gaps([word.place], text, word.terminal))
            continue
        for between, start in _separated(gap, speller):
            for after in _gaps(start.starts(text[0]), text[1:], word.terminal):
                yield between + text, after


def _spellings(word: Word, speller: Speller) -> Iterator[bytes]:
    yield word.text
    yield from speller.several(word.place, word.terminal, word.state)


def _separated(gap: LexemeBoundary, speller: Speller) -> Iterator[tuple[bytes, LexemeBoundary]]:
    """No ignored text, then one lexeme of it, then two: a comment may need its line end."""
    yield b"", gap
    found = [(b"", gap)]
    for _ in range(2):
        latest, found = found, []
        for before, start in latest:
            for text in speller.separators:
                for after in _gaps(start.starts(text[0]), text[1:], IGNORED):
                    found.append((before + text, after))
                    yield found[-1]


def _gaps(
    places: Iterable[LexerState], text: bytes, terminal: Terminal
) -> Iterator[LexemeBoundary]:
    ends = filter(None, (place.run(text) for place in places))
    endings = chain.from_iterable(end.endings for end in ends)
    return (gap for ended, gap in endings if ended is terminal)
