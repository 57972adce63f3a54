"""`musiclink review`: the page on which people decide the doubtful lines."""

from collections.abc import Iterable
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from musiclink.cli.serve import address_options, own_token, reviewer_option, votes_option
from musiclink.cli.settings import model_options
from musiclink.core.errors import InputError
from musiclink.core.schemas import DEFAULT_STORE

if TYPE_CHECKING:
    from musiclink.formats import UsageLog
    from musiclink.linking.settings import Settings
    from musiclink.review.audit import Precision
    from musiclink.server.address import Address

store_option = click.option(
    "--decisions", "store", default=DEFAULT_STORE, show_default=True, metavar="FILE", help="The decisions store."
)
floor_option = click.option(
    "--floor",
    type=click.FloatRange(0, 1e14),
    default=0,
    callback=lambda _context, _option, floor: round(Decimal(str(floor)), 12).normalize(),
    metavar="AMOUNT",
    help="Leave out the questions that are worth less: in money or, for a log without any, in plays.",
)


@click.command()
@click.argument("files", nargs=-1, metavar="[LINKS... CATALOGUE]")
@store_option
@reviewer_option
@votes_option
@floor_option
@click.option(
    "--sample", type=click.IntRange(0), default=200, show_default=True, help="How many automatic links to draw."
)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="Draws another sample.")
@click.option("--open", "opens", is_flag=True, help="Open the page in the default browser.")
@address_options
@model_options
def review(
    files: tuple[str, ...],
    store: str,
    reviewer: str,
    floor: Decimal,
    opens: bool,
    address: Address,
    settings: Settings,
    **terms: Any,
) -> None:
    """Review the LINKS that were made to a CATALOGUE, or else the open draft, in a web page."""
    from musiclink.cli.display import progress_bars
    from musiclink.formats import read_links
    from musiclink.live import LiveLinker
    from musiclink.review.service import ReviewService, Terms
    from musiclink.server import review_page
    from musiclink.server.backend import Backend
    from musiclink.server.running import rescoring, run
    from musiclink.store.database import DecisionStore

    if len(files) == 1:
        raise click.UsageError("Give the LINKS and then the CATALOGUE, or neither to review the open draft.")
    if files:
        *links, catalogue = files
        log, linked_at = read_links(links, settings.usage_options), _written_at(links)
    else:
        log, catalogue, linked_at, settings = _open_draft(store)
    token = own_token(address, Path(store))

    def announce(url: str) -> None:
        # A browser keeps what follows "#" to itself, so the token is in no request line and no proxy's log.
        url += f"/#{token}" if token else "/"
        click.echo(f"Decisions go to {store} as they are made. Open this address; Ctrl+C stops.", err=True)
        click.echo(url)
        if opens:
            click.launch(url)

    with address.bind() as listener, DecisionStore(store) as opened:
        with progress_bars() as progress:
            live = LiveLinker(catalogue, progress=progress, **vars(settings) | {"decisions": store})
            progress("Sorting the queue", 0, None)
            service = ReviewService(log, live.current(), opened, Terms(linked_at=linked_at, **terms))
        backend = Backend(live, Path(store), token, reviewer, service.terms.votes)
        with rescoring(service, backend):
            run(backend, address, listener, announce, review_page.routes(backend, service, floor))
    _report(service.lists.precision())


def _open_draft(store: str) -> tuple[UsageLog, str, str, Settings]:
    """Its links with their value, its catalogue, when it was drafted, and how it was linked."""
    from musiclink.bookkeeping import Books
    from musiclink.formats import read_links

    if not Path(store).exists():
        raise InputError("No draft is open. Give LINKS and CATALOGUE, or run `musiclink distribute PERIOD` first.")
    draft = Books(Path(), store).open_draft()
    if draft.catalogue is None:
        raise InputError(f"The draft {draft.name} took its catalogue from a data frame. Give LINKS and CATALOGUE.")
    click.echo(f"Reviewing {draft.name}. What you decide is paid by the next draft.", err=True)
    return read_links(draft.links), draft.catalogue, draft.drafted_at, draft.settings


def _written_at(files: Iterable[str | Path]) -> str:
    """Of the oldest."""
    from musiclink.store.decisions import TIME_FORMAT, now

    times = (datetime.fromtimestamp(path.stat().st_mtime, UTC) for path in map(Path, files) if path.exists())
    return min((time.strftime(TIME_FORMAT) for time in times), default=now())


def _report(measured: Precision) -> None:
    if measured.estimate is not None:
        click.echo(
            f"Sample: {measured.right} of {measured.right + measured.wrong} automatic links were right; precision"
            f" {measured.estimate:.1%}, 95% interval {measured.low:.1%} to {measured.high:.1%}.",
            err=True,
        )
