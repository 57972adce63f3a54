"""`musiclink reconcile`: from links to money."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from musiclink.cli.files import reading_options

if TYPE_CHECKING:
    from musiclink.books import Reconciliation


def _rates(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    rates = {}
    for assignment in given:
        currency, equals, rate = assignment.upper().partition("=")
        if not (currency and equals) or currency in rates:
            raise click.BadParameter("give each currency once, as in USD=0.92.")
        rates[currency] = rate
    return rates


@click.command()
@click.argument("links", nargs=-1, required=True)
@click.argument("catalogue")
@click.option("-o", "--output", required=True, metavar="DIR", help="The folder to write.")
@click.option("--shares", metavar="FILE", help="A shares table, CWR or BWARM.  [default: the catalogue]")
@click.option("--publisher", is_flag=True, help="The amounts are a publisher's part: pay its controlled parties only.")
@click.option("--right", metavar="NAME", help="For lines that name none: performing, mechanical or sync.")
@click.option("--territory", metavar="CODE", help="For lines that name none.")
@click.option("--period", metavar="DATE", help="For new lines without a date, such as 2025-01.")
@click.option("--currency", metavar="CODE", help="For lines that name none, and for a pool.")
@click.option("--pool", metavar="AMOUNT", help="Spread this fee over a log without money.")
@click.option("--pool-by", type=click.Choice(["plays", "duration"]), default="plays", show_default=True)
@click.option("--convert-to", metavar="CODE", help="The currency that --rate converts to.")
@click.option("--rate", "rates", multiple=True, metavar="CODE=RATE", callback=_rates, help="What one CODE is worth.")
@click.option("--claw-back", is_flag=True, help="Take back what an earlier run overpaid on a line in suspense.")
@click.option("--decisions", metavar="FILE", help="Record here what was paid, so that reversals find the same work.")
@click.option("--mlc-ids", metavar="ISSUER", help='Whose work numbers are MLC Song Codes, or "catalogue" for its own.')
@click.option("--line-detail/--no-line-detail", default=True, help="Whether to write lines.csv, the largest file.")
@click.option("-q", "--quiet", is_flag=True, help="Show no progress and no summary.")
@reading_options
def reconcile(links: tuple[str, ...], catalogue: str, output: str, quiet: bool, **settings: Any) -> None:
    """Divide the money in the LINKS files among the parties of the CATALOGUE's works."""
    from musiclink import api
    from musiclink.cli.display import progress_bars

    with progress_bars(quiet) as progress:
        result = api.reconcile(list(links), catalogue, output, progress=progress, **settings)
    if not quiet:
        _summarise(result, Path(output))


def _summarise(result: "Reconciliation", folder: Path) -> None:
    from musiclink.books.buckets import PAYABLE
    from musiclink.books.output import REPORT_FILE, SUSPENSE_FILE
    from musiclink.cli.display import console, printable, table
    from musiclink.reports.page import money

    screen = console(stderr=True)
    for note in result.notes:
        screen.print(printable(note), soft_wrap=True)
    payable = [(currency, PAYABLE, "", amount) for currency, _, amount in result.totals.filter(bucket=PAYABLE).rows()]
    rows = [
        (currency, bucket, money(amount, currency), reason)
        for currency, bucket, reason, amount in sorted(payable + result.held.rows(), key=lambda row: row[0] or "")
    ]
    screen.print(table(("Currency", "Bucket", "Amount", "Why"), rows, figures=("Amount",)))
    lines, parties = result.received["lines"].sum(), result.payable["party"].n_unique()
    screen.print(printable(f"{lines:,} lines, {parties:,} statements: {folder / REPORT_FILE}"), soft_wrap=True)
    if result.held_lines:
        advice = f"{result.held_lines:,} lines have money held. Link {folder / SUSPENSE_FILE} beside the next log."
        screen.print(printable(advice), soft_wrap=True)
