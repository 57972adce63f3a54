"""`musiclink reconcile`: from links to money."""

from pathlib import Path
from typing import Any

import click

from musiclink.cli.files import reading_options
from musiclink.cli.money import dry_run_option, quiet_option, really_new_option, store_option, summarise
from musiclink.cli.settings import store_in_use
from musiclink.core.schemas import DEFAULT_STORE, SETTINGS_FILE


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
@click.option("--royalty-rate", metavar="PERCENT", help="What is due of the service's revenue in a DSR report.")
@click.option("--claw-back", is_flag=True, help="Take back what an earlier run overpaid on a line in suspense.")
@really_new_option
@dry_run_option
@store_option
@click.option("--no-decisions", is_flag=True, help="Use no store: apply no decision, and remember nothing.")
@click.option("--mlc-ids", metavar="ISSUER", help='Whose work numbers are MLC Song Codes, or "catalogue" for its own.')
@click.option("--line-detail/--no-line-detail", default=True, help="Whether to write lines.csv, the largest file.")
@quiet_option
@reading_options
def reconcile(
    links: tuple[str, ...], catalogue: str, output: str, quiet: bool, no_decisions: bool, **given: Any
) -> None:
    """Divide the money in the LINKS files among the parties of the CATALOGUE's works, as a draft in the books."""
    from musiclink import api
    from musiclink.cli.display import progress_bars

    if no_decisions and given["decisions"]:
        raise click.UsageError("--decisions and --no-decisions contradict each other.")
    if not no_decisions:
        given |= _from_the_working_folder(given["decisions"], quiet)
    is_new_store = given.get("starts_store") and not Path(DEFAULT_STORE).exists()
    with progress_bars(quiet) as progress:
        result = api.reconcile(list(links), catalogue, output, progress=progress, **given)
    if not quiet:
        if is_new_store and not given["dry_run"]:
            click.echo(f"Started the store {DEFAULT_STORE}, which keeps the books from now on.", err=True)
        summarise(result)


def _from_the_working_folder(named: str | None, quiet: bool) -> dict[str, Any]:
    """Its store; and with that, its deductions and minimum payouts, and how it links."""
    from musiclink.books.settings import Society

    if named and Path(named).resolve() != Path(DEFAULT_STORE).resolve():
        return {}
    found = {"decisions": store_in_use(named, quiet) or DEFAULT_STORE, "starts_store": True}
    if not Path(SETTINGS_FILE).exists():
        return found
    society = Society.read(Path())
    if not quiet:
        click.echo(f"Using the deductions and minimum payouts in {SETTINGS_FILE}.", err=True)
    linking = {name: getattr(society.linking(), name) for name in ("precision", "model", "rules", "aliases")}
    return found | linking | {name: society.given.get(name, {}) for name in ("deductions", "minimum_payout")}
