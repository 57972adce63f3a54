"""What the commands that handle money share: their options, and how they print sums."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from musiclink.core.schemas import DEFAULT_STORE

if TYPE_CHECKING:
    import polars as pl
    from rich.console import Console

    from musiclink.bookkeeping import Books
    from musiclink.books.result import Reconciliation

ROWS_SHOWN = 15

store_option = click.option(
    "--decisions", metavar="FILE", help=f"The store, which holds the books.  [default: {DEFAULT_STORE}]"
)
really_new_option = click.option(
    "--really-new", is_flag=True, help="Pay these lines even if equal ones have been paid."
)
dry_run_option = click.option("--dry-run", is_flag=True, help="Show the sums, and write and record nothing.")
quiet_option = click.option("-q", "--quiet", is_flag=True, help="Show no progress and no summary.")


def books_in_use(named: str | None, quiet: bool = False) -> Books:
    from musiclink.bookkeeping import Books
    from musiclink.cli.settings import store_in_use

    return Books(Path(), store_in_use(named, quiet))


def say(screen: Console, lines: Iterable[str]) -> None:
    from musiclink.cli.display import printable

    for line in lines:
        screen.print(printable(line), soft_wrap=True)


def show(screen: Console, heading: str | None, rows: pl.DataFrame, most: int | None = ROWS_SHOWN) -> None:
    """Decimals are amounts in their row's `currency`. A column without any value is left out."""
    import polars as pl

    from musiclink.cli.display import table
    from musiclink.reports.page import money

    if rows.is_empty():
        return
    shown = rows if most is None else rows.head(most)
    names = [cells.name for cells in shown if cells.count()]

    def text(name: str, row: dict[str, Any]) -> object:
        if row[name] is None or not rows.schema[name].is_numeric() or name == "year":
            return row[name]
        return money(row[name], row["currency"]) if rows.schema[name] == pl.Decimal else f"{row[name]:,.0f}"

    def titled(columns: Iterable[str]) -> Sequence[str]:
        return [name.replace("_", " ").capitalize() for name in columns]

    say(screen, [heading] if heading else [])
    cells = ([text(name, row) for name in names] for row in shown.iter_rows(named=True))
    screen.print(table(titled(names), cells, titled(name for name in names if rows.schema[name].is_numeric())))
    say(screen, [f"{rows.height - shown.height:,} more row(s) are not shown.\n"] if shown.height < rows.height else [])


def show_expected_errors(screen: Console, expected: pl.DataFrame) -> None:
    import polars as pl

    from musiclink.reports.page import percent

    amounts = pl.when(pl.col("amount").sum() != 0).then(pl.col("amount", "misdirected"))
    precision = pl.Series("precision", list(map(percent, expected["precision"])), pl.String)
    rows = expected.with_columns(amounts, precision).select(
        "source", "lines", "precision", "amount", "misdirected", "currency"
    )
    show(screen, "To expect of the automatic links, by their scores:", rows)


def summarise(result: Reconciliation) -> None:
    import polars as pl

    from musiclink.books.buckets import PAYABLE
    from musiclink.books.folder import REPORT_FILE
    from musiclink.books.result import DRY_RUN
    from musiclink.cli.display import console
    from musiclink.linking.tally import expected_errors
    from musiclink.reports.page import money
    from musiclink.reports.reconcile_report import next_steps

    screen = console(stderr=True)
    say(screen, result.notes)
    show_expected_errors(screen, expected_errors(result.links))
    deductions = result.deductions.select("currency", "amount", bucket=pl.lit("deducted"), reason="name")
    buckets = pl.concat([result.totals.filter(bucket=PAYABLE), deductions, result.held], how="diagonal")
    show(
        screen,
        "Where the money went:",
        buckets.sort("currency", maintain_order=True).rename({"reason": "why"}),
        most=None,
    )
    paid = (
        result.payable.filter(pl.col("amount") != 0)
        .group_by("currency", maintain_order=True)
        .agg(pl.sum("amount"), pl.len())
    )
    lines = [
        f"To pay now: {money(amount, currency)} {currency or ''} to {count:,} payee(s).".replace("  ", " ")
        for currency, amount, count in paid.sort("currency").rows()
    ]
    if corrected := result.adjustments["party"].drop_nulls().n_unique():
        lines.append(f"Earlier periods are corrected for {corrected:,} payee(s): see adjustments.csv.")
    if result.state != DRY_RUN:
        lines.append(
            f"{result.received['lines'].sum():,} new line(s), {result.held_lines:,} held: {result.folder / REPORT_FILE}"
        )
    say(screen, [*lines, *next_steps(result)])
