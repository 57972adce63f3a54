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


def conformed(frame: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    """Just the schema's columns, in its order. One that is missing or has another type is an error."""
    return frame.select(schema.names()).match_to_schema(schema)
