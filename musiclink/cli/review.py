"""`musiclink review`: the page on which people decide the doubtful lines."""

import gc
import getpass
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from musiclink.cli.settings import catalogue_options

if TYPE_CHECKING:
    from musiclink.linking.settings import Settings

reviewer_option = click.option(
    "--reviewer", default=getpass.getuser, metavar="NAME", help="Who is deciding.  [default: your login name]"
)
votes_option = click.option(
    "--votes", type=click.IntRange(1, 999), default=1, show_default=True, help="How many reviewers must agree."
)


@click.command()
@click.argument("links", nargs=-1, required=True)
@click.argument("catalogue")
@click.option(
    "--decisions", "path", default="decisions.sqlite", show_default=True, metavar="FILE", help="The decisions store."
)
@reviewer_option
@votes_option
@click.option(
    "--sample", type=click.IntRange(0), default=200, show_default=True, help="How many automatic links to draw."
)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="Draws another sample.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="The port on 127.0.0.1.  [default: a free one]")
@click.option("--open", "opens", is_flag=True, help="Open the page in the default browser.")
@catalogue_options
def review(
    links: tuple[str, ...],
    catalogue: str,
    path: str,
    reviewer: str,
    votes: int,
    sample: int,
    seed: int,
    port: int,
    opens: bool,
    settings: "Settings",
) -> None:
    """Review the LINKS that were made to a CATALOGUE, in a web page served to this machine alone."""
    from dataclasses import replace

    from musiclink.cli.display import progress_bars
    from musiclink.formats import read_links
    from musiclink.linking.settings import open_linker
    from musiclink.review.service import ReviewService, Terms
    from musiclink.server.app import ReviewServer
    from musiclink.store.database import DecisionStore

    log = read_links(list(links), settings.usage_options)
    with DecisionStore(path) as store:
        with progress_bars() as progress:
            linker = open_linker(catalogue, replace(settings, decisions=path), progress)
            progress("Sorting the queue", 0, None)
            service = ReviewService(log, linker, store, Terms(reviewer=reviewer, votes=votes, sample=sample, seed=seed))
        with ReviewServer(service, port) as server:
            # A full collection over all that start-up loaded would hold a request up for longer than its own work.
            gc.freeze()
            click.echo(f"Decisions go to {path} as they are made. Open this address; Ctrl+C stops.", err=True)
            click.echo(server.url)
            if opens:
                click.launch(server.url)
            with suppress(KeyboardInterrupt):
                server.serve_forever()
    measured = service.precision()
    if measured.estimate is not None:
        click.echo(
            f"Sample: {measured.right} of {measured.right + measured.wrong} automatic links were right; precision"
            f" {measured.estimate:.1%}, 95% interval {measured.low:.1%} to {measured.high:.1%}.",
            err=True,
        )
