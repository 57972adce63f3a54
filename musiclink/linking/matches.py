"""What a run came to, in the columns that users see."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from musiclink.catalogue import Catalogue
from musiclink.core.compiled import in_parallel
from musiclink.core.frames import MATCH, RECORDING, as_recordings, conformed
from musiclink.core.schemas import BY_FEATURES, LINKED, LIST_SEPARATOR, MATCH_COLUMNS

ROWS_PER_BATCH = 100_000


@dataclass(frozen=True)
class Matches:
    recordings: pl.DataFrame  # the distinct ones: RECORDING, `recording` (their text's number), MATCH_COLUMNS
    pairs: pl.DataFrame  # if asked for: `recording`, `work` (a row of the catalogue), `log_odds` and the features

    def for_lines(self, fields: pl.DataFrame) -> pl.DataFrame:
        """MATCH_COLUMNS, row for row with the lines that were matched."""
        lines, hashes = as_recordings(fields), self._by_hash["hash"]
        # Narrowed down first, so that a piece of a log costs the same however long the log is.
        wanted = lines.hash_rows().unique().sort()
        first, stop = (hashes.search_sorted(wanted, side) for side in ("left", "right"))
        places = pl.int_ranges(first, stop, eager=True).explode()
        near = self.recordings[self._by_hash["row"].gather(places)]
        found = lines.join(near, on=RECORDING.names(), how="left", nulls_equal=True, maintain_order="left")
        return found.select(MATCH_COLUMNS)

    @cached_property
    def _by_hash(self) -> pl.DataFrame:
        hashes = self.recordings.select(*RECORDING).hash_rows()
        return hashes.to_frame("hash").with_row_index("row").sort("hash")


def match_columns(verdicts: pl.DataFrame, catalogue: Catalogue) -> pl.DataFrame:
    """MATCH, row for row with verdicts that have a `status`."""

    def of_batch(start: int, stop: int) -> pl.DataFrame:
        batch = verdicts[start:stop].with_row_index("place")
        linked = _named(batch.filter(status=LINKED), "works", ("work_id", "iswc", "title", "writers"), catalogue)
        offered = _named(batch, "offered", ("work_id",), catalogue).rename({"match_work_id": "match_candidates"})
        return (
            batch.join(linked, on="place", how="left", maintain_order="left")
            .join(offered, on="place", how="left", maintain_order="left")
            .with_columns(
                match_status="status",
                match_score=pl.col("probability").fill_null(0).round(4),
                match_method=pl.col("method").fill_null(BY_FEATURES),
                match_reason="reason",
            )
            .pipe(conformed, MATCH)
        )

    return pl.concat(in_parallel(of_batch, len(verdicts), ROWS_PER_BATCH), rechunk=True)


def _named(verdicts: pl.DataFrame, works: str, columns: tuple[str, ...], catalogue: Catalogue) -> pl.DataFrame:
    """For each `place`, those columns of its works. An empty cell keeps its place, so a medley's lists line up."""
    each = verdicts.select("place", work=works).explode("work").drop_nulls()
    cells = catalogue.rows(each["work"]).select(pl.col(columns).fill_null(""), place=each["place"])
    joined = cells.group_by("place").agg(pl.col(columns).str.join(LIST_SEPARATOR).name.prefix("match_"))
    text = pl.exclude("place")
    return joined.with_columns(pl.when(text.str.strip_chars(LIST_SEPARATOR) != "").then(text))
