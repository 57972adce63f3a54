"""Which earlier uses a change of shares reaches back to.

A change without a date holds from now on, and takes nothing back. One with dates says who owned the work then.
"""

import polars as pl

from musiclink.books.allocation import Allocator
from musiclink.books.portions import in_time
from musiclink.books.schemas import SHARE
from musiclink.books.splits import Splits
from musiclink.core.schemas import LIST_SEPARATOR


class ShareChanges:
    """Between the shares of the last distribution and today's."""

    def __init__(self, earlier: pl.DataFrame, today: pl.DataFrame, parties: pl.Series, splits: Splits) -> None:
        dated = today.filter(pl.coalesce("valid_from", "valid_to").is_not_null(), not earlier.is_empty())
        cells = [name for name in SHARE if name not in ("holder", "role")]
        self._rows = dated.join(earlier, on=cells, how="anti", nulls_equal=True)
        self._splits = splits
        self._earlier = Allocator(earlier, parties, splits) if self._rows.height else None

    def touch(self, works: pl.Series) -> pl.Series:
        """For each work id, or list of them, whether its shares have a new row with a date."""
        changed = self._rows["work_id"].unique().implode()
        ids = works.cast(pl.String).str.split(LIST_SEPARATOR)
        return ids.list.eval(pl.element().is_in(changed)).list.any().fill_null(False)

    def reach(self, lines: pl.DataFrame, targets: pl.DataFrame) -> pl.Series:
        """For each line, which has the split now `due`, whether such a row has changed how its use is divided."""
        if self._earlier is None:
            return pl.repeat(False, lines.height, eager=True)
        uses = lines.select(
            "due", "first_day", "last_day", works=targets["works"], was=self._earlier.due(lines, targets)
        )
        changed = uses.filter(pl.col("was") != pl.col("due")).drop_nulls().unique()
        changed = changed.with_columns(work_id=pl.col("works").cast(pl.String).str.split(LIST_SEPARATOR))
        owners = self._splits.portions.select("work_id", "payee", was="split", had_it=pl.lit(True)).unique()
        rows = (
            changed.explode("work_id")
            .join(self._rows, on="work_id")
            .join(owners, on=["was", "work_id", "payee"], how="left")
        )
        has_ended = pl.col("had_it") & (pl.col("valid_to") < pl.col("first_day"))
        reached = rows.filter(in_time().ne_missing(False) | has_ended).select(*uses.columns, reached=True).unique()
        return uses.join(reached, on=uses.columns, how="left", maintain_order="left")["reached"].fill_null(False)
