"""Measures the precision of a run's automatic links from people's verdicts on a random sample of them."""

from dataclasses import dataclass
from math import sqrt
from statistics import NormalDist

import numpy as np
import polars as pl

from musiclink.core.schemas import BY_PERSON, LINKED

CONFIDENCE = 0.95
UNJUDGED, RIGHT, WRONG = range(3)
# The `source` of a decision that was made while working down the sample.
SAMPLE_SOURCE = "review page, sample"


@dataclass(frozen=True)
class Precision:
    size: int
    right: int
    wrong: int
    skipped: int
    estimate: float | None
    low: float
    high: float


def draw_sample(items: pl.DataFrame, size: int, seed: int) -> np.ndarray:
    """Items in the order drawn, so that the first so many are a random sample too."""
    automatic = items.filter(
        pl.col("match_status") == LINKED, pl.col("match_method").ne_missing(BY_PERSON), pl.col("key").is_not_null()
    )
    return np.random.default_rng(seed).permutation(automatic["item"].to_numpy())[:size]


def measure(verdicts: np.ndarray, is_sampled: np.ndarray) -> Precision:
    """From the sample's verdicts, in the order drawn, and which of them were made while working down it.

    Only the links as far as people have got count: one that was picked out from another list was not picked at random.
    People skip the hard cases, so a skipped link counts as wrong for the interval's low end and right for its high.
    """
    reached = int(np.flatnonzero(is_sampled & (verdicts != UNJUDGED)).max(initial=-1)) + 1
    while reached < len(verdicts) and verdicts[reached] != UNJUDGED:
        reached += 1
    right, wrong = (int((verdicts[:reached] == verdict).sum()) for verdict in (RIGHT, WRONG))
    low, high = wilson_interval(right, reached)[0], wilson_interval(reached - wrong, reached)[1]
    estimate = right / (right + wrong) if reached else None
    return Precision(len(verdicts), right, wrong, reached - right - wrong, estimate, low, high)


def wilson_interval(successes: int, trials: int) -> tuple[float, float]:
    """Wilson (1927). Unlike the normal approximation, it does not shrink to a point when no error was seen."""
    if not trials:
        return 0.0, 1.0
    z = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)
    centre, spread = successes + z * z / 2, z * sqrt(successes * (trials - successes) / trials + z * z / 4)
    return max(0.0, (centre - spread) / (trials + z * z)), min(1.0, (centre + spread) / (trials + z * z))
