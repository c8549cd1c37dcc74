"""95% intervals for a share of successes, and for the difference of two on the same tasks."""

from collections.abc import Sequence
from math import sqrt
from statistics import NormalDist, fmean, pvariance
from typing import NamedTuple

from scipy.stats import binomtest

_Z = NormalDist().inv_cdf(0.975)


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def share(outcomes: Sequence[bool]) -> Estimate:
    """The share of successes, with Wilson's interval."""
    low, high = binomtest(sum(outcomes), len(outcomes)).proportion_ci(method="wilson")
    return Estimate(fmean(outcomes), float(low), float(high))


def paired_difference(differences: Sequence[float]) -> Estimate:
    """The mean of one difference (-1 to 1) for each task, with Bonett and Price's interval.

    That is Wald's interval after adding one task won and one lost, which keeps it from closing
    up when few tasks differ. Repeats of a task are averaged first, so they do not narrow it.
    """
    padded = [*differences, 1.0, -1.0]
    middle, radius = fmean(padded), _Z * sqrt(pvariance(padded) / len(padded))
    return Estimate(fmean(differences), max(-1.0, middle - radius), min(1.0, middle + radius))
