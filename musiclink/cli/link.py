"""`musiclink link`: the main job."""

import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from musiclink.cli.settings import matching_options
from musiclink.records import LINKED, REVIEW, UNMATCHED

if TYPE_CHECKING:
    from musiclink.api import Run, Settings


@click.command()
@click.argument("usage", nargs=-1, required=True)
@click.argument("catalogue")
@click.option("-o", "--output", default="links.csv", show_default=True, metavar="FILE", help="CSV, xlsx or Parquet.")
@click.option("--report", metavar="FILE", help="Also write a report, as one HTML file.")
@click.option("-q", "--quiet", is_flag=True, help="Show no progress and no summary.")
@matching_options
def link(
    usage: tuple[str, ...], catalogue: str, output: str, report: str | None, quiet: bool, settings: "Settings"
) -> None:
    """Link each line of the USAGE logs to a work of the CATALOGUE, a file or a saved index."""
    started = time.monotonic()
    from musiclink.api import run_link
    from musiclink.cli.display import progress_bars
    from musiclink.formats import check_output, check_writable, write_table

    inputs = [*usage, catalogue, settings.aliases, settings.decisions]
    check_output(output, inputs)
    if report:
        if Path(report).resolve() == Path(output).resolve():
            raise click.UsageError("The links and the report need a file each.")
        check_writable(report, inputs)
    with progress_bars(quiet) as progress:
        run = run_link(list(usage), catalogue, settings, progress)
        progress("Writing the links", 0, None)
        write_table(run.links, output)
        if report:
            from musiclink.reports import write_link_report

            progress("Writing the report", 0, None)
            write_link_report(run, settings, [*usage, catalogue], report)
    if not quiet:
        _summarise(run, output, time.monotonic() - started)


def _summarise(run: "Run", output: str, seconds: float) -> None:
    from musiclink.cli.display import console, printable, table

    screen, lines = console(stderr=True), len(run.matches)
    for note in (*run.log.notes, *run.linker.catalogue.notes):
        screen.print(printable(note), soft_wrap=True)
    rows = []
    for status in (LINKED, REVIEW, UNMATCHED):
        methods = run.matches.filter(match_status=status)["match_method"]
        by_method = ", ".join(
            f"{method} {count:,}" for method, count in methods.value_counts().sort("match_method").rows()
        )
        rows.append((status, f"{len(methods):,}", f"{len(methods) / max(lines, 1):.1%}", by_method))
    screen.print(table(("Status", "Lines", "Share", "Decided by"), rows, figures=("Lines", "Share")))
    screen.print(
        f"{lines:,} lines against {len(run.linker.catalogue):,} works in {seconds:.1f} s: {output}", soft_wrap=True
    )
