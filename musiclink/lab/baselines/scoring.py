"""Makes a matcher of anything that gives each pair one score."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import polars as pl

from musiclink.core.progress import Progress, silent
from musiclink.matching.calibration import calibrated, fit_logistic
from musiclink.matching.candidates import CandidatePairs

Scorer = Callable[[pl.DataFrame, CandidatePairs, Progress], np.ndarray]


@dataclass(frozen=True)
class ScoringMatcher:
    scorer: Scorer
    calibration: dict[str, float]
    method: str
    reads_context: ClassVar[bool] = False

    @classmethod
    def calibrated_on(
        cls, pairs: pl.DataFrame, candidates: CandidatePairs, scorer: Scorer, method: str, progress: Progress = silent
    ) -> ScoringMatcher:
        """`pairs` have a `label`, and the scorer was not trained on them."""
        return cls(scorer, calibration_of(scorer(pairs, candidates, progress), pairs["label"]), method)

    def screen(self, pairs: pl.DataFrame) -> pl.DataFrame:
        return pairs

    def judge(self, candidates: CandidatePairs, context: pl.DataFrame, progress: Progress) -> pl.DataFrame:
        scores = pl.DataFrame({"score": self.scorer(candidates.pairs, candidates, progress)})
        log_odds = scores.select(calibrated(self.calibration)).to_series()
        return candidates.pairs.with_columns(log_odds=log_odds, method=pl.lit(self.method))


def calibration_of(scores: np.ndarray, labels: pl.Series) -> dict[str, float]:
    return fit_logistic(pl.DataFrame({"score": scores, "label": labels}), ["score"])
