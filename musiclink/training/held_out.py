"""How a matcher did on labelled recordings that it was not fitted to."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from musiclink.core.frames import PAIR
from musiclink.core.schemas import BY_FEATURES, LINKED
from musiclink.matching.candidates import CandidatePairs
from musiclink.matching.decision import PRECISION, decide, equal_stakes
from musiclink.matching.verdicts import text_verdicts
from musiclink.training.jobs import labelled, pooled

_against_label = pl.when("label").then(-pl.col("log_odds")).otherwise("log_odds").cast(pl.Float64)
log_loss = _against_label.clip(0) + (-_against_label.abs()).exp().log1p()


@dataclass(frozen=True)
class Figures:
    recordings: int
    # As `link` decides at its default precision. A link to a work without a label counts neither way.
    linkable: int
    right: int
    wrong: int
    # Of the pairs, taking those above a probability of 0.5 as matches, as the linking paper does.
    true_positives: int
    false_positives: int
    false_negatives: int
    true_negatives: int
    log_loss: float  # a recording


def figures_of(runs: Sequence[CandidatePairs], linkable: int) -> Figures:
    """The runs' pairs have `log_odds` and `label`."""
    links = pl.concat(_linked(candidates) for candidates in runs)["label"].drop_nulls()
    recordings = sum(candidates.pairs.filter(labelled)["recording"].n_unique() for candidates in runs)
    matched, true = pl.col("log_odds") > 0, pl.col("label")
    of_pairs = pooled(runs, labelled).select(
        true_positives=(matched & true).sum(),
        false_positives=(matched & ~true).sum(),
        false_negatives=(~matched & true).sum(),
        true_negatives=(~matched & ~true).sum(),
        log_loss=log_loss.sum() / max(recordings, 1),
    )
    return Figures(recordings, linkable, int(links.sum()), int((~links).sum()), **of_pairs.row(0, named=True))


def _linked(candidates: CandidatePairs) -> pl.DataFrame:
    verdicts = text_verdicts(candidates.pairs.with_columns(method=pl.lit(BY_FEATURES)), candidates)
    verdicts = verdicts.with_columns(row="recording", has_title=True)
    decided = decide(verdicts, equal_stakes(verdicts["row"]), PRECISION)
    return decided.filter(status=LINKED).select(PAIR).join(candidates.pairs, on=PAIR).select("label")
