"""Measures the precision of a run's automatic links from people's verdicts on a random sample of them."""

from dataclasses import dataclass
from math import sqrt
from statistics import NormalDist

import numpy as np
import polars as pl

from musiclink.core.schemas import BY_PERSON, LINKED

CONFIDENCE = 0.95
UNJUDGED, RIGHT, WRONG = range(3)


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


def measure(verdicts: np.ndarray) -> Precision:
    """From the sample's verdicts, in the order drawn.

    People skip the hard cases, so a skipped link counts as wrong for the interval's low end and right for its high.
    """
    right, wrong = int((verdicts == RIGHT).sum()), int((verdicts == WRONG).sum())
    reached = int(np.flatnonzero(verdicts != UNJUDGED).max(initial=-1)) + 1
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
