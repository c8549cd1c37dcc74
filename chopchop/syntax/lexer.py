"""Lark's lexers, one byte at a time.

Lark ends a lexeme where `re.match` does, which can depend on bytes not yet read. So wherever a
lexeme may end, it does, under a guard: that no match which `re` prefers comes later. A guard is a
condition on the rest of the text, and usually the next byte settles it.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from chopchop.automata import regex
from chopchop.automata.patterns import parse
from chopchop.automata.regex import TRUE, Condition, Past, Read, RegexPoint, RegexProgram, Strand
from chopchop.limits import Limits
from chopchop.syntax.contexts import IN_BRACKETS, NO_TEAM, Layout
from chopchop.syntax.ebnf import TerminalDefinition
from chopchop.syntax.rules import IGNORED, Terminal, indexes_in


class Core:
    """Where the terminals' patterns are inside a lexeme: a lexer state without its guard.

    The `threads` compete for the match, best first. The `keywords` only decide whether a name that
    has matched is a keyword. The `past` is what lookbehinds need to know.
    """

    __slots__ = ("candidates", "cuts", "keywords", "next", "past", "threads")

    def __init__(
        self,
        threads: tuple[Strand, ...],
        keywords: frozenset[RegexPoint],
        past: Past,
        candidates: int,
    ) -> None:
        self.threads, self.keywords, self.past = threads, keywords, past
        self.candidates = candidates
        self.cuts = regex.past_cuts(past | keywords)
        for node, condition in threads:
            self.cuts |= regex.cuts_of(condition) | (node.cuts if type(node) is Read else 0)
        self.next: dict[int, Core | None] = {}
        """By the first byte of each range between two cuts."""


class LexemeEnd:
    """A lexeme ends as `terminal` before some byte, with which the next lexeme `starts`."""

    __slots__ = ("_boundary", "_byte", "_starts", "candidates", "terminal")

    def __init__(self, terminal: Terminal, boundary: LexemeBoundary, byte: int) -> None:
        self.terminal, self._boundary, self._byte = terminal, boundary, byte
        self._starts = boundary.starts(byte)
        self.candidates = 0
        """The terminals that the next lexeme may be, in any team."""
        for lexer_state in self._starts:
            self.candidates |= lexer_state.candidates

    def starts(self, team: int) -> tuple[LexerState, ...]:
        return self._boundary.within(team).starts(self._byte) if team else self._starts


class Move:
    """What a byte can do: go on `inside` the lexeme, or follow one of its `endings`."""

    __slots__ = ("endings", "inside")

    def __init__(self, inside: LexerState | None, endings: list[LexemeEnd]) -> None:
        self.inside, self.endings = inside, endings


class LexerState:
    """A state of the lexer inside a lexeme.

    After `i`, the `candidates` may be a name and the keyword `if`, and `endings` says that the
    lexeme is a name if it ends here. `step` goes on with the lexeme, and `move` may also end it.
    """

    __slots__ = (
        "_lexer",
        "_moves",
        "candidates",
        "core",
        "cuts",
        "endings",
        "guard",
        "next",
        "weight",
    )

    def __init__(self, lexer: Lexer, core: Core, guard: Condition) -> None:
        self._lexer, self.core, self.guard = lexer, core, guard
        self.next: dict[int, LexerState | None] = {}
        self._moves: dict[int, Move] = {}
        self.candidates = core.candidates
        """The terminals that the lexeme may yet turn out to be."""
        self.endings = tuple([end for end in lexer.endings(core, guard) if end[1].is_passable])
        """What the lexeme is if it ends here, and the boundary after it."""
        self.cuts = core.cuts | regex.cuts_of(guard)
        self.weight = sum(
            [1 + regex.size_of(test) for _, test in core.threads], regex.size_of(guard)
        )
        """The states of the regular expressions that it is in at once."""

    def step(self, byte: int) -> LexerState | None:
        if byte not in self.next:
            if (alike := regex.first_alike(self.cuts, byte)) not in self.next:
                self.next[alike] = self._lexer.stepped(self.core, self.guard, alike)
            self.next[byte] = self.next[alike]
        return self.next[byte]

    def move(self, byte: int) -> Move:
        move = self._moves.get(byte)
        if move is None:
            endings = [LexemeEnd(ended, boundary, byte) for ended, boundary in self.endings]
            move = self._moves[byte] = Move(self.step(byte), [e for e in endings if e.candidates])
        return move

    def run(self, data: bytes) -> LexerState | None:
        lexer_state = self
        for byte in data:
            if (after := lexer_state.step(byte)) is None:
                return None
            lexer_state = after
        return lexer_state

    def ends_as(self, terminal: Terminal) -> bool:
        return any(ended is terminal for ended, _ in self.endings)


class LexemeBoundary:
    """A state of the lexer between two lexemes.

    After the name `ab` it has the guard that no letter comes next. `starts` gives the states after
    the next lexeme's first byte, one for each team that can read it.
    """

    __slots__ = (
        "_guard",
        "_guard_cuts",
        "_guards",
        "_lexer",
        "_past",
        "_starts",
        "_within",
        "can_end",
        "is_passable",
        "team",
    )

    def __init__(self, lexer: Lexer, past: Past, guard: Condition, team: int) -> None:
        self._lexer, self._past, self._guard, self.team = lexer, past, guard, team
        self._within: dict[int, LexemeBoundary] = {}
        self._starts: dict[int, tuple[LexerState, ...]] = {}
        self._guard_cuts = regex.cuts_of(guard) | regex.past_cuts(past)
        self._guards: dict[int, Condition] = {}
        self.can_end = regex.holds_at_end(guard)
        self.is_passable = lexer.program.may_hold(guard, past)

    def within(self, team: int) -> LexemeBoundary:
        """The same boundary, where the parser's context has `team` compete for the next lexeme."""
        if team == self.team:
            return self
        if team not in self._within:
            self._within.setdefault(
                team, LexemeBoundary(self._lexer, self._past, self._guard, team)
            )
        return self._within[team]

    def starts(self, byte: int) -> tuple[LexerState, ...]:
        if byte not in self._starts:
            cores, guard = self._entered(byte)
            self._starts[byte] = tuple([self._lexer.state_of(core, guard) for core in cores])
        return self._starts[byte]

    @property
    def cuts(self) -> int:
        cuts = self._guard_cuts
        for core in self._lexer.first_cores(self._past, self.team):
            cuts |= core.cuts
        return cuts

    def admits(self, byte: int) -> bool:
        """Whether `starts` has any, without building them."""
        return len(self._entered(byte)[0]) > 0

    def _entered(self, byte: int) -> tuple[list[Core], Condition]:
        guard = self._guard_after(byte)
        return self._lexer.second_cores(self._past, byte, self.team) if guard else [], guard

    def _guard_after(self, byte: int) -> Condition:
        if (alike := regex.first_alike(self._guard_cuts, byte)) not in self._guards:
            program = self._lexer.program
            past = program.past_after(self._past, byte)
            self._guards[alike] = program.derive(self._guard, byte, past)
        return self._guards[alike]


class Lexer:
    """Builds the states of a lexer as they are visited.

    The terminals that compete for a lexeme are a *team*. The basic lexer has one team of all
    terminals, and the dynamic one a team for each terminal alone. With a `layout`, the parser's
    context names the team, and callers that have no context get each terminal alone, which admits
    all that any team does.
    """

    def __init__(
        self,
        tokens: Sequence[TerminalDefinition],
        terminals: dict[str, Terminal],
        basic: bool,
        limits: Limits,
        layout: Layout | None = None,
    ) -> None:
        self._limits, self._terminals, self.layout = limits, terminals, layout
        # A match's label is an index into this list: a token, and what it counts as.
        entries = [(token, IGNORED) for token in tokens if token.ignored and not basic]
        for token in tokens:
            entries.append((token, IGNORED if token.ignored and basic else terminals[token.name]))
            if layout and entries[-1][1] is layout.line_break:
                entries.append((token, IGNORED))
        self._entries = entries
        self._counts_as = [terminal for _, terminal in entries]
        self.program = RegexProgram([parse(token.regex) for token, _ in entries])
        labels = {token.name: label for label, (token, _) in reversed(list(enumerate(entries)))}
        self._keywords = [
            [(labels[name], terminals[name]) for name in token.keywords] if basic else []
            for token, _ in entries
        ]
        self._teams = [[label] for label in range(len(entries))]
        if basic and not layout:
            self._teams = [list(range(len(entries)))]
        self._first_cores: dict[tuple[Past, int], list[Core]] = {}
        self._second_cores: dict[tuple[Past, int, int], list[Core]] = {}
        self._cores: dict[tuple[tuple[Strand, ...], frozenset[RegexPoint], Past], Core] = {}
        self._states: dict[tuple[Core, Condition], LexerState] = {}
        self._boundaries: dict[tuple[Past, Condition], LexemeBoundary] = {}
        self._origins: dict[int, list[LexerState]] | None = None
        self.open_boundary = self._boundary_of(self.program.no_past, TRUE)
        self.start = LexerState(self, self._core((), frozenset(), self.program.no_past), TRUE)
        """Before the text: as if at the end of ignored text."""
        self.start.candidates, self.start.endings = IGNORED.first, ((IGNORED, self.open_boundary),)
        self.fits: dict[tuple[LexerState, Terminal], bool] = {}
        """Whether a lexeme in some state can still become a terminal."""
        self.picky = self._picky()
        """The terminals whose lookbehind some text fails, such as one that shuns a line break."""
        self.followers: dict[LexerState, int] = {}
        """The picky terminals that can come after ignored text that is in some state."""

    @property
    def size(self) -> int:
        """The number of states that it has built."""
        return len(self._states)

    def origins(self, terminal: Terminal) -> list[LexerState]:
        """The states before the first byte of `terminal`: one for each past that matters."""
        if self._origins is None:
            origins: dict[int, list[LexerState]] = {}
            cores = [core for past in self._pasts() for core in self.first_cores(past)]
            for core in dict.fromkeys(cores):
                lexer_state = self.state_of(core, TRUE)
                for index in indexes_in(lexer_state.candidates):
                    origins.setdefault(index, []).append(lexer_state)
            self._origins = origins
        return self._origins.get(terminal.index, [])

    def _picky(self) -> int:
        """The terminals that can begin after some texts, and not after others."""
        somewhere, anywhere = 0, -1
        for past in self._pasts():
            here = 0
            for core in self.first_cores(past):
                here |= core.candidates
            somewhere, anywhere = somewhere | here, anywhere & here
        return somewhere & ~anywhere & ~IGNORED.first

    def _pasts(self) -> list[Past]:
        """One past for each set of lookbehinds that can hold together."""
        pasts = [self.program.no_past]
        seen = set(pasts)
        visited = 0
        for past in pasts:
            cuts = regex.past_cuts(past) | 1
            visited += len(past) * cuts.bit_count()
            if visited > self._limits.automaton_states:
                raise self._limits.exceeded("automaton_states", "states of the lookbehinds")
            for byte in range(256):
                if cuts >> byte & 1 and (after := self.program.past_after(past, byte)) not in seen:
                    seen.add(after)
                    pasts.append(after)
        holding = [frozenset(node for node in past if type(node) is RegexPoint) for past in pasts]
        return [self.program.no_past | matches for matches in dict.fromkeys(holding)]

    def first_cores(self, past: Past, team: int = NO_TEAM) -> list[Core]:
        """Each team's core before the first byte of a lexeme."""
        if (past, team) not in self._first_cores:
            teams = [self._members(team)] if team else self._teams
            self._first_cores[past, team] = [self._first_core(labels, past) for labels in teams]
        return self._first_cores[past, team]

    def _members(self, team: int) -> list[int]:
        """The labels of a context's team. A line break has two, of which one counts as ignored."""
        labels = []
        for label, (token, counts_as) in enumerate(self._entries):
            own = self._terminals[token.name]
            if self.layout and own is self.layout.line_break and not token.ignored:
                is_member = (counts_as is IGNORED) == (team & IN_BRACKETS != 0)
            else:
                is_member = token.ignored or team & own.first != 0
            if is_member:
                labels.append(label)
        return labels

    def _first_core(self, labels: list[int], past: Past) -> Core:
        """A keyword does not compete if a member of its team finds it, as a name finds `if`."""
        starts, members = self.program.starts, set(labels)
        found = [(host, k) for host in labels for k, _ in self._keywords[host] if k in members]
        embedded = {keyword for _, keyword in found if self._entries[keyword][0].embedded}
        rivals = [(starts[label], TRUE) for label in labels if label not in embedded]
        keywords = [starts[k] for host, k in found if self._counts_as[host] is not IGNORED]
        return self._core(self._ranked(rivals, past), self.program.reached(keywords), past)

    def second_cores(self, past: Past, byte: int, team: int) -> list[Core]:
        """Those of `first_cores` that can read `byte`, after it."""
        if (past, byte, team) not in self._second_cores:
            cores = [self._after(core, byte) for core in self.first_cores(past, team)]
            self._second_cores[past, byte, team] = [core for core in cores if core is not None]
        return self._second_cores[past, byte, team]

    def stepped(self, core: Core, guard: Condition, byte: int) -> LexerState | None:
        if (after := self._after(core, byte)) is None:
            return None
        guard = self.program.derive(guard, byte, after.past)
        return self.state_of(after, guard) if guard else None

    def _after(self, core: Core, byte: int) -> Core | None:
        if (alike := regex.first_alike(core.cuts, byte)) not in core.next:
            core.next[alike] = self._read(core, alike)
        return core.next[alike]

    def _read(self, core: Core, byte: int) -> Core | None:
        program, threads = self.program, core.threads
        read = [(after, test) for node, test in threads if (after := program.read(node, byte))]
        if not read:
            return None
        past = program.past_after(core.past, byte)
        ranked = self._ranked([(at, program.derive(test, byte, past)) for at, test in read], past)
        return self._core(ranked, program.moved(core.keywords, byte), past) if ranked else None

    def _ranked(self, origins: list[Strand], past: Past) -> tuple[Strand, ...]:
        """Threads go on only if no match before them holds."""
        ranked = []
        unbeaten = TRUE
        for node, condition in self.program.threads(origins, past):
            ranked.append((node, regex.both(condition, unbeaten)))
            if type(node) is RegexPoint:
                if condition is TRUE:
                    break
                unbeaten = regex.both(unbeaten, regex.negation(condition))
        return tuple(ranked)

    def _core(
        self, threads: tuple[Strand, ...], keywords: frozenset[RegexPoint], past: Past
    ) -> Core:
        if (core := self._cores.get(key := (threads, keywords, past))) is None:
            made = Core(threads, keywords, past, self._candidates(threads, keywords))
            core = self._cores.setdefault(key, made)
        return core

    def _candidates(self, threads: tuple[Strand, ...], keywords: frozenset[RegexPoint]) -> int:
        alive = {node.label for node in keywords}
        bits = 0
        for label in {node.label for node, _ in threads}:
            bits |= self._counts_as[label].first
            is_host = len(alive) > 0 and self._counts_as[label] is not IGNORED
            for keyword, terminal in self._keywords[label] if is_host else ():
                bits |= terminal.first if keyword in alive else 0
        return bits

    def endings(self, core: Core, guard: Condition) -> list[tuple[Terminal, LexemeBoundary]]:
        """Each match that has been reached, guarded so that no match before it comes later."""
        threads, keywords, past = core.threads, core.keywords, core.past
        spelled = {node.label for node in keywords if type(node) is RegexPoint}
        endings = []
        for rank, (node, condition) in enumerate(threads):
            if type(node) is RegexPoint:
                rivals = regex.will_match(t for t in threads[:rank] if type(t[0]) is Read)
                after = regex.both(regex.both(guard, condition), regex.negation(rivals))
                own = self._counts_as[node.label]
                words = [terminal for k, terminal in self._keywords[node.label] if k in spelled]
                ended = words[0] if words and own is not IGNORED else own
                endings.append((ended, self._boundary_of(past, after)))
        return endings

    def state_of(self, core: Core, guard: Condition) -> LexerState:
        lexer_state = self._states.get((core, guard))
        return lexer_state or self._states.setdefault((core, guard), LexerState(self, core, guard))

    def _boundary_of(self, past: Past, guard: Condition) -> LexemeBoundary:
        boundary = self._boundaries.get((past, guard))
        return boundary or self._boundaries.setdefault(
            (past, guard), LexemeBoundary(self, past, guard, NO_TEAM)
        )


class AnySplitLexer(Lexer):
    """A lexeme may end at any match, and not only at the one that `re` prefers."""

    def _ranked(self, origins: list[Strand], past: Past) -> tuple[Strand, ...]:
        return tuple(sorted(self.program.threads(origins, past), key=lambda t: id(t[0])))

    def endings(self, core: Core, guard: Condition) -> list[tuple[Terminal, LexemeBoundary]]:
        threads, past = core.threads, core.past
        return [
            (self._counts_as[node.label], self._boundary_of(past, regex.both(guard, condition)))
            for node, condition in threads
            if type(node) is RegexPoint
        ]


def matches_whole(pattern: str, limits: Limits) -> Callable[[str], bool]:
    """A test of whether `re.match` takes all of a text. Unlike `re`, it never backtracks."""
    only = TerminalDefinition("", pattern, None, False, (), False)
    boundary = Lexer([only], {"": Terminal("", 2)}, False, limits).open_boundary

    def matches(text: str) -> bool:
        data = text.encode(errors="surrogatepass")
        ends = [lexer_state.run(data[1:]) for lexer_state in boundary.starts(data[0])]
        return any(after.can_end for end in ends if end for _, after in end.endings)

    return matches
