"""A statement for each party, as CSV and as a workbook."""

import hashlib
import re
from pathlib import Path

import polars as pl
from anyascii import anyascii

from musiclink.books.exact import as_text, rounded_text, with_rounded
from musiclink.core.folders import FolderFormat
from musiclink.formats import write_table
from musiclink.formats.output import _formula_safe
from musiclink.formats.workbooks import EXCEL_ROWS, write_workbook

STATEMENTS = FolderFormat("statements", 1)
# Control characters have no place in a workbook, nor line breaks in a row.
_UNPRINTABLE = r"[\x00-\x1f\x{fffe}\x{ffff}]"
_SHEET_ROWS = EXCEL_ROWS - 1


def write_statements(earnings: pl.DataFrame, payable: pl.DataFrame, works: pl.DataFrame, folder: Path) -> None:
    """A row for each work, right and share. A party's rows add up to its `rounded` amount in `payable`."""
    party = ["party", "currency"]
    dues = payable.select(*party, due="rounded")
    rows = earnings.join(dues, on=party, how="left", nulls_equal=True, maintain_order="left")
    rows = with_rounded(rows, party, pl.col("due")).cast({pl.selectors.categorical(): pl.String})
    rows = rows.join(works, on="work_id", how="left", maintain_order="left")
    parties = rows["party"].rle().struct.unnest()
    rows = rows.select(
        pl.col("party", "work_id", "title", "iswc", "right", "share", "currency").str.replace_all(_UNPRINTABLE, " "),
        pl.col("lines").cast(pl.String),
        amount=rounded_text(pl.col("rounded"), pl.col("currency")),
        exact_amount=as_text(pl.col("amount")),
    )
    header, *lines = _formula_safe(rows).write_csv().encode().splitlines(keepends=True)
    names = [file_name(name) for name in parties["value"]]
    starts = [0, *parties["len"].cum_sum()]
    with STATEMENTS.writing(folder) as draft:
        for name, start, stop in zip(names, starts, starts[1:], strict=False):
            (draft / f"{name}.csv").write_bytes(b"".join([header, *lines[start:stop]]))
            for part, sheet in enumerate(rows[start:stop].iter_slices(_SHEET_ROWS), 1):
                path = draft / (f"{name}.xlsx" if part == 1 else f"{name}-{part}.xlsx")
                write_workbook(sheet, path, path.name, figures=("share", "lines", "amount"))
        write_table(parties.select(party="value", statement=pl.Series(names, dtype=pl.String)), draft / "index.csv")


def file_name(party: str) -> str:
    """Safe on any system and the same every month. The digest keeps apart names that are spelt alike in ASCII."""
    words = re.sub(r"[^a-z0-9]+", "-", anyascii(party).lower())[:60].strip("-")
    return f"{words or 'party'}-{hashlib.sha256(party.encode()).hexdigest()[:12]}"
