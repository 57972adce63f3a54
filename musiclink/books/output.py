"""The files in a distribution's folder."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import polars as pl

from musiclink.books.bookkeeper import Bookkeeper
from musiclink.books.exact import as_text, currency_decimals, text_to
from musiclink.books.folder import RECONCILIATION, STATEMENTS, STATEMENTS_FOLDER, SUSPENSE_FILE
from musiclink.books.outcome import Outcome
from musiclink.books.result import Reconciliation
from musiclink.books.sheets import csv_cells
from musiclink.books.statements import Statements, file_name
from musiclink.books.suspense import RUN_LENGTH, suspense_ids, suspense_rows
from musiclink.books.works import Works
from musiclink.core.errors import InputError
from musiclink.formats import write_table


def check_folder(folder: Path, inputs: list[Any]) -> None:
    RECONCILIATION.check_replaceable(folder)
    STATEMENTS.check_replaceable(folder / STATEMENTS_FOLDER)
    for source in inputs:
        if isinstance(source, str | Path) and Path(source).resolve().is_relative_to(folder.resolve()):
            raise InputError(f"{source}: is inside {folder}, which the results would replace. Name another folder.")


def shown(record: dict[str, Any]) -> dict[str, Any]:
    """What the folder's own manifest says of how it was made."""
    return {name: record[name] for name in ("version", "inputs", "settings", "last_decision")}


def suspense_writer(folder: Path, keeper: Bookkeeper, run: str) -> Callable[[pl.DataFrame], int]:
    """Adds held lines to the suspense file, and says how many had money in them."""
    ids, parties = suspense_ids([*(one.run for one in keeper.ledger.past), run]), keeper.payees.parties()

    def write(lines: pl.DataFrame) -> int:
        count = 0
        with (folder / SUSPENSE_FILE).open("ab") as file:
            for batch in keeper.splits.batches(lines.with_columns(suspense_id=ids)):
                rows = suspense_rows(batch, keeper.splits, keeper.links.rows(), parties)
                rows = csv_cells(rows).with_columns(suspense_run=pl.lit(run[:RUN_LENGTH]))
                rows.write_csv(file, include_header=file.tell() == 0, quote_style="never")
                count += rows.height
        return count

    return write


def write_tables(outcome: Outcome, result: Reconciliation, works: Works, folder: Path) -> None:
    accounts = result.accounts.with_columns(pl.col(pl.Decimal).to_physical())
    accounts = accounts.with_columns(amount=text_to(pl.col("paid"), currency_decimals(pl.col("currency"))))
    figures = (as_text(pl.col(name)) for name in ("opening", "earned", "adjusted", "deducted", "closing"))
    pairs = works.pairs(result.links.select("isrc", work_id="match_work_id").drop_nulls())
    tables = {
        "payable": accounts.select("party", "currency", "amount", "member", "ipi", *figures),
        "payments": _payments(accounts, result.name),
        "totals": result.totals,
        "adjustments": _with_short_amounts(result.adjustments),
        "shares_to_mend": _with_short_amounts(result.to_mend),
        "isrc_iswc": pairs.drop_nulls("iswc"),
        "mlc_bulk_match": works.mlc_matches(pairs),
    }
    for name, table in tables.items():
        write_table(table, folder / f"{name}.csv")
    Statements(
        accounts=outcome.accounts.filter("is_active"),
        sums=outcome.sums,
        uses=outcome.new_uses,
        moves=outcome.moves,
        held=_held_by_payee(outcome),
        splits=outcome.splits,
        payees=outcome.payees,
        links=outcome.links,
        works=works.rows,
    ).write(folder / STATEMENTS_FOLDER)


def _payments(accounts: pl.DataFrame, name: str) -> pl.DataFrame:
    """A `reference` is the same in every draft of a period, so that a bank can refuse it a second time."""
    rows = accounts.filter(pl.col("paid") > 0)
    statements = pl.Series("statement", list(map(file_name, rows["party"])), pl.String)
    reference = pl.concat_str(
        pl.lit(name), pl.lit(statements).str.tail(12), "currency", separator="-", ignore_nulls=True
    )
    return rows.select(reference.alias("reference"), "member", "ipi", "party", "currency", "amount", statements)


def _with_short_amounts(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.with_columns(as_text(pl.col("amount").to_physical()))


def _held_by_payee(outcome: Outcome) -> pl.DataFrame:
    held = outcome.held.drop_nulls("work_id").group_by("work_id", "currency", "reason").agg(pl.sum("amount"))
    holders = outcome.shares.select("work_id", "payee").drop_nulls().join(held, on="work_id", how="semi").unique()
    return held.filter(pl.col("amount") != 0).join(holders, on="work_id")
