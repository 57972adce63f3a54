"""`musiclink index`: saves a catalogue for reuse, in a folder or on a search cluster."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from musiclink.cli.files import reading_options
from musiclink.cli.settings import rules_option

if TYPE_CHECKING:
    from musiclink.formats import ReadOptions


@click.command()
@click.argument("catalogue", required=False)
@click.option("-o", "--output", type=click.Path(path_type=Path), metavar="DIR", help="The index's folder.")
@click.option("--update", is_flag=True, help="Keep the folder's other works: add these, or replace those of their ids.")
@click.option("--withdraw", metavar="FILE", help="With --update: a table whose work_id column names works to take out.")
@click.option("--elasticsearch", metavar="URL", help="Index on this Elasticsearch or OpenSearch cluster instead.")
@click.option("--name", help="The index's name on the cluster.")
@rules_option
@reading_options
def index(
    catalogue: str | None,
    output: Path | None,
    update: bool,
    withdraw: str | None,
    elasticsearch: str | None,
    name: str | None,
    rules: str | None,
    catalogue_options: ReadOptions,
    **_: object,
) -> None:
    """Index a CATALOGUE once. The folder, or URL/NAME, is then accepted wherever a catalogue is."""
    if bool(output) == bool(elasticsearch) or bool(elasticsearch) != bool(name):
        raise click.UsageError("Give either -o DIR, or --elasticsearch URL and --name NAME.")
    if (withdraw and not update) or (update and not output):
        raise click.UsageError("--withdraw goes with --update, and --update with -o DIR.")
    if not catalogue and not withdraw:
        raise click.UsageError("Missing argument 'CATALOGUE'.")
    if update and output:
        lines = _update(output, catalogue, withdraw, catalogue_options)
    else:
        lines = _build(str(catalogue), output or (str(elasticsearch), str(name)), rules, catalogue_options)
    from musiclink.cli.display import printable

    for line in lines:
        click.echo(printable(line), err=True)


def _build(catalogue: str, target: Path | tuple[str, str], rules: str | None, options: ReadOptions) -> list[str]:
    from musiclink.catalogue import Catalogue
    from musiclink.catalogue.index import INDEX
    from musiclink.cli.display import progress_bars
    from musiclink.core.folders import locked
    from musiclink.formats import read_catalogue
    from musiclink.normalize import Normalizer
    from musiclink.normalize.rules import load_rules

    normalizer = Normalizer(load_rules(rules))
    with progress_bars() as progress:
        progress("Indexing the catalogue", 0, None)
        if isinstance(target, Path):
            INDEX.check_replaceable(target)
            # The catalogue may be this very folder, and an update between reading and writing it would be lost.
            with locked(target):
                opened = Catalogue.open(catalogue, options, normalizer)
                opened.save(target)
            return [*opened.notes, f"{len(opened):,} works: {target}"]
        from musiclink.catalogue.elastic import index_catalogue

        table = read_catalogue(catalogue, options)
        return [*table.notes, f"{len(table.works):,} works: {index_catalogue(table, *target, normalizer, progress)}"]


def _update(folder: Path, catalogue: str | None, withdraw: str | None, options: ReadOptions) -> list[str]:
    from musiclink.catalogue.index.updates import read_work_ids, update_index

    done = update_index(folder, catalogue, read_work_ids(withdraw) if withdraw else (), options)
    counts = f"{done.added:,} added, {done.changed:,} changed, {done.withdrawn:,} withdrawn"
    return [*done.notes, f"{counts}; {done.works:,} works: {folder}"]
