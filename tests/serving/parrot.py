"""A toy model that says what its prompt has in «guillemets», and constraints that misbehave."""

import re
import time

import numpy as np

from chopchop import Constraint, Grammar, Option, Recipe, Vocabulary, done, pruner
from chopchop.decoding.messages import as_text

END = 256


class Parrot:
    """It has a token for each byte. Once it has been led off its text, it wants to end.

    `«ab»...` goes on without end, and with `«crash»` the forward pass fails. Each of `special` is a
    token that is no text, as the tags of many chat templates are.
    """

    context_length = 5000

    def __init__(self, template=None, special=()):
        self.template, self.passes, self.seconds, self.is_mute = template, [], 0, False
        self.spellings = [*(bytes([byte]) for byte in range(256)), b""]
        self.spellings += [tag.encode() for tag in special]
        self.vocabulary = Vocabulary([*self.spellings[:256], None, *[None] * len(special)], [END])
        self._token = re.compile(b"|".join([*map(re.escape, self.spellings[257:]), b"."]), re.S)
        self._ids = {data: token for token, data in enumerate(self.spellings)}

    def encode(self, prompt, opening):
        return self.encode_rendered(prompt if isinstance(prompt, str) else as_text(prompt), opening)

    def encode_rendered(self, text, opening):
        return self._spelled((text + opening).encode())

    def _spelled(self, data):
        return [self._ids[piece] for piece in self._token.findall(data)]

    def predictor(self):
        return lambda sequences: self._predict(sequences)

    def _predict(self, sequences):
        texts = [b"".join(self.spellings[token] for token in tokens) for tokens in sequences]
        self.passes.append(texts)
        time.sleep(self.seconds)
        logits = np.zeros((len(texts), len(self.spellings)))
        for row, text in zip(logits, texts, strict=True):
            row[END if self.is_mute else self._wish(text)] = 30
        return logits

    def _wish(self, text):
        wishes = re.findall("«(.*?)»(\\.\\.\\.)?".encode(), text, re.S)
        wanted, is_endless = wishes[-1] if wishes else (b"", b"")
        if wanted == b"crash":
            raise RuntimeError("the device is on fire")
        rest = text.rpartition("»".encode())[2]
        said = next(n for n in range(len(wanted), -1, -1) if rest.endswith(wanted[:n]))
        return [*self._spelled(wanted[said:] or (is_endless and wanted)), END][0]


def _letters(at_second_letter):
    @pruner
    def watch(node):
        if done(node.children[0]):
            at_second_letter()
        return node

    return Constraint(Grammar('start: X Y Z\nX: "x"\nY: "y"\nZ: "z"'), watch)


def _spin():
    while True:
        pass


def endless():
    return _letters(_spin)


def broken():
    return _letters(lambda: 1 / 0)


def greedy():
    def build():
        hoard = b"x" * 200_000_000
        time.sleep(5)
        return hoard

    return Recipe("takes much memory", build)


def even():
    return Constraint.from_regex("[0-9]").checked_by(lambda text: int(text) % 2 == 0)


def undecided():
    return Constraint.from_regex("x").checked_by(lambda text: _spin())


def careless():
    """Its author has not said whether `path` is safe."""
    options = (Option("path", "a file of one word"), Option("times", "how many", kind="integer"))
    return Recipe("x", lambda times=1, path="": Constraint.from_regex("x" * times), options=options)
