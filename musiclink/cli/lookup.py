"""`musiclink lookup`: one recording, with all that was made of it."""

import json
from typing import TYPE_CHECKING

import click

from musiclink.cli.settings import matching_options

if TYPE_CHECKING:
    from musiclink.linking.settings import Settings


@click.command()
@click.argument("title")
@click.argument("catalogue")
@click.option("--artist")
@click.option("--writers")
@click.option("--isrc")
@click.option("--iswc")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, for a program to read.")
@matching_options
def lookup(catalogue: str, as_json: bool, settings: Settings, **recording: str | None) -> None:
    """Show how one recording's TITLE is cleaned, and how each candidate of the CATALOGUE fares."""
    from musiclink.cli.display import console, printable, progress_bars, table
    from musiclink.linking.explanation import explain
    from musiclink.linking.settings import open_linker

    with progress_bars() as progress:
        explained = explain(recording, open_linker(catalogue, settings, progress))
    if as_json:
        click.echo(json.dumps(explained.as_json(), indent=2))
        return
    screen, verdict = console(), explained.line
    screen.print(table(("Read as", ""), explained.readings))
    rows = explained.candidates.select("score", "bm25", "work_id", "title", "writers", "evidence").rows()
    headings = ("Chance", "BM25", "Work", "Title", "Writers", "Evidence")
    screen.print(
        table(headings, ((f"{chance:.3f}", f"{bm25:.1f}", *rest) for chance, bm25, *rest in rows), headings[:2])
    )
    outcome = " ".join(filter(None, (verdict["match_status"], verdict["match_work_id"])))
    screen.print(
        printable(f"{outcome} ({verdict['match_score']}, {verdict['match_method']}). {verdict['match_reason']}")
    )
