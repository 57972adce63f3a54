"""Every way in which the books have divided a line, each kept once under its number."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import accumulate, pairwise
from math import ceil, lcm
from typing import NamedTuple

import numpy as np
import polars as pl

from musiclink.books.buckets import is_held
from musiclink.books.exact import exact_parts
from musiclink.books.schemas import LABELS, NUMBER, PORTION, shaped

POSTINGS_PER_BATCH = 2**20
# Finer than any amount, and within 128 bits.
_FINEST = 10**37


class Labels(NamedTuple):
    work_id: str | None
    bucket: str
    payee: int | None = None
    share: str | None = None
    reason: str | None = None


# A split as plain values. The fractions add up to 1.
Parts = list[tuple[Labels, Fraction]]


class Splits:
    def __init__(self, stored: pl.DataFrame) -> None:
        self._stored = stored.height
        self.portions, self._splits = _with_cuts(stored), _outlines(stored, 0)

    def added(self) -> pl.DataFrame:
        return shaped(self.portions.slice(self._stored), PORTION)

    def add(self, portions: pl.DataFrame) -> pl.Series:
        """The number of each split in `portions`, where they are numbered from 0, in order."""
        given = _outlines(portions, 0).with_row_index("given")
        new = given.unique("hash", keep="first", maintain_order=True)
        new = new.join(self._splits, on="hash", how="anti", maintain_order="left")
        if new.height:
            numbers = new.select(split="given").with_row_index("number", self._splits.height)
            rows = portions.join(numbers, on="split", maintain_order="left").with_columns(split="number")
            rows = shaped(rows, PORTION)
            self._splits = pl.concat([self._splits, _outlines(rows, self.portions.height)], rechunk=True)
            self.portions = pl.concat([self.portions, _with_cuts(rows)], rechunk=True)
        known = self._splits.select("hash").with_row_index("split")
        return given.join(known, on="hash", how="left", maintain_order="left")["split"]

    def add_parts(self, splits: Sequence[Parts]) -> pl.Series:
        rows = [(number, *portion) for number, parts in enumerate(splits) for portion in _weighted(parts)]
        return self.add(pl.DataFrame(rows, PORTION, orient="row"))

    def parts(self, numbers: pl.Series) -> dict[int, Parts]:
        found: dict[int, Parts] = {}
        rows = self.portions[self.portions_of(numbers.unique().drop_nulls())["portion"]]
        for number, *labels, weight, total in rows.select("split", *LABELS, "weight", "total").iter_rows():
            found.setdefault(number, []).append((Labels(*labels), Fraction(weight, total)))
        return found

    def holds_money(self, numbers: pl.Series) -> pl.Series:
        return self._splits["holds_money"].gather(numbers)

    def having(self, portion: pl.Expr) -> pl.Series:
        """The numbers of the splits that have such a portion."""
        return self.portions.filter(portion)["split"].unique()

    def portions_of(self, numbers: pl.Series) -> pl.DataFrame:
        """For each of the numbers, by its `row`, each `portion` of its split."""
        return spread(self._splits["first"].gather(numbers), self._splits["count"].gather(numbers), "portion")

    def divide(self, amounts: pl.Series, numbers: pl.Series) -> pl.DataFrame:
        """Postings: each amount's `row`, a `portion` and its `amount`. A row's add up to its amount."""
        postings = self.portions_of(numbers)
        cuts = self.portions.select("reached", "total", "opens")[postings["portion"]]
        # Cutting the running total, not each portion, leaves no remainder and puts none more than a unit off.
        so_far = exact_parts(amounts.gather(postings["row"]), cuts["reached"], cuts["total"])
        return postings.with_columns(amount=so_far.zip_with(cuts["opens"], so_far - so_far.shift()))

    def divided(self, rows: pl.DataFrame, only: pl.Expr | None = None) -> pl.DataFrame:
        """Each row once for each portion of its `split`, with the portion's LABELS and its part of the `amount`."""
        parts = []
        for batch in self.batches(rows):
            postings = self.divide(batch["amount"], batch["split"])
            postings = postings.hstack(self.portions.select(*LABELS)[postings["portion"]])
            postings = postings if only is None else postings.filter(only)
            parts.append(batch.drop("amount").with_row_index()[postings["row"]].hstack(postings).drop("index", "row"))
        return pl.concat(parts)

    def batches(self, lines: pl.DataFrame, *columns: str) -> Iterator[pl.DataFrame]:
        """At least one slice. Each has few enough postings to hold under the splits in these columns, or `split`."""
        first, *others = (self._splits["count"].gather(lines[name]) for name in columns or ["split"])
        return slices_by(lines, sum(others, first), POSTINGS_PER_BATCH)


def spread(firsts: pl.Series, counts: pl.Series, name: str) -> pl.DataFrame:
    """For each `row`, that many numbers from its first on."""
    sizes = counts.to_numpy().astype(np.int64)
    rows = np.repeat(np.arange(len(sizes), dtype=np.uint32), sizes)
    starts = (firsts.to_numpy() - (sizes.cumsum() - sizes)).astype(np.uint32)
    return pl.DataFrame({"row": rows, name: starts[rows] + np.arange(len(rows), dtype=np.uint32)})


def slices_by(rows: pl.DataFrame, sizes: pl.Series, most: int) -> Iterator[pl.DataFrame]:
    """At least one slice, each of whose rows' sizes add up to about `most`."""
    lengths = (sizes.cast(pl.Int64).cum_sum() // most).rle().struct["len"].to_list() or [0]
    return (rows[start:stop] for start, stop in pairwise(accumulate(lengths, initial=0)))


def _weighted(parts: Parts) -> list[tuple[object, ...]]:
    total = min(lcm(*(fraction.denominator for _, fraction in parts)), _FINEST)
    # Rounded up, as amounts are cut down: a cut that fell exactly on a unit stays there.
    cuts = [ceil(reached * total) for reached in accumulate((fraction for _, fraction in parts), initial=Fraction())]
    return [(*labels, end - start) for (labels, _), (start, end) in zip(parts, pairwise(cuts), strict=True)]


def _with_cuts(portions: pl.DataFrame) -> pl.DataFrame:
    """The running sum over all splits may wrap round 128 bits; the differences are right all the same."""
    split, weight, opens = pl.col("split"), pl.col("weight"), pl.col("opens")
    return (
        portions.with_columns(opens=split.ne_missing(split.shift()))
        .with_columns(reached=weight.cum_sum() - pl.when(opens).then(weight.cum_sum() - weight).forward_fill())
        .with_columns(total=pl.when(opens.shift(-1, fill_value=True)).then("reached").backward_fill())
    )


def _outlines(portions: pl.DataFrame, first_row: int) -> pl.DataFrame:
    """A row for each split. The hash is never stored, so it may differ between releases of Polars."""
    cuts = _with_cuts(shaped(portions, PORTION))
    return (
        cuts.with_columns(hash=cuts.select(*LABELS, "weight", "reached").hash_rows())
        .with_row_index("first", first_row)
        .group_by("split", maintain_order=True)
        .agg(pl.first("first"), pl.col("hash").bitwise_xor(), count=pl.len().cast(NUMBER), holds_money=is_held.any())
        .drop("split")
    )
