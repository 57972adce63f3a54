"""`musiclink index`: saves a catalogue for reuse, in a folder or on a search cluster."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from musiclink.cli.files import reading_options
from musiclink.cli.settings import rules_option

if TYPE_CHECKING:
    from musiclink.formats import ReadOptions


@click.command()
@click.argument("catalogue")
@click.option("-o", "--output", type=click.Path(path_type=Path), metavar="DIR", help="The index's folder.")
@click.option("--elasticsearch", metavar="URL", help="Index on this Elasticsearch or OpenSearch cluster instead.")
@click.option("--name", help="The index's name on the cluster.")
@rules_option
@reading_options
def index(
    catalogue: str,
    output: Path | None,
    elasticsearch: str | None,
    name: str | None,
    rules: str | None,
    catalogue_options: "ReadOptions",
    **_: object,
) -> None:
    """Index a CATALOGUE once. The folder, or URL/NAME, is then accepted wherever a catalogue is."""
    if bool(output) == bool(elasticsearch) or bool(elasticsearch) != bool(name):
        raise click.UsageError("Give either -o DIR, or --elasticsearch URL and --name NAME.")
    from musiclink.catalogue import INDEX, Catalogue
    from musiclink.cli.display import printable, progress_bars
    from musiclink.formats import read_catalogue
    from musiclink.normalize import Normalizer
    from musiclink.normalize.rules import load_rules

    normalizer = Normalizer(load_rules(rules))
    with progress_bars() as progress:
        progress("Indexing the catalogue", 0, None)
        if output:
            INDEX.check_replaceable(output)
            opened = Catalogue.open(catalogue, catalogue_options, normalizer)
            opened.save(output)
            lines = [*opened.notes, f"{len(opened):,} works: {output}"]
        else:
            from musiclink.elastic import index_catalogue

            assert elasticsearch and name
            table = read_catalogue(catalogue, catalogue_options)
            address = index_catalogue(table, elasticsearch, name, normalizer, progress)
            lines = [*table.notes, f"{len(table.works):,} works: {address}"]
    for line in lines:
        click.echo(printable(line), err=True)
