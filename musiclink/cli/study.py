"""`musiclink study`: language models compared at blocking and matching, on any tables."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    import polars as pl

PATH = click.Path(path_type=Path)
# The tasks and the metric of each column of the summary.
HEADLINES = {
    "Recall at 10": (("blocking", "blocking_dirty"), "recall"),
    "Best F1": (("unsupervised",), "f1"),
    "Label-free F1": (("end_to_end",), "f1"),
    "Supervised F1": (("supervised",), "f1"),
}


@click.command()
@click.argument("folders", nargs=-1, required=True, type=PATH, metavar="FOLDER...")
@click.option("-o", "--output", required=True, type=PATH, metavar="DIR", help="For the results and the report.")
@click.option(
    "--model",
    "models",
    multiple=True,
    metavar="NAME",
    help="One of the paper's twelve, such as S-MiniLM; NAME=PATH for your copy of it; any checkpoint or folder; or"
    " BM25 for that alone. Repeat it for several.  [default: the twelve]",
)
@click.option("--column", "columns", multiple=True, metavar="NAME", help="Read only this column. May be repeated.")
@click.option("--id-column", default="id", show_default=True, metavar="NAME", help="The column that names a record.")
@click.option("--fast", is_flag=True, help="Vectorise with fewer bits, which moves the figures a little.")
@click.option("--seeds", default=1, show_default=True, type=click.IntRange(1), help="Supervised runs to average.")
@click.option("--epochs", default=15, show_default=True, type=click.IntRange(1), help="Of each supervised run.")
@click.option("--length", default=256, show_default=True, type=click.IntRange(8), help="A supervised pair's tokens.")
@click.option(
    "--clock",
    default="wall",
    show_default=True,
    type=click.Choice(["wall", "processor"]),
    help="Processor time suits a machine that is busy with other work.",
)
@click.option(
    "--published",
    type=PATH,
    metavar="FILE",
    help="Figures to show beside ours.  [default: published_results.csv beside the folders]",
)
@click.option("-q", "--quiet", is_flag=True, help="Show no progress and no summary.")
def study(
    folders: tuple[Path, ...],
    output: Path,
    models: tuple[str, ...],
    columns: tuple[str, ...],
    id_column: str,
    fast: bool,
    seeds: int,
    epochs: int,
    length: int,
    clock: str,
    published: Path | None,
    quiet: bool,
) -> None:
    """Compare embedding models and BM25 at blocking and matching.

    A FOLDER holds left.csv and right.csv, with matches.csv or with train.csv, valid.csv and test.csv; or it holds one
    table with duplicates, records.csv, and matches.csv. A study into the same DIR resumes, or adds to, the last.
    """
    from musiclink.cli.display import progress_bars
    from musiclink.embeddings import MODELS, model_named
    from musiclink.lab.study.plan import BM25, Plan
    from musiclink.lab.study.runner import REPORT, run_study

    chosen = tuple(dict.fromkeys(model_named(name) for name in models or MODELS if name.upper() != BM25))
    if len({model.name for model in chosen}) < len(chosen):
        raise click.UsageError("Two models have the same name. Give one by its path alone.")
    plan = Plan(chosen, fast, clock, seeds, epochs, length)
    with progress_bars(quiet) as progress:
        results = run_study(
            folders, output, plan, columns=columns, id_column=id_column, published_file=published, progress=progress
        )
    if not quiet:
        _summarise(results, output / REPORT)


def _summarise(results: pl.DataFrame, report: Path) -> None:
    import polars as pl

    from musiclink.cli.display import console, printable, table

    screen = console(stderr=True)
    shown = results.filter(pl.col("k").fill_null(10) == 10)
    rows = []
    for (dataset, model), own in shown.group_by("dataset", "model", maintain_order=True):
        # Blocking's last row is the one in which the right table asks.
        values = [
            own.filter(pl.col("task").is_in(tasks), metric=metric)["value"] for tasks, metric in HEADLINES.values()
        ]
        if any(map(len, values)):
            rows.append((dataset, model, *(f"{each[-1]:.3f}" if len(each) else "" for each in values)))
    if rows:
        screen.print(table(("Data set", "Model", *HEADLINES), rows, figures=list(HEADLINES)))
    for model, reason in results.filter(task="not_run").select("model", "source").unique(maintain_order=True).rows():
        screen.print(printable(f"{model} was not run. {reason}"), soft_wrap=True)
    screen.print(printable(f"The report: {report}"), soft_wrap=True)
