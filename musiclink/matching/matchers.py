"""The ways to give each candidate pair its probability."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Protocol

import polars as pl

from musiclink.core.frames import PAIR
from musiclink.core.progress import Progress, silent
from musiclink.core.schemas import BY_FEATURES, BY_TRANSFORMER, OFFERED
from musiclink.matching.calibration import calibrated, with_standing
from musiclink.matching.candidates import CandidatePairs
from musiclink.matching.context import with_context
from musiclink.matching.meanings import SAME_MEANING, may_be_translated, with_meanings
from musiclink.matching.model import Calibration, Model
from musiclink.matching.transformer import Transformer, pair_records
from musiclink.matching.translations import may_be_translation

# Log-odds below which the first trees settle a pair by themselves.
HOPELESS = -6.0
# The trees' log-odds within which the transformer can still change a decision: probabilities 0.77 to 0.98.
DOUBT = (1.2, 4.0)
# The trees doubt a common title even where the act both wrote and performs the work. Of 325 such held-out pairs that
# they put at 0.98, 324 were right. So those get these log-odds, a probability of 0.995.
OWN_SONG = 5.3
SECOND_OPINION = (*Transformer.OUTPUTS, "title_meaning", "meaning_correction")
no_opinion = [pl.lit(None, pl.Float32).alias(name) for name in SECOND_OPINION]

is_alive = (pl.col("screen") > HOPELESS) | pl.col("identified")
is_in_doubt = pl.col("trees").is_between(*DOUBT) & (pl.col("trees") == pl.col("trees").max().over("recording"))
# Among namesakes the doubt is which of them it is, and the texts say nothing of that which the trees have not read.
is_worth_reading = is_in_doubt & (pl.col("works_titled") <= 1)


class Matcher(Protocol):
    # If so, `screen` gives each pair a `screen` score, and `judge` gets the context of those that are alive.
    reads_context: ClassVar[bool]

    def screen(self, pairs: pl.DataFrame) -> pl.DataFrame:
        """May drop those of a batch's pairs that cannot matter."""

    def judge(self, candidates: CandidatePairs, context: pl.DataFrame, progress: Progress) -> pl.DataFrame:
        """A batch's pairs, with calibrated `log_odds` and the `method` that gave them."""


@dataclass(frozen=True)
class FeatureMatcher:
    """The trees alone."""

    model: Model
    reads_context: ClassVar[bool] = True

    def screen(self, pairs: pl.DataFrame) -> pl.DataFrame:
        """Of the hopeless pairs, those stay that an identifier names or a reviewer may be shown."""
        is_offered = pl.col("screen").rank("ordinal", descending=True).over("recording") <= OFFERED
        pairs = pairs.with_columns(screen=self.model.screen.log_odds(pairs))
        return pairs.filter(is_alive | may_be_translation | is_offered)

    def judge(self, candidates: CandidatePairs, context: pl.DataFrame, progress: Progress) -> pl.DataFrame:
        alive = with_context(candidates.pairs.filter(is_alive), context)
        alive = self.with_second_opinion(
            alive.with_columns(trees=self.model.trees.log_odds(alive)), candidates, progress
        )
        return cascade_judged(alive, candidates.pairs.filter(~is_alive), self.model.calibration)

    def with_second_opinion(self, alive: pl.DataFrame, candidates: CandidatePairs, progress: Progress) -> pl.DataFrame:
        return alive.with_columns(no_opinion)


@dataclass(frozen=True)
class Cascade(FeatureMatcher):
    """The trees, then the transformer for the pairs that they leave in doubt, and for titles in another script."""

    def with_second_opinion(self, alive: pl.DataFrame, candidates: CandidatePairs, progress: Progress) -> pl.DataFrame:
        return read_in_doubt(alive, candidates, self.model, progress)


@dataclass(frozen=True)
class TransformerMatcher:
    """The way of Katakis and Vikatos (2021): a transformer decides every pair. It is the model's encoder, if any."""

    model: Model
    reads_context: ClassVar[bool] = False

    def screen(self, pairs: pl.DataFrame) -> pl.DataFrame:
        return pairs

    def judge(self, candidates: CandidatePairs, context: pl.DataFrame, progress: Progress) -> pl.DataFrame:
        reader, way = (self.model.encoder, "encoder") if self.model.encoder else (self.model.transformer, "transformer")
        pairs = with_standing(candidates.pairs.hstack(reader.read(candidates.pairs, candidates, progress)))
        return pairs.with_columns(log_odds=calibrated(self.model.calibration[way]), method=pl.lit(BY_TRANSFORMER))


MatcherMaker = Callable[[Model], Matcher]
MATCHERS: dict[str, MatcherMaker] = {"cascade": Cascade, "features": FeatureMatcher, "transformer": TransformerMatcher}


def read_in_doubt(
    alive: pl.DataFrame, candidates: CandidatePairs, model: Model, progress: Progress = silent
) -> pl.DataFrame:
    """Adds SECOND_OPINION to pairs that have the `trees`' own score. It is null for those that were not read."""
    by_meaning = may_be_translated & (model.meaning_trees is not None)
    worth_reading = is_in_doubt if model.is_format_1 else is_worth_reading
    doubtful, foreign = alive.filter(worth_reading & ~by_meaning), alive.filter(by_meaning)
    opinions = [alive.select(PAIR).clear().with_columns(no_opinion)]
    if len(doubtful):
        read = model.transformer.second_opinion(doubtful.hstack(pair_records(doubtful, candidates)), progress)
        opinions.append(doubtful.select(PAIR).hstack(read))
    if model.meaning_trees and len(foreign):
        foreign = with_meanings(foreign.hstack(pair_records(foreign, candidates)), model.transformer, progress)
        opinions.append(
            foreign.select(*PAIR, "title_meaning", meaning_correction=model.meaning_trees.log_odds(foreign))
        )
    return alive.join(pl.concat(opinions, how="diagonal"), on=PAIR, how="left", maintain_order="left")


def cascade_judged(alive: pl.DataFrame, hopeless: pl.DataFrame, calibration: Calibration) -> pl.DataFrame:
    """Each pair gets its `log_odds` and `method` from the last stage that scored it."""
    by_features = calibrated(calibration["features"])
    read = pl.coalesce(calibrated(calibration["cascade"]), by_features + pl.col("meaning_correction"))
    log_odds = pl.coalesce(read, by_features, "screen")
    is_own_song = pl.min_horizontal("clean_ratio", "act_performer_similarity", "act_writer_similarity") == 1
    is_own_song &= pl.lit("namesakes" in calibration)
    return pl.concat([alive, hopeless], how="diagonal").with_columns(
        log_odds=pl.max_horizontal(log_odds, pl.when(is_own_song & (log_odds > 3)).then(OWN_SONG)).cast(pl.Float32),
        method=pl.when(read.is_null()).then(pl.lit(BY_FEATURES)).otherwise(pl.lit(BY_TRANSFORMER)),
        titles_mean_the_same=(pl.col("title_meaning") >= SAME_MEANING).fill_null(False),
    )
