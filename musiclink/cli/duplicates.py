"""`musiclink duplicates`: the works that are registered twice."""

from typing import TYPE_CHECKING

import click

from musiclink.cli.settings import matching_options

if TYPE_CHECKING:
    from musiclink.linking.settings import Settings

SHOWN_GROUPS = 50


@click.command()
@click.argument("catalogue")
@click.option("-o", "--output", metavar="FILE", help="Write every group to this table: CSV, xlsx or Parquet.")
@matching_options
def duplicates(catalogue: str, output: str | None, settings: Settings) -> None:
    """List the works that the CATALOGUE seems to have registered more than once."""
    from musiclink.cli.display import console, progress_bars, table
    from musiclink.formats import check_output, write_table
    from musiclink.linking.duplicates import find_duplicates
    from musiclink.linking.settings import open_linker

    if output:
        check_output(output, [catalogue, settings.aliases, settings.decisions])
    with progress_bars() as progress:
        linker = open_linker(catalogue, settings, progress)
        found = find_duplicates(linker, progress=progress)
    groups = found["group"].n_unique()
    summary = f"{groups:,} group(s) of probable duplicates among {len(linker.catalogue):,} works"
    if output:
        write_table(found, output)
        summary += f": {output}"
    elif groups:
        headings = ("Group", "Work", "Title", "Writers", "Score", "Reason")
        console().print(table(headings, found.filter(found["group"] <= SHOWN_GROUPS).rows(), ("Group", "Score")))
        summary += f". These are the first {SHOWN_GROUPS}; -o FILE writes them all." * (groups > SHOWN_GROUPS)
    click.echo(summary, err=True)
