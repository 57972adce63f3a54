"""`musiclink index`: saves a catalogue for reuse."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from musiclink.cli.files import reading_options
from musiclink.cli.settings import rules_option

if TYPE_CHECKING:
    from musiclink.formats import ReadOptions


@click.command()
@click.argument("catalogue")
@click.option(
    "-o", "--output", required=True, type=click.Path(path_type=Path), metavar="DIR", help="The index's folder."
)
@rules_option
@reading_options
def index(catalogue: str, output: Path, rules: str | None, catalogue_options: "ReadOptions", **_: object) -> None:
    """Index a CATALOGUE once. The folder is then accepted wherever a catalogue is."""
    from musiclink.catalogue import INDEX, Catalogue
    from musiclink.cli.display import printable, progress_bars
    from musiclink.normalize import Normalizer
    from musiclink.normalize.rules import load_rules

    INDEX.check_replaceable(output)
    with progress_bars() as progress:
        progress("Indexing the catalogue", 0, None)
        opened = Catalogue.open(catalogue, catalogue_options, Normalizer(load_rules(rules)))
        opened.save(output)
    for line in (*opened.notes, f"{len(opened):,} works: {output}"):
        click.echo(printable(line), err=True)
