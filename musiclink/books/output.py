"""The folder that a run writes."""

from pathlib import Path
from typing import Any, BinaryIO

import polars as pl

from musiclink.books.exact import rounded_text
from musiclink.books.ledger import Reconciliation
from musiclink.books.statements import STATEMENTS
from musiclink.core.errors import InputError
from musiclink.core.folders import FolderFormat
from musiclink.formats import formulas, write_table

RECONCILIATION = FolderFormat("reconciliation", 1)
STATEMENTS_FOLDER, SUSPENSE_FILE, LINES_FILE, REPORT_FILE = "statements", "suspense.csv", "lines.csv", "report.html"


def check_folder(folder: Path, inputs: list[Any]) -> None:
    RECONCILIATION.check_replaceable(folder)
    STATEMENTS.check_replaceable(folder / STATEMENTS_FOLDER)
    for source in inputs:
        if isinstance(source, str | Path) and Path(source).resolve().is_relative_to(folder.resolve()):
            raise InputError(f"{source}: is inside {folder}, which the results would replace. Name another folder.")


def money_facts(result: Reconciliation) -> dict[str, Any]:
    """For the manifest: enough to tell a repeat of this run from another month's."""
    received = result.received.select("received_in", pl.col("received").cast(pl.String), "lines")
    return {"received": [list(row) for row in received.rows()], "held_lines": result.held_lines}


def check_no_suspense_is_lost(folder: Path, facts: dict[str, Any]) -> None:
    """The same money may be reconciled again, as after a review. Other money must not wipe out what is held."""
    if not (folder / SUSPENSE_FILE).exists():
        return
    earlier = RECONCILIATION.read(folder).get("record", {})
    if earlier.get("held_lines") != 0 and earlier.get("received") != facts["received"]:
        raise InputError(
            f"{folder}: holds the suspense file of a run over other lines, which would be lost. Name a new folder."
        )


def append_csv(rows: pl.DataFrame, stream: BinaryIO) -> None:
    """As `write_table`, a batch at a time. A column of categories is checked for formulas by its distinct values."""

    def safe(cells: pl.Series) -> pl.Series:
        if cells.dtype == pl.Categorical:
            distinct = cells.unique().cast(pl.String)
            return cells if formulas.guarded(distinct).equals(distinct) else formulas.guarded(cells.cast(pl.String))
        return formulas.guarded(cells) if cells.dtype == pl.String else cells

    pl.DataFrame([safe(cells) for cells in rows]).write_csv(stream, include_header=stream.tell() == 0)


def write_sums(result: Reconciliation, folder: Path) -> None:
    amount = rounded_text(pl.col("amount").to_physical(), pl.col("currency"))
    write_table(result.payable.with_columns(amount=amount), folder / "payable.csv")
    write_table(result.totals, folder / "totals.csv")
