"""A pair as the two texts that a fine-tuned encoder reads (Katakis and Vikatos 2021, section 3.3)."""

from collections.abc import Callable

import polars as pl

from musiclink.core.schemas import LIST_SEPARATOR
from musiclink.matching.candidates import CandidatePairs

TAGS = ("[COL]", "[VAL]")
# No encoder reads further than this, and it bounds the entity recogniser's work.
MOST_LETTERS = 1000
Tagger = Callable[[pl.Series], pl.Series]


def paper_texts(pairs: pl.DataFrame, candidates: CandidatePairs, tagger: Tagger | None = None) -> pl.DataFrame:
    """`left` and `right`, row for row with `pairs`. The text is not normalised.

    The paper's works have one title and no artists. Here other titles follow the first, and performers are the artists.
    """
    recordings = candidates.recordings[pairs["recording"]].select("title", "writers", artists="artist")
    works = candidates.catalogue.rows(pairs["work"]).select(
        pl.concat_str("title", "alt_titles", separator=LIST_SEPARATOR, ignore_nulls=True),
        "writers",
        artists="performers",
    )
    return pl.DataFrame({"left": _serialised(recordings, tagger), "right": _serialised(works, tagger)})


def _serialised(records: pl.DataFrame, tagger: Tagger | None) -> pl.Series:
    values = pl.all().cast(pl.String).fill_null("").str.head(MOST_LETTERS)
    # A title that holds "[SEP]" or "</s>" must not be read as that token.
    records = records.select(
        values.str.replace_all(r"[\[<](/?\w+)[\]>]", "($1)").str.replace_all(LIST_SEPARATOR, ", ", literal=True)
    )
    if tagger:
        records = pl.DataFrame({column.name: tagger(column) for column in records})
    return tagged(records)


def tagged(records: pl.DataFrame) -> pl.Series:
    """Each row as `[COL] name [VAL] value ...`. A null cell is left out."""
    column, value = TAGS
    cells = ((f"{column} {name} {value} " + pl.col(name)).str.strip_chars() for name in records.columns)
    return records.select(pl.concat_str(cells, separator=" ", ignore_nulls=True)).to_series()
