"""`musiclink init`, `distribute`, `close` and `discard`: a society's month."""

from typing import Any

import click

from musiclink.cli.money import books_in_use, dry_run_option, quiet_option, really_new_option, store_option, summarise


@click.command()
@store_option
def init(decisions: str | None) -> None:
    """Write a commented musiclink.toml, and start the store."""
    books = books_in_use(decisions)
    path = books.init()
    click.echo(f"Wrote {path}; the books are kept in {books.store}.", err=True)
    click.echo("Name your catalogue, shares and sources in it, and run `musiclink distribute PERIOD`.", err=True)


@click.command()
@click.argument("period")
@click.argument("logs", nargs=-1, metavar="[LOG]...")
@really_new_option
@dry_run_option
@click.option("--release-before", metavar="DATE", help="Share out what is still held on uses before this date.")
@click.option("--write-off-before", metavar="DATE", help="Write off what is still held on uses before this date.")
@store_option
@quiet_option
def distribute(period: str, logs: tuple[str, ...], decisions: str | None, quiet: bool, **options: Any) -> None:
    """Link and divide a PERIOD's money, such as 2025-01, into a draft in distributions/PERIOD.

    Without a LOG it reads the logs of the period's draft again, or else the sources' files in musiclink.toml. It also
    retries held money and corrects earlier periods. Run again, it replaces the draft.
    """
    from musiclink.cli.display import progress_bars

    books = books_in_use(decisions, quiet)
    with progress_bars(quiet) as progress:
        result = books.distribute(period, logs, progress=progress, **options)
    if not quiet:
        summarise(result)


@click.command()
@click.argument("period")
@click.option(
    "--as-drafted", is_flag=True, help="Even if its folder, or a decision on a link that it pays, has changed."
)
@store_option
def close(period: str, as_drafted: bool, decisions: str | None) -> None:
    """Make the draft of a PERIOD final. From then on it is corrected only by later distributions."""
    from musiclink.books.folder import PAYMENTS_FILE

    books = books_in_use(decisions)
    closed = books.close(period, as_drafted=as_drafted)
    click.echo(f"{closed.name} is closed, under the seal {closed.seal}.", err=True)
    click.echo(f"Pay {books.store.parent / closed.folder / PAYMENTS_FILE}, and run `musiclink backup FILE`.", err=True)


@click.command()
@click.argument("period")
@store_option
def discard(period: str, decisions: str | None) -> None:
    """Withdraw the draft of a PERIOD, and remove its folder."""
    discarded = books_in_use(decisions).discard(period)
    click.echo(f"The draft {discarded.name} is withdrawn. Its lines can be distributed again.", err=True)
