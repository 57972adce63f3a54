"""Lines added up: finely for statements, and more coarsely for the ledger, where questions are answered from them."""

import polars as pl

from musiclink.books.buckets import is_held
from musiclink.books.exact import as_decimal
from musiclink.books.ledger import Ledger
from musiclink.books.schemas import CARRIED, USE, shaped
from musiclink.books.splits import Splits
from musiclink.core.frames import RECORDING

# What a statement says of an amount's origin. `first_day` and `last_day` are of whole months.
USE_KEYS = ("event", "currency", "link", "source", "right", "territory", "first_day", "last_day")
_COARSE_KEYS = [name for name in USE if name not in ("amount", "plays", "lines")]


def with_periods(lines: pl.DataFrame) -> pl.DataFrame:
    """A day of use is widened to its month."""
    firsts, lasts = lines["first_day"].unique(), lines["last_day"].unique()
    return lines.with_columns(
        lines["first_day"].replace(firsts, firsts.dt.month_start()),
        lines["last_day"].replace(lasts, lasts.dt.month_end()),
    )


def period_text() -> pl.Expr:
    first, last = (pl.col(name).dt.strftime("%Y-%m") for name in ("first_day", "last_day"))
    return pl.when(first == last).then(first).otherwise(pl.format("{} to {}", first, last))


def new_uses(lines: pl.LazyFrame) -> pl.DataFrame:
    """USE_KEYS, `split`, `amount`, `plays` and `lines`, in order of split and currency."""
    lines = lines.filter(pl.col("event") != CARRIED).with_columns(
        pl.col("first_day").dt.month_start(), pl.col("last_day").dt.month_end()
    )
    uses = lines.group_by("split", *USE_KEYS).agg(pl.sum("amount", "plays"), pl.min("id"), lines=pl.len())
    return uses.collect(engine="streaming").sort("split", pl.col("currency").to_physical(), "id").drop("id")


def coarse(uses: pl.DataFrame) -> pl.DataFrame:
    """USE."""
    sums = uses.lazy().group_by(_COARSE_KEYS).agg(pl.sum("amount", "plays", "lines")).collect(engine="streaming")
    return shaped(sums, USE)


def changed_uses(lines: pl.DataFrame) -> pl.DataFrame:
    """USE for lines whose split is not the one that they had `before`."""
    lines = lines.with_columns(lines=pl.lit(1, pl.Int64))
    undone = lines.with_columns(pl.col("amount", "plays", "lines") * -1, split="before")
    return coarse(pl.concat([undone, lines]))


def held_sums(lines: pl.DataFrame, splits: Splits) -> pl.DataFrame:
    """What those lines hold, by link, source, currency, work, bucket and reason."""
    rows = lines.select("link", "source", "currency", "plays", "amount", "split", "id")
    rows = splits.divided(rows, is_held).with_columns(is_first=pl.col("id").is_first_distinct())
    return rows.group_by("link", "source", "currency", "work_id", "bucket", "reason").agg(
        pl.sum("amount"), pl.col("plays").filter("is_first").sum(), lines=pl.sum("is_first").cast(pl.Int64)
    )


def at_stake(ledger: Ledger, links: pl.Series) -> pl.DataFrame:
    """By `link`, `source` and `currency`, the `lines`, `plays` and `amount` that a new verdict would move.

    They are a link's held lines or, if it has none, all that it has had.
    """
    keys, figures = ["link", "source", "currency"], ["lines", "plays", "amount"]
    held = ledger.state("held", pl.col("link").is_in(links.implode()), [*keys, "plays", "amount"])
    rows = held.with_columns(pl.col("amount").abs(), lines=pl.lit(1, pl.Int64))
    if len(paid := links.filter(~links.is_in(held["link"].implode()))):
        rows = pl.concat([rows, ledger.journal("uses", pl.col("link").is_in(paid.implode()))[rows.columns]])
    sums = rows.group_by(keys).agg(pl.col(figures).sum().abs())
    return sums.with_columns(pl.col("source", "currency").cast(pl.String), as_decimal(pl.col("amount")))


def valued_links(uses: pl.DataFrame, links: pl.DataFrame) -> pl.DataFrame:
    """As a links file under today's decisions, with a row for each link, source and currency, and its `lines`."""
    sums = uses.drop_nulls("link").group_by("link", "source", "currency").agg(pl.sum("amount", "plays", "lines"))
    sums = sums.sort("link", pl.col("source", "currency").cast(pl.String))
    found = links[sums["link"]].select(
        *RECORDING,
        "match_candidates",
        **{f"match_{name}": name for name in ("status", "work_id", "method", "score", "reason")},
        match_title="work_title",
        match_writers="work_writers",
    )
    figures = sums.select(pl.col("source", "currency").cast(pl.String), as_decimal(pl.col("amount")), "plays", "lines")
    return found.hstack(figures)
