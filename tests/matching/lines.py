"""Small logs and catalogues, written as tuples."""

import polars as pl

WORK_COLUMNS = ["work_id", "title", "writers", "performers", "iswc", "isrcs", "alt_titles"]


def table(columns, rows):
    return pl.DataFrame([dict(zip(columns, row, strict=False)) for row in rows], dict.fromkeys(columns, pl.String))


def log_of(*lines):
    return table(["title", "artist", "writers", "isrc", "iswc"], lines)


def catalogue_of(*works):
    return table(WORK_COLUMNS, works)
