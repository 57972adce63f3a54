"""The way of Katakis and Vikatos (2021): the transformer decides every candidate pair."""

from dataclasses import dataclass

import polars as pl

from musiclink.matching.calibration import calibrated
from musiclink.matching.model import Model
from musiclink.matching.survey import Survey
from musiclink.progress import Progress
from musiclink.records import BY_TRANSFORMER


@dataclass(frozen=True)
class TransformerMatcher:
    model: Model

    def screen(self, pairs: pl.DataFrame) -> pl.DataFrame:
        return pairs

    def judge(self, survey: Survey, progress: Progress) -> pl.DataFrame:
        pairs = survey.pairs.hstack(self.model.transformer.read(survey.pairs, survey, progress))
        return pairs.with_columns(
            log_odds=calibrated(self.model.calibration["transformer"]), method=pl.lit(BY_TRANSFORMER)
        )
