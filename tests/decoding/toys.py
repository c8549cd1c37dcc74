"""Models small enough to enumerate."""

import numpy as np

from chopchop import Vocabulary

END = "<end>"


class ToyModel:
    """`next_probabilities(text)` maps tokens, and END, to weights, given the answer so far.

    It may be a dict, for a model with no memory. Prompts are ignored.
    """

    context_length = None

    def __init__(self, tokens, next_probabilities, **vocabulary_options):
        self.names = [END, *tokens]
        spellings = [t.encode() if isinstance(t, str) else t for t in tokens]
        self.vocabulary = Vocabulary([None, *spellings], [0], **vocabulary_options)
        self.next_probabilities = next_probabilities
        self.calls = []

    def encode(self, prompt, opening):
        """The end token stands for the prompt. Longest tokens first, as far as they go."""
        tokens, data = [0], opening.encode()
        while fits := [t for t in self.vocabulary.tokens if t and data.startswith(t)]:
            tokens.append(self.vocabulary.tokens.index(longest := max(fits, key=len)))
            data = data[len(longest) :]
        return tokens

    def decode(self, tokens):
        return b"".join(self.vocabulary.tokens[t] or b"" for t in tokens).decode(errors="replace")

    def predictor(self):
        return self.predict

    def predict(self, sequences):
        texts = [self.decode(sequence) for sequence in sequences]
        self.calls.append(texts)
        rule = self.next_probabilities
        weights = [rule(text) if callable(rule) else rule for text in texts]
        with np.errstate(divide="ignore"):
            return np.log([[row.get(name, 0.0) for name in self.names] for row in weights])


def scripted(*script, others=()):
    """A model that wants to write these tokens and end. Any other token is far less likely."""
    tokens = list(dict.fromkeys([*script, *others]))

    def next_probabilities(text):
        wanted = [t for i, t in enumerate(script) if "".join(script[:i]) == text]
        return dict.fromkeys([END, *tokens], 1e-9) | {wanted[0] if wanted else END: 1.0}

    return ToyModel(tokens, next_probabilities)
