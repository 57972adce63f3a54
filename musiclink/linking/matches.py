"""What a run came to, in the columns that users see."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from musiclink.catalogue import Catalogue
from musiclink.core.compiled import in_parallel
from musiclink.core.frames import MATCH, RECORDING, as_recordings, collected, conformed, rows_among
from musiclink.core.schemas import BY_FEATURES, LINKED, LIST_SEPARATOR, MATCH_COLUMNS

ROWS_PER_BATCH = 100_000
_SHOWN = ("work_id", "iswc", "title", "writers")


@dataclass(frozen=True)
class Matches:
    recordings: pl.DataFrame  # the distinct ones: RECORDING, `recording` (their text's number), MATCH_COLUMNS
    pairs: pl.DataFrame  # if asked for: `recording`, `work` (a row of the catalogue), `log_odds` and the features

    def for_lines(self, fields: pl.DataFrame) -> pl.DataFrame:
        """MATCH_COLUMNS, row for row with the lines that were matched."""
        lines = as_recordings(fields)
        # Narrowed down first, so that a piece of a log costs the same however long the log is.
        near = self.recordings[rows_among(self._by_hash, "hash", lines.hash_rows())["row"]]
        found = lines.join(near, on=RECORDING.names(), how="left", nulls_equal=True, maintain_order="left")
        return found[list(MATCH_COLUMNS)]

    @cached_property
    def _by_hash(self) -> pl.DataFrame:
        hashes = self.recordings[RECORDING.names()].hash_rows()
        return hashes.to_frame("hash").with_row_index("row").sort("hash")


def match_columns(verdicts: pl.DataFrame, catalogue: Catalogue) -> pl.DataFrame:
    """MATCH, row for row with verdicts that have a `status`."""

    def of_batch(start: int, stop: int) -> pl.DataFrame:
        batch = verdicts[start:stop].with_row_index("place").lazy()
        linked = _named(batch.filter(status=LINKED), "works", {f"match_{name}": name for name in _SHOWN}, catalogue)
        offered = _named(batch, "offered", {"match_candidates": "work_id"}, catalogue)
        return (
            batch.join(linked, on="place", how="left", maintain_order="left")
            .join(offered, on="place", how="left", maintain_order="left")
            .with_columns_seq(
                match_status="status",
                match_score=pl.col("probability").fill_null(0).round(4),
                match_method=pl.col("method").fill_null(BY_FEATURES),
                match_reason="reason",
            )
            .pipe(collected)
            .pipe(conformed, MATCH)
        )

    return pl.concat(in_parallel(of_batch, len(verdicts), ROWS_PER_BATCH), rechunk=True)


def _named(verdicts: pl.LazyFrame, works: str, columns: dict[str, str], catalogue: Catalogue) -> pl.LazyFrame:
    """For each `place`, those columns of its works. An empty cell keeps its place, so a medley's lists line up."""
    each = collected(verdicts.select("place", works).explode(works).drop_nulls())
    cells = catalogue.rows(each[works]).hstack([each["place"]]).lazy()
    lists = {name: pl.col(column).fill_null("").str.join(LIST_SEPARATOR) for name, column in columns.items()}
    text = pl.exclude("place")
    return (
        cells.group_by("place")
        .agg(**lists)
        .with_columns_seq(pl.when(text.str.strip_chars(LIST_SEPARATOR) != "").then(text))
    )
