"""`musiclink held`, `explain`, `verify`, `backup` and `restore`: questions to the books, and their safety."""

from typing import TYPE_CHECKING

import click

from musiclink.cli.money import ROWS_SHOWN, books_in_use, say, show, store_option
from musiclink.core.errors import InputError

if TYPE_CHECKING:
    from musiclink.books.verify import Verdict


@click.command()
@click.option("--before", metavar="DATE", help="Only uses before this date.")
@click.option(
    "-o", "--output", metavar="FILE", help="Write the list for publication, without amounts: CSV, xlsx or Parquet."
)
@store_option
def held(before: str | None, output: str | None, decisions: str | None) -> None:
    """Show held money by its year of use."""
    from musiclink.cli.display import console
    from musiclink.formats import check_output, write_table

    books = books_in_use(decisions)
    found, screen = books.held(before), console(stderr=output == "-")
    if output:
        check_output(output, [books.store])
        write_table(found.for_publication(), output)
    say(screen, ["No money is held."] if found.ages.is_empty() else [])
    show(screen, "By year of use:", found.ages, most=None)
    show(screen, "The largest:", found.recordings.select("title", "artist", "period", "reason", "amount", "currency"))


@click.command()
@click.argument("query")
@click.option(
    "--kind", type=click.Choice(["payee", "work", "recording"]), help="What QUERY is, if it could be several."
)
@click.option("--period", metavar="PERIOD", help="Only this distribution's earnings.")
@click.option("--all", "shows_all", is_flag=True, help=f"Show every row, and not the first {ROWS_SHOWN}.")
@store_option
def explain(query: str, kind: str | None, period: str | None, shows_all: bool, decisions: str | None) -> None:
    """Why a payee, a work or a recording was paid what it was, or was not.

    QUERY is a name, member number or IPI; a work's id or title; or a recording's title or ISRC.
    """
    import polars as pl

    from musiclink.books.explain import PAYEE
    from musiclink.cli.display import console

    screen, most = console(), None if shows_all else ROWS_SHOWN
    for account in books_in_use(decisions).explain(query, kind=kind, period=period):
        say(screen, [f"== {account.kind.capitalize()}: {account.name}", ""])
        show(
            screen,
            "Account:",
            account.balances.drop("state", strict=False).rename({"distribution": "period"}, strict=False),
            most=None,
        )
        recording = pl.concat_str("recording", "artist", separator=" / ", ignore_nulls=True)
        work = pl.concat_str("work_id", pl.col("share") + "%", separator=" ", ignore_nulls=True).alias("work")
        earnings = account.earnings.select(
            pl.concat_str("distribution", pl.col("event").replace("new", None), separator=" ", ignore_nulls=True).alias(
                "period"
            ),
            *([] if account.kind == PAYEE else ["party"]),
            *(work, recording, "source", "plays", "amount", "currency"),
        )
        show(screen, "Earned, before deductions; the latest and largest first:", earnings, most)
        say(screen, ["Nothing has been earned.", ""] if earnings.is_empty() else [])
        show(screen, "Not paid:", account.unpaid.select(recording, "work_id", "reason", "amount", "currency"), most)
        links = pl.concat([rows.select(recording, "why") for rows in (account.unpaid, account.earnings)])
        show(screen, "How the recordings were linked:", links.drop_nulls().unique(maintain_order=True), most)
        show(screen, "Shares, as last read:", account.shares, most)


@click.command()
@store_option
def verify(decisions: str | None) -> None:
    """Prove that the books balance, and that no distribution has been changed."""
    _tell(books_in_use(decisions).verify())


@click.command()
@click.argument("file")
@store_option
def backup(file: str, decisions: str | None) -> None:
    """Copy the store, with all decisions and the books, to a new FILE, and verify the copy."""
    books_in_use(decisions).backup(file)
    click.echo(f"Copied and verified: {file}. Keep musiclink.toml, the logs and distributions/ with it.", err=True)


@click.command()
@click.argument("file")
@store_option
def restore(file: str, decisions: str | None) -> None:
    """Make a backup FILE the store. Move a damaged store away first."""
    books = books_in_use(decisions, quiet=True)
    verdict = books.restore(file)
    click.echo(f"{books.store} is restored from {file}.", err=True)
    _tell(verdict)


def _tell(verdict: Verdict) -> None:
    import polars as pl

    from musiclink.cli.display import console, printable

    screen = console()
    show(screen, None, verdict.distributions.with_columns(pl.col("seal").str.head(16)), most=None)
    say(screen, verdict.notes)
    if verdict.problems:
        raise InputError("The books are not sound.\n" + "\n".join(map(printable, verdict.problems)))
    say(screen, [f"The books balance, and the {verdict.distributions.height:,} distribution(s) are unchanged."])
