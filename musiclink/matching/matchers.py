"""The ways to give each candidate pair its probability."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import polars as pl

from musiclink.core.progress import Progress
from musiclink.core.schemas import BY_FEATURES, BY_TRANSFORMER, MAGELLAN_KINDS, OFFERED
from musiclink.matching.calibration import calibrated
from musiclink.matching.candidates import PAIR, CandidatePairs
from musiclink.matching.context import with_context
from musiclink.matching.model import Model
from musiclink.matching.transformer_matcher import TransformerMatcher
from musiclink.matching.translations import may_be_translation
from musiclink.matching.trees import Trees

# Log-odds below which the first trees settle a pair by themselves.
HOPELESS = -6.0
# The trees' log-odds within which the transformer can still change a decision: probabilities 0.77 to 0.98.
DOUBT = (1.2, 4.0)

is_alive = pl.col("screen") > HOPELESS


class Matcher(Protocol):
    def screen(self, pairs: pl.DataFrame) -> pl.DataFrame:
        """May drop those of a batch's pairs that cannot matter. Giving them a `screen` score asks for their context."""

    def judge(self, survey: CandidatePairs, progress: Progress) -> pl.DataFrame:
        """The pairs of a batch, or of a whole run, with calibrated `log_odds` and the `method` that gave them."""


@dataclass(frozen=True)
class FeatureMatcher:
    """The trees alone."""

    model: Model

    def screen(self, pairs: pl.DataFrame) -> pl.DataFrame:
        return screened(pairs, self.model.screen)

    def judge(self, survey: CandidatePairs, progress: Progress) -> pl.DataFrame:
        alive = with_context(survey.pairs.filter(is_alive), survey)
        alive = alive.with_columns(trees=self.model.trees.log_odds(alive))
        pairs = pl.concat([alive, survey.pairs.filter(~is_alive)], how="diagonal")
        log_odds = calibrated(self.model.calibration["features"]).fill_null(pl.col("screen"))
        return pairs.with_columns(log_odds=log_odds, method=pl.lit(BY_FEATURES))


@dataclass(frozen=True)
class Cascade(FeatureMatcher):
    """The trees, then the transformer for the pairs that they leave in doubt."""

    def judge(self, survey: CandidatePairs, progress: Progress) -> pl.DataFrame:
        pairs = super().judge(survey, progress)
        doubtful = pairs.filter(in_doubt())
        read = doubtful.hstack(self.model.transformer.read(doubtful, survey, progress))
        read = read.select(*PAIR, log_odds=calibrated(self.model.calibration["cascade"]), method=pl.lit(BY_TRANSFORMER))
        return pairs.update(read, on=PAIR)


def _magellan(kind: str, model: Model) -> Matcher:
    from musiclink.lab.baselines.magellan import MagellanMatcher

    return MagellanMatcher(model, kind)


MATCHERS: dict[str, Callable[[Model], Matcher]] = {
    "cascade": Cascade,
    "features": FeatureMatcher,
    "transformer": TransformerMatcher,
    **{f"magellan-{kind}": partial(_magellan, kind) for kind in MAGELLAN_KINDS},
}


def screened(pairs: pl.DataFrame, trees: Trees) -> pl.DataFrame:
    """Adds `screen`. Of the hopeless pairs, those stay that an identifier names or a reviewer may be shown."""
    pairs = pairs.with_columns(screen=trees.log_odds(pairs))
    return pairs.filter(
        is_alive
        | pl.col("identified")
        | may_be_translation(pairs)
        | (pl.col("screen").rank("ordinal", descending=True).over("recording") <= OFFERED)
    )


def in_doubt() -> pl.Expr:
    """A recording's best pair, where its score is within DOUBT."""
    return pl.col("trees").is_between(*DOUBT) & (pl.col("trees") == pl.col("trees").max().over("recording"))
