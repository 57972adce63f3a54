"""`musiclink decisions`: a store's way to and from spreadsheets, and undo."""

import re
from decimal import Decimal
from itertools import chain
from typing import TYPE_CHECKING, Any

import click

from musiclink.cli.review import floor_option
from musiclink.cli.serve import reviewer_option, votes_option
from musiclink.cli.settings import catalogue_options, rules_option

if TYPE_CHECKING:
    from musiclink.linking.settings import Settings
    from musiclink.store.works import WorkFinder

SHOWN_FAULTS = 20


@click.group()
def decisions() -> None:
    """Export, import and undo the decisions in a store."""


@decisions.command()
@click.argument("store")
@click.option("-o", "--output", default="-", metavar="FILE", help="CSV, xlsx or Parquet.  [default: standard output]")
@rules_option
def export(store: str, output: str, rules: str | None) -> None:
    """Write every decision in the STORE, with who made it, when, and whether it stands."""
    from musiclink.formats import check_output, write_table
    from musiclink.normalize import Normalizer
    from musiclink.normalize.rules import load_rules
    from musiclink.review.exchange import exported
    from musiclink.store.database import DecisionStore

    check_output(output, [store])
    with DecisionStore(store, read_only=True) as opened:
        write_table(exported(opened, Normalizer(load_rules(rules))), output)


@decisions.command()
@click.argument("store")
@click.argument("links", nargs=-1, required=True)
@click.argument("catalogue")
@click.option("-o", "--output", default="queue.xlsx", show_default=True, metavar="FILE", help="xlsx or CSV.")
@click.option("--unmatched", is_flag=True, help="List the unmatched recordings too.")
@floor_option
@catalogue_options
def queue(
    store: str,
    links: tuple[str, ...],
    catalogue: str,
    output: str,
    unmatched: bool,
    floor: Decimal,
    settings: Settings,
) -> None:
    """Write the recordings in the LINKS that the STORE leaves open, as a sheet to fill in and import."""
    from pathlib import Path

    from musiclink.core.errors import InputError
    from musiclink.formats import check_output, read_links, write_table
    from musiclink.review.queue import Queue
    from musiclink.review.queue_state import QueueState
    from musiclink.review.worksheet import worksheet
    from musiclink.store.database import DecisionStore

    check_output(output, [store, *links, catalogue])
    if Path(output).is_file():
        raise InputError(
            f"{output}: exists, and may hold decisions that were not imported. Name another, or delete it."
        )
    log, finder = read_links(list(links), settings.usage_options), _finder(catalogue, settings)
    with DecisionStore(store) as opened:
        state = QueueState(Queue.of(log, finder.normalizer), opened, finder)
    sheet = worksheet(state, floor, with_unmatched=unmatched)
    write_table(sheet, output)
    click.echo(f"{len(sheet):,} recording(s) to decide: {output}", err=True)


@decisions.command("import")
@click.argument("store")
@click.argument("table")
@click.argument("catalogue")
@reviewer_option
@votes_option
@click.option("--work-column", default="work_id", show_default=True, metavar="NAME", help="The column of work ids.")
@click.option("--overrule", is_flag=True, help="Where the table and the store disagree, the table wins.")
@click.option("--skip-faulty", is_flag=True, help="Leave out the rows that cannot be decisions, and list them.")
@catalogue_options
def import_(store: str, table: str, catalogue: str, settings: Settings, **terms: Any) -> None:
    """Add a TABLE to the STORE: a filled-in queue, an export, or past links with the works' ids in the CATALOGUE."""
    from musiclink.cli.display import printable
    from musiclink.review.exchange import ImportTerms, import_table
    from musiclink.store.database import DecisionStore

    finder = _finder(catalogue, settings)
    with DecisionStore(store) as opened:
        done = import_table(table, opened, finder, ImportTerms(**terms), settings.usage_options)
    numbers = f", numbered {done.numbers[0]}-{done.numbers[-1]}" if done.numbers else ""
    counted = (
        (done.repeated, "were there already."),
        (len(done.skipped), "faulty row(s) were left out."),
        (done.disputed, "recording(s) have decisions that disagree, and go to review. --overrule lets the table win."),
        (done.stale, "recording(s) name a work that has changed or left the catalogue, and go to review."),
    )
    lines = [*done.notes, *done.skipped[:SHOWN_FAULTS], f"{len(done.numbers):,} decision(s) added to {store}{numbers}."]
    for line in (*lines, *(f"{count:,} {words}" for count, words in counted if count)):
        click.echo(printable(line), err=True)


def _ranges(_context: click.Context, _argument: click.Parameter, given: tuple[str, ...]) -> list[range]:
    ranges = []
    for text in given:
        if not (ends := re.fullmatch(r"([0-9]{1,15})(?:-([0-9]{1,15}))?", text)) or int(ends[1]) > int(
            ends[2] or ends[1]
        ):
            raise click.BadParameter(f'"{text}" is neither a number nor a range such as 12-40.')
        ranges.append(range(int(ends[1]), int(ends[2] or ends[1]) + 1))
    return ranges


@decisions.command()
@click.argument("store")
@click.argument("numbers", nargs=-1, required=True, callback=_ranges)
@reviewer_option
def undo(store: str, numbers: list[range], reviewer: str) -> None:
    """Undo the decisions with these NUMBERS, such as 7 or 12-40. They stay in the STORE's history."""
    from musiclink.store.database import DecisionStore

    with DecisionStore(store, create=False) as opened:
        undone = opened.undo(chain.from_iterable(numbers), reviewer)
    click.echo(f"{undone:,} decision(s) undone.", err=True)


def _finder(catalogue: str, settings: Settings) -> WorkFinder:
    from musiclink.cli.display import progress_bars
    from musiclink.linking.settings import open_linker
    from musiclink.store.works import WorkFinder

    with progress_bars() as progress:
        linker = open_linker(catalogue, settings, progress)
    return WorkFinder(linker.catalogue, linker.normalizer)
