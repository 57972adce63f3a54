"""Sums that are gathered a batch at a time."""

import polars as pl


def detached(rows: pl.DataFrame) -> pl.DataFrame:
    """Copies the text. A few rows that were filtered from a batch otherwise keep all of its text in memory."""
    return rows.with_columns(pl.col(pl.String) + "")


class RunningSums:
    """Counts `lines` and adds up columns by key, in memory that grows with the keys and not with the rows."""

    def __init__(self, *keys: str) -> None:
        self._keys = keys
        self._sums = pl.DataFrame()
        self._waiting: list[pl.DataFrame] = []

    def add(self, rows: pl.DataFrame, *figures: str) -> None:
        self._waiting.append(rows.select(*self._keys, *figures).with_columns(lines=pl.lit(1, pl.Int64)))
        # Every grouping goes through the sums so far again, so rows wait until they far outnumber those.
        if sum(part.height for part in self._waiting) > 5 * self._sums.height:
            self.total()

    def total(self) -> pl.DataFrame:
        if self._waiting:
            parts = [self._sums, *self._waiting] if self._sums.width else self._waiting
            sums = pl.concat(parts).lazy().group_by(self._keys).sum().collect(engine="streaming")
            self._sums, self._waiting = detached(sums), []
        return self._sums
