"""A links file as a queue of recordings."""

from dataclasses import dataclass
from decimal import Decimal

import polars as pl

from musiclink.core.frames import RECORDING, text_schema
from musiclink.core.schemas import BY_PAYMENT, LINKED, LIST_SEPARATOR, MATCH_COLUMNS, RECORDING_COLUMNS
from musiclink.formats import UsageLog
from musiclink.normalize import Normalizer
from musiclink.store.keys import recording_keys

_OUTCOME = ("match_status", "match_work_id", "is_reversal")
_EXPLANATION = ("match_title", "match_score", "match_candidates", "match_method", "match_reason")


@dataclass(frozen=True)
class Queue:
    """An `item` is the lines that one decision would cover and that the run treated alike.

    Items are numbered from the most valuable down. In a `stake`, a negative line counts as a positive one.
    """

    # `item`, `key`, its most valuable spelling and that one's match, `lines`, `plays`, `stake`, `sources`
    items: pl.DataFrame
    spellings: pl.DataFrame  # `item`, RECORDING_COLUMNS, `lines`
    money: pl.DataFrame  # `item`, `currency`, `amount`, `stake`

    @classmethod
    def of(cls, links: UsageLog, normalizer: Normalizer) -> Queue:
        sums = pl.sum("lines", "plays", "stake")
        parts = (
            _lines(links)
            .group_by(*RECORDING, *_OUTCOME, "currency", "source")
            .agg(pl.first(*_EXPLANATION), pl.sum("amount"), sums)
            .sort(-pl.col("stake"), -pl.col("plays"), *RECORDING, *_OUTCOME, "currency", "source")
        )
        parts = parts.with_columns(key=recording_keys(parts, normalizer)).with_row_index("part")
        cells_if_keyless = pl.when(pl.col("key").is_null()).then(pl.struct(RECORDING_COLUMNS)).alias("cells")
        parts = parts.with_columns(first=pl.col("part").min().over("key", cells_if_keyless, *_OUTCOME))
        items = (
            parts.group_by("first")
            .agg(
                pl.first("key", *RECORDING, *_OUTCOME, *_EXPLANATION),
                sums,
                sources=pl.col("source").drop_nulls().unique(maintain_order=True),
            )
            .sort(-pl.col("stake"), -pl.col("plays"), -pl.col("lines").cast(pl.Int64), "first")
            .with_row_index("item")
        )
        parts = parts.join(items.select("first", "item"), on="first", maintain_order="left")
        return cls(
            items.drop("first"),
            parts.group_by("item", *RECORDING_COLUMNS, maintain_order=True).agg(pl.sum("lines")),
            parts.filter(pl.col("stake") != 0).group_by("item", "currency").agg(pl.sum("amount", "stake")),
        )

    @property
    def measure(self) -> str:
        """The column that says what an item is worth: money, or failing that plays, or lines."""
        return next((name for name in ("stake", "plays") if self.items[name].sum()), "lines")

    def amounts(self, members: pl.DataFrame, by: str = "item") -> dict[object, list[tuple[str, Decimal]]]:
        """For each `by` of these `item`s, the sum in each currency, the largest first. A currency may be ""."""
        sums = (
            self.money.join(members.select(dict.fromkeys(["item", by]).keys()), on="item")
            .group_by(by, "currency")
            .agg(pl.sum("amount", "stake"))
            .sort("stake", "currency", descending=[True, False])
        )
        return dict(sums.select(by, "currency", "amount").rows_by_key(by))


def work_ids(cell: str | None) -> list[str]:
    return [work_id.strip() for work_id in (cell or "").split(LIST_SEPARATOR) if work_id.strip()]


def _lines(links: UsageLog) -> pl.DataFrame:
    # People edit links files, and drop the columns that they have no use for.
    matches = pl.concat(
        [pl.DataFrame(schema=text_schema(*MATCH_COLUMNS, "match_lines")), links.lines], how="diagonal_relaxed"
    )
    lines = links.fields.select(*RECORDING, "source").hstack(matches.select(MATCH_COLUMNS))
    lines = lines.with_columns(
        # A spreadsheet may have saved the score with a decimal comma.
        pl.col("match_score").cast(pl.String).str.replace(",", ".").cast(pl.Float64, strict=False).fill_nan(None),
        amount=links.amounts(),
        currency=links.currencies().fill_null(""),
        plays=links.plays().abs(),
        # A row of a draft stands for many lines.
        lines=pl.coalesce(matches["match_lines"].cast(pl.UInt32, strict=False), 1),
        is_reversal=pl.col("match_method").eq_missing(BY_PAYMENT),
    )
    # No decision moves a reversal from the one work that was paid.
    is_settled = pl.col("is_reversal") & (pl.col("match_status") == LINKED)
    return lines.filter(~is_settled).with_columns(stake=pl.col("amount").abs())
