"""The sums that a report shows, gathered a batch at a time."""

import polars as pl

from musiclink.records import BY_IDENTIFIER, LINKED, RECORDING_COLUMNS, REVIEW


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


class MatchTally:
    """How the lines fared. Takes the recording's and the `match_` columns, `source`, `currency` and `amount`."""

    def __init__(self, *other_figures: str) -> None:
        self._other_figures = other_figures
        self._rates = RunningSums("match_status", "match_method", "source", "currency")
        self._open = RunningSums(*RECORDING_COLUMNS, "match_status", "match_method", "match_reason", "currency")

    def add(self, lines: pl.DataFrame) -> None:
        self._rates.add(lines, "amount")
        self._open.add(detached(lines.filter(pl.col("match_status") != LINKED)), "amount", *self._other_figures)

    def rates(self) -> pl.DataFrame:
        return self._rates.total().cast({"currency": pl.String})

    def not_linked(self) -> pl.DataFrame:
        """A row for each recording and currency."""
        return self._open.total().cast({"currency": pl.String})

    def identifier_conflicts(self) -> pl.DataFrame:
        other_iswc = pl.col("match_reason").str.contains("ISWC is not the work's", literal=True)
        return self.not_linked().filter((pl.col("match_method") == BY_IDENTIFIER) | other_iswc, match_status=REVIEW)
