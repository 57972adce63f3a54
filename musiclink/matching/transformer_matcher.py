"""The way of Katakis and Vikatos (2021): a transformer decides every candidate pair."""

from dataclasses import dataclass

import polars as pl

from musiclink.core.progress import Progress
from musiclink.core.schemas import BY_TRANSFORMER
from musiclink.matching.calibration import calibrated, with_standing
from musiclink.matching.candidates import CandidatePairs
from musiclink.matching.model import Model


@dataclass(frozen=True)
class TransformerMatcher:
    """The model's own fine-tuned encoder if it has one, or else the cascade's transformer."""

    model: Model

    def screen(self, pairs: pl.DataFrame) -> pl.DataFrame:
        return pairs

    def judge(self, survey: CandidatePairs, progress: Progress) -> pl.DataFrame:
        reader, way = (self.model.encoder, "encoder") if self.model.encoder else (self.model.transformer, "transformer")
        pairs = with_standing(survey.pairs.hstack(reader.read(survey.pairs, survey, progress)))
        return pairs.with_columns(log_odds=calibrated(self.model.calibration[way]), method=pl.lit(BY_TRANSFORMER))
