"""How a run's lines fared, and how many of its links should be expected to be wrong."""

from dataclasses import dataclass
from functools import cache

import polars as pl

from musiclink.core.schemas import BY_IDENTIFIER, BY_PAYMENT, BY_PERSON, LINKED, RECORDING_COLUMNS, REVIEW
from musiclink.formats.amounts import AMOUNT
from musiclink.normalize import Normalizer
from musiclink.store.keys import recording_keys

TALLY_KEYS = (*RECORDING_COLUMNS, "match_status", "match_method", "match_score", "match_reason", "source", "currency")
_normalizer = cache(Normalizer)


@dataclass(frozen=True)
class MatchTally:
    rows: pl.DataFrame  # TALLY_KEYS, with the sums `lines`, `plays` and `amount`

    def rates(self) -> pl.DataFrame:
        return self.rows.group_by("match_status", "match_method", "source", "currency").agg(pl.sum("lines", "amount"))

    def not_linked(self) -> pl.DataFrame:
        """A row for each recording and currency."""
        rows = self.rows.filter(pl.col("match_status") != LINKED)
        keys = [name for name in TALLY_KEYS if name not in ("source", "match_score")]
        return rows.group_by(keys).agg(pl.sum("lines", "plays", "amount"))

    def identifier_conflicts(self) -> pl.DataFrame:
        other_iswc = pl.col("match_reason").str.contains("ISWC is not the work's", literal=True)
        return self.not_linked().filter((pl.col("match_method") == BY_IDENTIFIER) | other_iswc, match_status=REVIEW)


def with_keys(rows: pl.DataFrame) -> pl.DataFrame:
    """With a `key` that is the same for the spellings that one decision would cover."""
    recordings = rows.select(RECORDING_COLUMNS).unique()
    cells = pl.concat_str(pl.col(RECORDING_COLUMNS).fill_null(""), separator="\n")
    recordings = recordings.with_columns(key=pl.coalesce(recording_keys(recordings, _normalizer()), cells))
    return rows.join(recordings, on=RECORDING_COLUMNS, how="left", nulls_equal=True, maintain_order="left")


def expected_errors(rows: pl.DataFrame) -> pl.DataFrame:
    """By `source` and `currency`, of the automatic links: `lines`, `amount`, `precision` and the money `misdirected`.

    A score is the probability that its link is right, so a link misdirects (1 - score) × its amount on average.
    """
    is_automatic = ~pl.col("match_method").is_in([BY_PERSON, BY_PAYMENT]).fill_null(False)
    doubt, size = 1 - pl.col("match_score").clip(0, 1), pl.col("amount").abs()
    return (
        rows.filter(is_automatic, pl.col("match_score").is_not_nan(), match_status=LINKED)
        .with_columns(
            size, wrong=doubt * pl.col("lines"), misdirected=(size * doubt.round(6).cast(AMOUNT)).cast(AMOUNT)
        )
        .group_by("source", "currency")
        .agg(pl.sum("lines", "amount", "wrong", "misdirected"))
        .select("source", "currency", "lines", "amount", "misdirected", precision=1 - pl.col("wrong") / pl.col("lines"))
        .sort("source", "currency")
    )
