"""Where a tag of the chat template, such as `<tool_call>`, may be written as its own token."""

from chopchop.engine.cursor import Cursor


def is_spelled_out(cursor: Cursor, tag: bytes, after_tag: Cursor) -> bool:
    """Whether the constraint asks for this very tag here, rather than for any text at all.

    Inside a JSON string, `<tool_call>` and `<llac_loot>` leave the lexer and every automaton in
    the same state, so the tag is just some text there. Under the pattern `<tool_call>[a-z]+`, the
    second is refused. Under `.*<tool_call>`, it leads to another state.
    """
    after_other = cursor.read(_scrambled(tag))
    return after_other is None or _states(after_other) != _states(after_tag)


def _scrambled(tag: bytes) -> bytes:
    """Another text with the same signs in the same places, and if possible the same letters."""
    letters = [letter for letter in tag.decode(errors="replace") if letter.isalpha()]
    if letters == letters[::-1]:
        letters = ["z" if letter == "q" else "q" for letter in letters]
    scrambled = [letters.pop() if c.isalpha() else c for c in tag.decode(errors="replace")]
    other = "".join(scrambled).encode()
    return other if other != tag else b"q" * len(tag)


def _states(cursor: Cursor) -> set[object]:
    """What the cursor will go on to accept, but for the trees that it keeps."""
    states: set[object] = {cursor.whole}
    for reading in cursor.live_readings:
        before, lexer_state = reading.before, reading.lexer_state
        states.add((lexer_state, frozenset((item.rule, item.dot) for item, _, _ in before.kernel)))
        for terminal in cursor.engine.terminals(before.explore(lexer_state.candidates)):
            states.update(map(reading.state, before.expected(terminal).states))
    return states
