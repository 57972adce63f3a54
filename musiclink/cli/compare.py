"""`musiclink compare`: measures the cascade against the baselines, on the user's own labels."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from musiclink.cli.settings import catalogue_options

if TYPE_CHECKING:
    from musiclink.lab.comparison.run import Comparison
    from musiclink.linking.settings import Settings

ENCODERS = ("distilbert", "distilbert+ner", "bert", "albert")
COUNT = click.IntRange(min=1)


@click.command()
@click.argument("labels")
@click.argument("catalogue")
@click.option("--usage", multiple=True, metavar="FILE", help="The log that a truth file is about. Repeat for several.")
@click.option("--test", metavar="LABELS", help="The labels to test on.  [default: a fifth of LABELS]")
@click.option("--test-usage", multiple=True, metavar="FILE", help="Their log, if it is not --usage.")
@click.option("-o", "--output", default="comparison", show_default=True, metavar="DIR")
@click.option("--cache", metavar="DIR", help="Keeps finished contenders, to resume from.  [default: OUTPUT.cache]")
@click.option("--model", metavar="DIR", help="The cascade to measure.  [default: the shipped one]")
@click.option(
    "--encoder",
    "encoders",
    multiple=True,
    default=ENCODERS,
    show_default=True,
    metavar="NAME",
    help="An encoder to fine-tune, by name or folder; end it in +ner for entity tags. Repeat it, or give `none`.",
)
@click.option("--magellan/--no-magellan", default=True, help="Whether Magellan's five take part.")
@click.option("--epochs", type=COUNT, default=20, show_default=True, help="Of each encoder.")
@click.option("--budget", type=click.IntRange(min=2), metavar="PAIRS", help="Stop each encoder after so many pairs.")
@click.option(
    "--share",
    "shares",
    type=click.IntRange(1, 100),
    multiple=True,
    default=(20, 50, 100),
    show_default=True,
    metavar="PERCENT",
    help="Also train on this share of the labels. Repeat it.",
)
@click.option("--validation-rows", type=COUNT, metavar="N", help="Set thresholds on at most N of the held-out rows.")
@click.option("--sample", type=COUNT, metavar="N", help="Test the slowest runs on only N lines, in a second table.")
@click.option("--texts/--no-texts", default=True, help="Whether the worst errors show their titles and names.")
@click.option("-q", "--quiet", is_flag=True, help="Show no progress and no summary.")
@catalogue_options
def compare(
    labels: str,
    catalogue: str,
    usage: tuple[str, ...],
    test: str | None,
    test_usage: tuple[str, ...],
    output: str,
    cache: str | None,
    encoders: tuple[str, ...],
    magellan: bool,
    epochs: int,
    budget: int | None,
    shares: tuple[int, ...],
    validation_rows: int | None,
    sample: int | None,
    texts: bool,
    quiet: bool,
    settings: Settings,
) -> None:
    """Train the baselines on the LABELS, a labelled set or a truth file, and compare them with the cascade."""
    if test_usage and not test:
        raise click.UsageError("--test-usage goes with --test.")
    from musiclink.cli.display import progress_bars
    from musiclink.core.extras import needing
    from musiclink.linking.provenance import checksummed, stated

    with needing("train"):
        from musiclink.lab.comparison import run
        from musiclink.lab.comparison.report import COMPARISON, REPORT_FILE, write_comparison
        from musiclink.training.encoders import EncoderRecipe

    folder = Path(output)
    kept = Path(cache or f"{folder.resolve()}.cache")
    if kept.resolve().is_relative_to(folder.resolve()):
        raise click.UsageError("The cache cannot be inside the output folder, which is replaced as a whole.")
    COMPARISON.check_replaceable(folder)
    plan = run.Plan(
        [name for name in encoders if name.lower() != "none"],
        EncoderRecipe(epochs=epochs, most_pairs=budget),
        magellan,
        [percent / 100 for percent in shares],
        validation_rows,
        sample,
    )
    sources = {"labels": [labels], "usage": usage, "test": [test] if test else [], "test usage": test_usage}
    inputs = [
        checksummed(role, file) for role, files in (sources | {"catalogue": [catalogue]}).items() for file in files
    ]
    chosen = {"model": str(settings.model or "the shipped one")} | stated(plan)
    del chosen["recipe.encoder"]
    with progress_bars(quiet) as progress:
        tested = run.Labels(test, test_usage or usage) if test else None
        comparison = run.compare(run.Labels(labels, usage), tested, catalogue, settings, plan, kept, progress)
        progress("Writing the report", 0, None)
        write_comparison(comparison, folder, inputs, chosen, texts=texts)
    if not quiet:
        _summarise(comparison, folder / REPORT_FILE)


def _summarise(comparison: Comparison, report: Path) -> None:
    from musiclink.cli.display import console, printable, table

    scoreboard = comparison.sample
    figures = ("Precision", "Recall", "F1", "Errors")
    rows = (
        (
            each.name,
            *(f"{each.figures[f'pair_{name.lower()}'][0]:.4f}".replace("nan", "-") for name in figures[:3]),
            each.errors,
        )
        for each in scoreboard.fully_trained()
    )
    screen = console(stderr=True)
    screen.print(table(("Contender", *figures), rows, figures))
    for line in (*comparison.notes, f"Pair by pair, on {scoreboard.lines:,} test lines: {report}"):
        screen.print(printable(line), soft_wrap=True)
