"""Masks are computed between starting the model and waiting for it."""

import pytest

from chopchop import Constraint, Matcher, generate
from tests.decoding.toys import END, ToyModel


class Overlapping(ToyModel):
    is_running = False

    def predictor(self):
        return self

    def __call__(self, sequences):
        return self.predict(sequences)

    def start(self, sequences):
        self.is_running = True

        def wait():
            self.is_running = False
            return self.predict(sequences)

        return wait


@pytest.mark.parametrize("options", [{"top_k": 2}, {"measure_mass": True}, {"strategy": "smc"}])
def test_masks_that_will_be_needed_are_computed_while_the_model_runs(options, monkeypatch):
    weights, constraint = {"a": 3, "b": 2, "c": 1, END: 1}, Constraint.from_regex("[ac]{3}b")
    plain = generate(ToyModel("abc", weights), "", constraint, seed=1, **options)
    model, during, mask = Overlapping("abc", weights), [], Matcher.mask
    monkeypatch.setattr(Matcher, "mask", lambda self: during.append(model.is_running) or mask(self))
    result = generate(model, "", constraint, seed=1, **options)
    assert result.finished and result.tokens == plain.tokens
    assert len(during) >= 5 and all(during)
