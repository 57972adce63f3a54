"""Finds the split that a line is due under a set of shares. Each is worked out once, and kept for later batches."""

import json
from fractions import Fraction

import polars as pl

from musiclink.books.buckets import DEDUCTED, EXCLUDED, IN_REVIEW, ON_HOLD, PAYABLE, UNMATCHED, bucket
from musiclink.books.exact import ONE, UNITS
from musiclink.books.portions import portions_of
from musiclink.books.schemas import LABEL, LABELS, LINE, NUMBER
from musiclink.books.splits import Labels, Parts, Splits, slices_by
from musiclink.books.terms import DEDUCTION_DECIMALS
from musiclink.core.schemas import LIST_SEPARATOR

# Where a whole line goes when no shares apply to it.
UNSHARED = {
    IN_REVIEW: "the link awaits review",
    UNMATCHED: "no work was found",
    EXCLUDED: "a person ruled it not ours",
    ON_HOLD: "the catalogue no longer has the work that was linked",
}
# Stands for such a work among a medley's.
NO_WORK = ""

_DEPENDS = {"right": "by_right", "territory": "by_territory", "first_day": "by_date", "last_day": "by_date"}
_USE = ("works", *_DEPENDS, "terms")
_SHARES_PER_BATCH = 2**20


def unshared(name: str) -> Parts:
    return [(Labels(None, name, reason=UNSHARED[name]), Fraction(1))]


class Allocator:
    def __init__(self, shares: pl.DataFrame, parties: pl.Series, splits: Splits) -> None:
        """`parties` has each payee's name, by which a work's portions are ordered."""
        self._shares, self._ranks, self._splits = shares, parties.rank("ordinal"), splits
        self._rights = shares["for_right"].drop_nulls().unique().sort()
        self._depends = shares.group_by(works=pl.col("work_id").cast(LABEL)).agg(
            by_right=pl.col("for_right").is_not_null().any(),
            by_territory=pl.col("for_territory").is_not_null().any(),
            by_date=pl.coalesce("valid_from", "valid_to").is_not_null().any(),
            share_rows=pl.len(),
        )
        self._known = pl.DataFrame(schema={name: LINE.get(name, LABEL) for name in (*_USE, "split")})
        self._unshared = dict(zip(UNSHARED, splits.add_parts(list(map(unshared, UNSHARED))), strict=True))

    def due(self, lines: pl.DataFrame, targets: pl.DataFrame) -> pl.Series:
        """Each line's split. `targets` has, row for row, its `works`, or else the bucket of an `unlinked` line."""
        uses = self._narrowed(lines.select(*_USE[1:]).with_columns(targets["works"]))
        unshared = targets["unlinked"].replace_strict(self._unshared, default=None, return_dtype=NUMBER)
        return self._splits_of(uses).fill_null(unshared).alias("split")

    def _narrowed(self, uses: pl.DataFrame) -> pl.DataFrame:
        """Without what a work's shares do not depend on, so that far fewer uses differ."""
        uses = uses.join(self._depends, on="works", how="left", maintain_order="left")
        return uses.with_columns(pl.when(pl.col(by).ne_missing(False)).then(name) for name, by in _DEPENDS.items())

    def _splits_of(self, uses: pl.DataFrame) -> pl.Series:
        def found(among: pl.DataFrame) -> pl.Series:
            return uses.select(_USE).join(among, on=_USE, how="left", nulls_equal=True, maintain_order="left")["split"]

        splits = found(self._known)
        unknown = uses.filter(splits.is_null() & uses["works"].is_not_null()).unique(_USE, maintain_order=True)
        if unknown.is_empty():
            return splits
        is_medley = pl.col("works").cast(pl.String).str.contains(LIST_SEPARATOR, literal=True)
        learnt = [
            batch.select(*_USE, split=self._of_works(batch, str(terms)))
            for (terms,), alike in unknown.filter(~is_medley).group_by("terms", maintain_order=True)
            for batch in slices_by(alike, alike["share_rows"].fill_null(1), _SHARES_PER_BATCH)
        ]
        self._known = pl.concat([self._known, *learnt], rechunk=True)
        if (medleys := unknown.filter(is_medley).select(_USE)).height:
            learnt.append(medleys.with_columns(split=self._of_medleys(medleys)))
            self._known = pl.concat([self._known, learnt[-1]])
        return splits.fill_null(found(pl.concat(learnt)))

    def _of_works(self, uses: pl.DataFrame, terms: str) -> pl.Series:
        chosen = json.loads(terms)
        uses = uses.with_row_index("use").rename({"works": "work_id"}).cast({pl.Categorical: pl.String})
        shares = self._shares.join(uses, on="work_id", how="semi", maintain_order="left")
        uses = uses.with_columns(pl.col("by_right").fill_null(False))
        portions = portions_of(uses, shares, self._rights, chosen["publisher"])
        portions = portions.sort("use", "bucket", pl.lit(self._ranks).gather(pl.col("payee")), "reason")
        return self._splits.add(with_deductions(portions, chosen["deductions"]).rename({"use": "split"}))

    def _of_medleys(self, medleys: pl.DataFrame) -> pl.Series:
        """A medley's works get equal parts."""
        works = medleys.with_row_index("medley").with_columns(pl.col("works").cast(pl.String).str.split(LIST_SEPARATOR))
        works = works.explode("works").with_columns(pl.col("works").replace(NO_WORK, None).cast(LABEL))
        numbers = self._splits_of(self._narrowed(works)).fill_null(self._unshared[ON_HOLD])
        parts = self._splits.parts(numbers)
        each = works.with_columns(numbers).group_by("medley", maintain_order=True).agg("split")["split"].to_list()
        return self._splits.add_parts(
            [[(labels, part / len(splits)) for split in splits for labels, part in parts[split]] for splits in each]
        )


def with_deductions(portions: pl.DataFrame, percentages: dict[str, int]) -> pl.DataFrame:
    """Each payable portion is followed by its deductions. Held money bears none until it is paid."""
    if not percentages:
        return portions
    scale = ONE // 10**DEDUCTION_DECIMALS
    whole, taken = 100 * ONE // scale, {name: percent // scale for name, percent in percentages.items()}
    weight, is_payable = pl.col("weight"), pl.col("bucket") == PAYABLE
    portions = portions.with_row_index()
    left = pl.when(is_payable).then(pl.lit(whole - sum(taken.values()), UNITS)).otherwise(whole)
    deductions = (
        portions.filter(is_payable).with_columns(bucket=bucket(DEDUCTED), reason=pl.lit(name), weight=weight * part)
        for name, part in taken.items()
    )
    every = pl.concat([portions.with_columns(weight=weight * left), *deductions])
    return every.sort("index", maintain_order=True).select("use", *LABELS, "weight")
