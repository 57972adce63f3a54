"""`musiclink pairs`: pairs to label, and the labelled set that reviewers' answers come to."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from musiclink.cli.review import votes_option
from musiclink.cli.settings import catalogue_options

if TYPE_CHECKING:
    from musiclink.linking.settings import Settings


@click.command()
@click.argument("usage", nargs=-1)
@click.argument("catalogue")
@click.option("-o", "--output", metavar="FILE", help="CSV, xlsx or Parquet.  [default: pairs.csv, or labels.csv]")
@click.option("--candidates", type=click.IntRange(1, 10), default=10, show_default=True, help="For each recording.")
@click.option("--sample", type=click.IntRange(1), metavar="N", help="Take only N recordings, at random.")
@click.option("--seed", type=click.IntRange(0, 2**31), default=0, metavar="N", help="Another gives another sample.")
@click.option("--merge", "sheets", multiple=True, metavar="FILE", help="A reviewer's filled-in sheet. Repeat for each.")
@click.option("--decisions", metavar="FILE", help="A decisions store to take labels from.")
@votes_option
@click.option("--majority", is_flag=True, help="Let most of a pair's reviewers outvote the rest.")
@catalogue_options
def pairs(
    usage: tuple[str, ...],
    catalogue: str,
    output: str | None,
    candidates: int,
    sample: int | None,
    seed: int,
    sheets: tuple[str, ...],
    votes: int,
    majority: bool,
    settings: Settings,
) -> None:
    """Write the candidate pairs of the USAGE logs, to be labelled yes or no.

    Without a log, --merge and --decisions turn the answers into a labelled set for `musiclink train`.
    """
    from musiclink.cli.display import printable, progress_bars
    from musiclink.core.errors import InputError
    from musiclink.core.schemas import TEXT_COLUMNS
    from musiclink.formats import check_output, read_usage, write_table
    from musiclink.linking.settings import open_linker
    from musiclink.training.jobs import SPLITS
    from musiclink.training.pairs import candidate_pairs, labelled_set

    if bool(usage) == bool(sheets or settings.decisions):
        raise click.UsageError("Give either a log and a catalogue, or a catalogue with --merge or --decisions.")
    output = output or ("pairs.csv" if usage else "labels.csv")
    check_output(output, [*usage, catalogue, *sheets, settings.decisions])
    if Path(output).is_file():
        raise InputError(f"{output}: exists, and may hold labels that are nowhere else. Name another, or delete it.")

    with progress_bars() as progress:
        log = read_usage(list(usage), settings.usage_options) if usage else None
        linker = open_linker(catalogue, settings, progress, log)
        if log:
            table = candidate_pairs(log.fields, linker, candidates, sample, seed, progress)
            notes, summary = log.notes, f"of {len(table[TEXT_COLUMNS].unique()):,} recording(s) to label"
        else:
            merged = labelled_set(sheets, linker, votes, majority)
            table, notes = merged.rows, merged.notes
            sizes = ", ".join(f"{len(table.filter(split=name)):,} {name}" for name in SPLITS)
            summary = f"labelled, {table['label'].sum():,} accepted ({sizes}, {table['split'].null_count():,} between)"
    write_table(table, output)
    for line in (*notes, f"{len(table):,} pair(s) {summary}: {output}"):
        click.echo(printable(line), err=True)
