"""A log's distinct recordings, the texts that are matched for them, and what each earns in each source."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from musiclink.catalogue import Catalogue
from musiclink.core.frames import RECORDING, ROW, TEXT, as_recordings, collected
from musiclink.matching.decision import STAKES, equal_stakes
from musiclink.matching.medleys import with_parts
from musiclink.matching.source_odds import SOURCE_ROWS
from musiclink.matching.swaps import swapped_texts

# Stakes are counted in these parts of an average line.
PARTS = 10**6


@dataclass(frozen=True)
class Texts:
    recordings: pl.DataFrame  # RECORDING, its `row`, its `decision`, and `recording`, the number of its text
    texts: pl.DataFrame  # TEXT: those of the recordings, then the parts of medleys, then swapped readings
    parts: pl.DataFrame  # recording, medley
    swaps: pl.DataFrame  # recording, original

    @classmethod
    def of(cls, recordings: pl.DataFrame, decisions: pl.Series, catalogue: Catalogue) -> Texts:
        """Recordings share a text only if the same `decisions` bear on them."""
        recordings = recordings.with_row_index("row").hstack([decisions.alias("decision")])
        titles = catalogue.normalizer.titles.completed(recordings)
        texts = recordings.lazy().select("row", *TEXT, "decision").with_columns(titles).sort(*TEXT, "decision")
        numbered = collected(texts.with_columns(recording=pl.struct(*TEXT, "decision").rle_id().cast(ROW)))
        recordings = recordings.hstack([numbered["recording"][np.argsort(numbered["row"].to_numpy())]])
        distinct = numbered[np.unique(numbered["recording"].to_numpy(), return_index=True)[1]][TEXT.names()]
        with_medleys, parts = with_parts(distinct, catalogue.normalizer)
        swapped = swapped_texts(distinct, catalogue).with_row_index("recording", len(with_medleys))
        return cls(
            recordings, pl.concat([with_medleys, swapped[TEXT.names()]]), parts, swapped["recording", "original"]
        )

    def of_every_reading(self, pairs: pl.DataFrame) -> pl.DataFrame:
        """The table, and its rows again for their recordings' swapped readings."""
        if pairs.is_empty():
            return pairs
        swapped = self.swaps.join(pairs, left_on="original", right_on="recording")
        return pl.concat([pairs, swapped.select(pairs.columns)])

    def sources(self, stakes: pl.DataFrame) -> pl.DataFrame:
        """SOURCE_ROWS. A medley's part, or a swapped reading, is in the sources of its line."""
        own = pl.DataFrame([self.recordings["recording"][stakes["row"]], stakes["source"]]).lazy().unique()
        derived = (
            table.lazy().join(own, left_on=line, right_on="recording").select("recording", "source", counted=False)
            for table, line in ((self.parts, "medley"), (self.swaps, "original"))
            if len(table)
        )
        return collected(pl.concat([own.with_columns(counted=True), *derived]).cast(SOURCE_ROWS))


def distinct_recordings(fields: pl.DataFrame) -> pl.DataFrame:
    """RECORDING, sorted, so that the order of the lines changes nothing."""
    return collected(as_recordings(fields).lazy().unique().sort(pl.all()))


def stakes_of(recordings: pl.DataFrame, totals: pl.DataFrame | None) -> tuple[pl.DataFrame, list[str | None]]:
    """STAKES from a log's USAGE_TOTALS, and each source's name. Without totals, there is one source and no money.

    A source is a value of the `source` column within a file. Its stakes are amounts, or plays if it has none. No
    rate is known, so the average line of each currency counts the same.
    """
    if totals is None:
        return equal_stakes(recordings["row"]), [None]
    names = collected(totals["file", "source"].lazy().unique().sort("source", "file")).with_row_index("number")
    figure = pl.when(pl.sum("amount").over("number") > 0).then("amount").otherwise("plays")
    share = pl.col("figure").cast(pl.Float64) / pl.sum("figure").over("number", "currency").cast(pl.Float64)
    stake = (share * pl.sum("lines").over("number", "currency") * PARTS).fill_nan(0).round().cast(pl.Int64)
    stakes = (
        totals.lazy()
        .join(names.lazy(), on=["file", "source"], nulls_equal=True)
        .with_columns_seq(figure=figure)
        .with_columns_seq(stake=stake)
        .join(recordings.lazy(), on=RECORDING.names(), nulls_equal=True)
        .group_by("row", source="number")
        .agg(pl.sum("stake"))
    )
    return collected(stakes.cast(STAKES)), names["source"].to_list()
