"""The sums that a report shows, gathered a batch at a time."""

import polars as pl

from musiclink.core.schemas import BY_IDENTIFIER, LINKED, RECORDING_COLUMNS, REVIEW
from musiclink.core.sums import RunningSums, detached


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
