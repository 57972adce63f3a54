"""The types of the frames that cross layers. `schemas` has their names, for code that must not wait for Polars."""

import polars as pl

from musiclink.core.schemas import EVIDENCE_COLUMNS, MATCH_COLUMNS, RECORDING_COLUMNS, TEXT_COLUMNS, WORK_COLUMNS

# Within a run, a recording is known by the number of its distinct text, and a work by its row in the catalogue.
ROW = pl.UInt32()
ROWS = pl.List(ROW)
PAIR = ["recording", "work"]


def text_schema(*names: str) -> pl.Schema:
    return pl.Schema(dict.fromkeys(names, pl.String()))


# All that a usage line's link depends on.
RECORDING = text_schema(*EVIDENCE_COLUMNS, *RECORDING_COLUMNS)
# What is matched: the evidence, with its version and album worked into the title.
TEXT = text_schema(*TEXT_COLUMNS)
WORK = text_schema(*WORK_COLUMNS)
NO_PAIRS = pl.DataFrame(schema=dict.fromkeys(PAIR, ROW))
# What blocking gives. `meaning` is the cosine of the two titles, and 0 unless dense blocking found the pair.
CANDIDATE = pl.Schema({"recording": ROW, "work": ROW, "bm25": pl.Float32(), "meaning": pl.Float32()})
VERDICT = pl.Schema(
    {
        "recording": ROW,
        "works": ROWS,  # what a link would be to: one work, or a medley's several
        "offered": ROWS,  # the candidates to show, best first
        "probability": pl.Float64(),  # that `works` is right
        "plausibility": pl.Float64(),  # that any of the offered works is
        "veto_reason": pl.String(),  # why no probability may link it, or null
        "is_medley": pl.Boolean(),
        "method": pl.String(),
        "reason": pl.String(),
    }
)
MATCH = pl.Schema(text_schema(*MATCH_COLUMNS) | {"match_score": pl.Float64()})


def as_recordings(lines: pl.DataFrame) -> pl.DataFrame:
    """RECORDING, from what a caller knows of some lines. A field that it does not give is empty."""
    return lines.match_to_schema(RECORDING, missing_columns="insert", extra_columns="ignore")


def collected(steps: pl.LazyFrame) -> pl.DataFrame:
    """For a few rows, a chain of steps costs less than half of what they cost one by one."""
    return steps.collect(engine="in-memory")


def without_pairs(table: pl.DataFrame, pairs: pl.DataFrame) -> pl.DataFrame:
    return table.join(pairs, on=PAIR, how="anti", maintain_order="left") if len(table) and len(pairs) else table


def rows_among(table: pl.DataFrame, column: str, wanted: pl.Series) -> pl.DataFrame:
    """The rows with these values, of a table that is in order of the column. Its length costs nothing."""
    if table.is_empty() or wanted.is_empty():
        return table.clear()
    values, wanted_values = pl.col(column), pl.lit(wanted).drop_nulls().unique().sort()
    places = pl.int_ranges(*(values.search_sorted(wanted_values, side) for side in ("left", "right")), dtype=ROW)
    return table[table.select_seq(places.explode()).to_series()]


def conformed(frame: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    """Just the schema's columns, in its order. One that is missing or has another type is an error."""
    chosen = frame[schema.names()]
    return chosen if chosen.schema == schema else chosen.match_to_schema(schema)
