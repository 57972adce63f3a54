"""Divides lines among their works, and each work's part among its portions."""

import polars as pl

from musiclink.books.buckets import EXCLUDED, IN_REVIEW, ON_HOLD, UNMATCHED
from musiclink.books.exact import UNITS, part_of
from musiclink.books.splits import LABELS, portions_of
from musiclink.core.schemas import LIST_SEPARATOR
from musiclink.store.works import are_other_works

_USE = {"work": pl.UInt32(), "right": pl.Categorical(), "territory": pl.Categorical(), "date": pl.Date()}
# Where a whole line goes when no shares apply to it. These are the first portions, in this order.
_UNSHARED = {
    IN_REVIEW: "the link awaits review",
    UNMATCHED: "no work was found",
    EXCLUDED: "a person ruled it not ours",
    ON_HOLD: "the catalogue no longer has the work that was linked",
}


class Allocator:
    """Works out each split once, and keeps it for later batches."""

    def __init__(self, works: pl.DataFrame, claims: pl.DataFrame, publisher: bool) -> None:
        self._claims, self._publisher = claims, publisher
        depends = claims.group_by("work_id").agg(
            by_right=pl.col("claimed_right").is_not_null().any(),
            by_territory=pl.col("claimed_territory").is_not_null().any(),
            by_date=pl.coalesce("valid_from", "valid_to").is_not_null().any(),
        )
        self._works = (
            works.select("work_id", "title", "writers")
            .join(depends, on="work_id", how="left", maintain_order="left")
            .with_columns(pl.col("^by_.*$").fill_null(False))
            .with_row_index("work")
        )
        self._splits = pl.DataFrame(schema=_USE | {"first": pl.UInt32(), "count": pl.UInt32()})
        unshared = pl.DataFrame({"bucket": list(_UNSHARED), "reason": list(_UNSHARED.values())})
        self._portions = pl.concat(
            [pl.DataFrame(schema=LABELS), unshared.cast({name: LABELS[name] for name in unshared.columns})],
            how="diagonal",
        ).with_columns(reached=pl.lit(1, UNITS), total=pl.lit(1, UNITS), opens=True)

    def allocate(self, lines: pl.DataFrame) -> pl.DataFrame:
        """Entries: each line's `row`, a `portion`, its LABELS and an `amount`. They add up to the line's amount."""
        parts = self._with_splits(_medleys_apart(lines))
        each = parts.select("row", "amount", portion=pl.int_ranges("first", pl.col("first") + pl.col("count")))
        each = each.explode("portion").cast({"portion": pl.UInt32})
        # Cutting the running total, not each portion, leaves no remainder and puts none more than a unit off.
        so_far = pl.col("so_far")
        return (
            each.hstack(self._portions[each["portion"]])
            .lazy()
            .with_columns(so_far=part_of(pl.col("amount"), pl.col("reached"), pl.col("total")))
            .select("row", "portion", *LABELS, amount=pl.when("opens").then(so_far).otherwise(so_far - so_far.shift()))
            .collect(engine="streaming")
        )

    def labels_of(self, portions: pl.Series) -> pl.DataFrame:
        return self._portions.select(*LABELS)[portions]

    def _with_splits(self, parts: pl.DataFrame) -> pl.DataFrame:
        """Adds where each part's portions start (`first`), and their `count`."""
        parts = parts.join(self._works, on="work_id", how="left", maintain_order="left")
        is_another_work = are_other_works(
            parts.select("match_title", "match_writers"), parts.select("title", "writers")
        )
        parts = parts.with_columns(
            *(pl.when(f"by_{name}").then(name).alias(name) for name in ("right", "territory", "date")),
            work=pl.when(~(is_another_work & pl.col("match_title").is_not_null())).then("work"),
        )
        parts = parts.join(self._splits, on=list(_USE), how="left", nulls_equal=True, maintain_order="left")
        unknown = parts.filter(pl.col("work").is_not_null(), pl.col("first").is_null())
        if unknown.height:
            learnt = self._learn(unknown.unique(list(_USE), keep="first", maintain_order=True))
            parts = parts.join(learnt, on=list(_USE), how="left", nulls_equal=True, maintain_order="left")
            parts = parts.with_columns(pl.coalesce(name, f"{name}_right") for name in ("first", "count"))
        unshared = pl.col("unlinked").fill_null(ON_HOLD).replace_strict(list(_UNSHARED), range(len(_UNSHARED)))
        return parts.select("row", "amount", pl.col("first").fill_null(unshared), pl.col("count").fill_null(1))

    def _learn(self, uses: pl.DataFrame) -> pl.DataFrame:
        uses = uses.with_row_index("use")
        portions = portions_of(uses.cast({"right": pl.String, "territory": pl.String}), self._claims, self._publisher)
        weight, opens = pl.col("weight"), pl.col("use").is_first_distinct()
        before = pl.when(opens).then(weight.cum_sum() - weight).forward_fill()
        counts = portions["use"].rle().struct["len"]
        learnt = uses.select(*_USE, first=counts.cum_sum() - counts + self._portions.height, count=counts)
        portions = portions.select(
            *LABELS, reached=weight.cum_sum() - before, total=weight.sum().over("use"), opens=opens
        )
        self._splits = pl.concat([self._splits, learnt]).rechunk()
        self._portions = pl.concat([self._portions, portions]).rechunk()
        return learnt


def _medleys_apart(lines: pl.DataFrame) -> pl.DataFrame:
    """A row for each line and work. A medley's works get equal parts, taken in the order of their ids."""
    lines = lines.select(
        "row",
        "file",
        "line",
        "amount",
        "unlinked",
        "work_id",
        "match_title",
        "match_writers",
        "right",
        "territory",
        "date",
    )
    is_medley = lines["work_id"].str.contains(LIST_SEPARATOR, literal=True).fill_null(False)
    if not is_medley.any():
        return lines
    amount, nth, works = pl.col("amount"), pl.int_range(pl.len()).over("row"), pl.len().over("row")
    parts = (
        lines.filter(is_medley)
        .with_columns(pl.col("work_id").str.split(LIST_SEPARATOR), match_title=pl.lit(None, pl.String))
        .explode("work_id")
        .with_columns(pl.col("work_id").str.strip_chars())
        .unique(["row", "work_id"])
        .sort("row", "work_id")
        .with_columns(amount=part_of(amount, nth + 1, works) - part_of(amount, nth, works))
    )
    return lines.filter(~is_medley).merge_sorted(parts, "row")
