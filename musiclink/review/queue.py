"""A links file as a queue of recordings, the most valuable first."""

from dataclasses import dataclass
from decimal import Decimal

import polars as pl

from musiclink.core.schemas import BY_PAYMENT, LINKED, LIST_SEPARATOR, MATCH_COLUMNS, RECORDING_COLUMNS
from musiclink.formats import UsageLog
from musiclink.normalize import Normalizer
from musiclink.store.keys import recording_keys

_OUTCOME = ("match_status", "match_work_id", "is_reversal")
_EXPLANATION = ("match_score", "match_candidates", "match_method", "match_reason")


@dataclass(frozen=True)
class Queue:
    """An `item` is the lines that one decision would cover and that the run treated alike. Its number is its rank."""

    items: pl.DataFrame  # `item`, `key`, its most valuable spelling and that one's match, `lines`, `plays`, `sources`
    spellings: pl.DataFrame  # `item`, RECORDING_COLUMNS, `lines`
    money: pl.DataFrame  # `item`, `currency`, `amount`, and `stake`, in which a negative line counts as a positive one

    @classmethod
    def of(cls, links: UsageLog, normalizer: Normalizer) -> "Queue":
        sums = pl.sum("lines", "plays", "stake")
        parts = (
            _lines(links)
            .group_by(*RECORDING_COLUMNS, *_OUTCOME, "currency", "source")
            .agg(pl.first(*_EXPLANATION), pl.sum("amount"), sums)
            .sort(-pl.col("stake"), -pl.col("plays"), *RECORDING_COLUMNS, *_OUTCOME, "currency", "source")
        )
        parts = parts.with_columns(key=recording_keys(parts, normalizer)).with_row_index("part")
        cells_if_keyless = pl.when(pl.col("key").is_null()).then(pl.struct(RECORDING_COLUMNS)).alias("cells")
        parts = parts.with_columns(first=pl.col("part").min().over("key", cells_if_keyless, *_OUTCOME))
        items = (
            parts.group_by("first")
            .agg(
                pl.first("key", *RECORDING_COLUMNS, *_OUTCOME, *_EXPLANATION),
                sums,
                sources=pl.col("source").drop_nulls().unique(maintain_order=True),
            )
            .sort(-pl.col("stake"), -pl.col("plays"), -pl.col("lines").cast(pl.Int64), "first")
            .with_row_index("item")
            .with_columns(works=_ids("match_work_id"), candidates=_ids("match_candidates"))
        )
        parts = parts.join(items.select("first", "item"), on="first", maintain_order="left")
        return cls(
            items.drop("first", "match_work_id", "match_candidates"),
            parts.group_by("item", *RECORDING_COLUMNS, maintain_order=True).agg(pl.sum("lines")),
            parts.filter(pl.col("stake") != 0).group_by("item", "currency").agg(pl.sum("amount", "stake")),
        )

    def amounts(self, items: pl.Series) -> dict[int, list[tuple[str, Decimal]]]:
        """Each item's sum in each currency, which may be "". An item without money is left out."""
        found = self.money.filter(pl.col("item").is_in(items.implode())).sort("currency")
        return dict(found.select("item", "currency", "amount").rows_by_key("item"))


def _lines(links: UsageLog) -> pl.DataFrame:
    nothing = pl.lit(None, pl.String)
    matches = links.lines.with_columns(nothing.alias(name) for name in MATCH_COLUMNS if name not in links.lines)
    lines = links.fields.select(*RECORDING_COLUMNS, "source")
    lines = lines.hstack(matches.select(MATCH_COLUMNS)).with_columns(
        amount=links.amounts(),
        currency=links.currencies().fill_null(""),
        plays=links.plays().abs(),
        lines=pl.lit(1, pl.UInt32),
        is_reversal=pl.col("match_method").eq_missing(BY_PAYMENT),
    )
    # No decision moves a reversal from the one work that was paid.
    is_settled = pl.col("is_reversal") & (pl.col("match_status") == LINKED)
    return lines.filter(~is_settled).with_columns(stake=pl.col("amount").abs())


def _ids(column: str) -> pl.Expr:
    return pl.col(column).fill_null("").str.split(LIST_SEPARATOR).list.filter(pl.element() != "")
