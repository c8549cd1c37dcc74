import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chopchop.experiments.statistics import paired_difference, share


def test_a_share_has_wilsons_interval():
    assert share([False] * 50) == pytest.approx((0, 0, 1.96**2 / (50 + 1.96**2)), abs=1e-4)


@given(st.integers(0, 30), st.integers(0, 30), st.integers(1, 30))
def test_one_run_a_task_gives_the_closed_form_of_bonett_and_price(won, lost, tied):
    count = won + lost + tied
    up, down = (won + 1) / (count + 2), (lost + 1) / (count + 2)
    radius = 1.959964 * ((up + down - (up - down) ** 2) / (count + 2)) ** 0.5
    expected = (won - lost) / count, max(-1, up - down - radius), min(1, up - down + radius)
    found = paired_difference([1] * won + [-1] * lost + [0] * tied)
    assert found == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(("won", "lost"), [(0.02, 0.01), (0.2, 0.05), (0.3, 0.3)])
def test_the_paired_interval_covers_the_truth(won, lost):
    samples = np.random.default_rng(0).choice([1, -1, 0], (500, 72), p=[won, lost, 1 - won - lost])
    intervals = [paired_difference(sample.tolist()) for sample in samples]
    assert np.mean([low <= won - lost <= high for _, low, high in intervals]) > 0.925
