"""`musiclink link`: the main job."""

import time
from typing import TYPE_CHECKING

import click

from musiclink.cli.money import show_expected_errors
from musiclink.cli.settings import matching_options
from musiclink.core.schemas import LINKED, REVIEW, UNMATCHED

if TYPE_CHECKING:
    from musiclink.api import Summary
    from musiclink.linking.settings import Settings


@click.command()
@click.argument("usage", nargs=-1, required=True)
@click.argument("catalogue")
@click.option("-o", "--output", default="links.csv", show_default=True, metavar="FILE", help="CSV, xlsx or Parquet.")
@click.option("--report", metavar="FILE", help="Also write a report, as one HTML file.")
@click.option("--spark", metavar="MASTER", help="Match on this Spark cluster, such as spark://host:7077 or local[8].")
@click.option("-q", "--quiet", is_flag=True, help="Show no progress and no summary.")
@matching_options
def link(
    usage: tuple[str, ...], catalogue: str, output: str, report: str | None, quiet: bool, settings: Settings
) -> None:
    """Link each line of the USAGE logs to a work of the CATALOGUE: a file, a saved index or a cluster's URL/NAME."""
    started = time.monotonic()
    from musiclink.api import link_to_file
    from musiclink.cli.compiling import compiling_on_two_cores
    from musiclink.cli.display import progress_bars

    with compiling_on_two_cores(), progress_bars(quiet) as progress:
        summary = link_to_file(usage, catalogue, output, report=report, progress=progress, **vars(settings))
    if not quiet:
        _summarise(summary, output, time.monotonic() - started)


def _summarise(summary: Summary, output: str, seconds: float) -> None:
    from musiclink.cli.display import console, printable, table

    screen, lines = console(stderr=True), int(summary.lines["lines"].sum())
    for note in summary.notes:
        screen.print(printable(note), soft_wrap=True)
    rows = []
    for status in (LINKED, REVIEW, UNMATCHED):
        methods = dict(sorted(summary.lines.filter(match_status=status).select("match_method", "lines").rows()))
        count, by_method = sum(methods.values()), ", ".join(f"{name} {count:,}" for name, count in methods.items())
        rows.append((status, f"{count:,}", f"{count / max(lines, 1):.1%}", by_method))
    screen.print(table(("Status", "Lines", "Share", "Decided by"), rows, figures=("Lines", "Share")))
    show_expected_errors(screen, summary.expected)
    screen.print(f"{lines:,} lines against {summary.works:,} works in {seconds:.1f} s: {output}", soft_wrap=True)
