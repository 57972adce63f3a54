"""Turns a model's scores into log-odds that can be taken at their word."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

# A weight for each score that is read, and a `bias`.
Weights = dict[str, float]
# A transformer's scores level off at about these log-odds, so what lies beyond gets a slope of its own.
PLATEAU = 4.0
# Which way each of these may move a pair's odds, so that a higher score never means a less likely pair.
STANDING = {"text_log_odds": 1, "beyond_plateau": 1, "lead": 1, "rival_score": -1}
# A step that moves no log-odds by more than this leaves the curvature much the same, and so cannot overshoot.
SAFE_STEP = 0.5


def calibrated(weights: Mapping[str, float]) -> pl.Expr:
    scores = (pl.col(name) * weight for name, weight in weights.items() if name != "bias")
    return sum(scores, pl.lit(weights["bias"])).cast(pl.Float32)


def fit_logistic(
    pairs: pl.DataFrame,
    scores: Sequence[str],
    prior: Mapping[str, float] | None = None,
    pull: float = 1,
    start: Weights | None = None,
) -> Weights:
    """Against `label`, by Newton's method. Few pairs get much the `prior`: by default, the first score as it is.

    A `start` near the answer only saves steps.
    """
    names = [*scores, "bias"]
    rows = np.array([*(pairs[name].to_numpy() for name in scores), np.ones(len(pairs))], float).T
    labels = pairs["label"].cast(pl.Float64).to_numpy()
    centre = np.array([(prior or {names[0]: 1}).get(name, 0) for name in names], float)

    def cost(weights: np.ndarray) -> float:
        log_odds = rows @ weights
        return (np.logaddexp(0, log_odds) - labels * log_odds).sum() + pull * np.square(weights - centre).sum() / 2

    weights = np.array([start[name] for name in names]) if start else centre
    for _ in range(50):
        chances = (1 + np.tanh(rows @ weights / 2)) / 2
        curvature = (rows.T * chances * (1 - chances)) @ rows + pull * np.eye(len(names))
        step = np.linalg.solve(curvature, rows.T @ (chances - labels) + pull * (weights - centre))
        if np.abs(step).max() < 1e-6:
            break
        # A whole step can overshoot where the scores are extreme.
        while np.abs(rows @ step).max() > SAFE_STEP and cost(weights - step) > cost(weights):
            step /= 2
        weights = weights - step
    return dict(zip(names, weights.round(4).tolist(), strict=True))


def with_standing(pairs: pl.DataFrame) -> pl.DataFrame:
    """Adds STANDING to whole recordings' pairs that have a transformer's `text_log_odds`.

    A transformer sees one pair at a time, and so believes every namesake. Its score means more where no rival has one.
    """
    own = pl.col("text_log_odds")
    first, second = own.max().over("recording"), own.sort(descending=True).get(1, null_on_oob=True).over("recording")
    rival = pl.when(own == first).then(second).otherwise(first).fill_null(-np.inf)
    return pairs.with_columns(
        beyond_plateau=(own - PLATEAU).clip(0), lead=(own - rival).clip(-PLATEAU, PLATEAU), rival_score=rival.clip(0)
    )


def fit_standing(pairs: pl.DataFrame) -> Weights:
    """From held-out pairs `with_standing`. A weight that comes out with the wrong sign is left out."""
    pairs = pairs.drop_nulls("label")
    # Platt's (1999) targets: a hundred right pairs cannot show that one in a thousand is wrong.
    doubt = 1 / (pl.len().over("label") + 2)
    pairs = pairs.with_columns(label=pl.when("label").then(1 - doubt).otherwise(doubt))
    scores = list(STANDING)
    while True:
        weights = fit_logistic(pairs, scores, prior={"bias": 0})
        sound = [name for name in scores if weights[name] * STANDING[name] >= 0]
        if sound == scores:
            return dict.fromkeys(STANDING, 0.0) | weights
        scores = sound
