"""The automaton of regular expression literals, against `tsc`."""

import random

import pytest

from benchmarks.typescript_crossings import Crossing, verdicts
from chopchop.pruners.typescript.regex_literals import REGEX_LITERAL

_STARTS = 400
PIECES = r"""a z 1 - . ^ $ | * + ? ( ) ( )
(?: (?= (?<! (?<n> (?<m> (?i: [ ] [ ] [^ { } {2} {1,} {2,10}
{3,2} , \d \w \b \B \1 \2 \0 \k<n> \k \- \/ \" \e \n \cA \c \x41 \x4 \u0041 \ud83d \u{1F600} \p{L}
\p{Script=Han} \P é 😀 a-z 9-0""".split()
ORDINARY = r"""/(?<year>\d{4})-(?<month>\d{2})\k<year>/ /(\w)\1+/gy /^[\w-.]+@([\w-]+\.)+\w{2,4}$/i
/[^\p{L}\p{N}]/gu /(?<=(^|\n)file:)[^\t]+(?=\tx)/g /[\u4e00-\u9fa5!-~]/ /{{(.*?)}}/ /\${(\w+)}/d
/[.*+?^${}()|[\]\\]/g /((((a)|b)*)+)?/ /[а-яё]/ /[\x00-\x1F]\0/""".split()


def after(text):
    state = REGEX_LITERAL
    for byte in text.encode():
        state = state and state.step(byte)
    return state


def test_ordinary_literals_are_accepted():
    assert [text for text in ORDINARY if not (after(text) and after(text).accepting)] == []


def test_the_example_after_a_random_start_is_a_literal_that_tsc_accepts(node):
    generator, literals, starts = random.Random(0), set(ORDINARY), 0
    for _ in range(_STARTS):
        text = "/a"
        for piece in generator.choices(PIECES, k=generator.randrange(1, 12)):
            text += piece if after(text + piece) else ""
        text = text[: generator.randrange(2, len(text) * 3)]
        if (example := after(text).example()) is not None:
            starts, text = starts + 1, text + example.decode()
            assert after(text).accepting
            literals |= {text + flag for flag in ("", "u") if after(text + flag)}
    assert starts > 0.98 * _STARTS
    found = verdicts(Crossing(f"function f() {{ {text}; }}", None) for text in sorted(literals))
    assert [(crossing.text, error) for crossing, error in found if error] == []


@pytest.mark.parametrize("start", ["/", "/\\", "/[", "/[é-", "/[😀-", "/\\-[a-", "/(", "/a{"])
def test_half_a_character_is_refused_or_has_an_example(start):
    """Without one, a mask would search through all the characters that start so."""
    for character in "é\u07ff\u0800\u2028\ud7ff\uffff😀\U0010ffff":
        data, state = character.encode(), after(start)
        for count in range(1, len(data)):
            if state := state and state.step(data[count - 1]):
                assert after((start.encode() + data[:count] + state.example()).decode()).accepting
        assert state or not after(start + character)


def test_the_start_of_any_name_of_a_group_can_be_finished():
    for start in ("/(?<", "/(?<a", "/(?<a>)(?<a", "/\\p{L}((?<$1"):
        assert after(start).exact and after(start + after(start).example().decode()).accepting
    assert after("/(?<1") is None and after("/(?<é") is None
