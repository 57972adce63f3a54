"""The flow of a study: read the data sets, try each model on each, and write what was found."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from musiclink.core.errors import InputError
from musiclink.core.progress import Progress, silent
from musiclink.formats import check_writable, write_table
from musiclink.lab.cache import TrialCache
from musiclink.lab.study import saved_trials
from musiclink.lab.study.datasets import Dataset, read_dataset
from musiclink.lab.study.plan import Plan
from musiclink.lab.study.report import CHARTS, write_report
from musiclink.lab.study.results import CURVE, SCHEMA, Trial, read_published, results_table
from musiclink.lab.study.trials import ModelTrials, bm25_trial

PUBLISHED = "published_results.csv"
RESULTS, CURVES, PAIRS, REPORT = "results.csv", "curves.csv", "label_free_pairs.csv", "report.html"


def run_study(
    folders: Sequence[Path],
    output: Path,
    plan: Plan,
    *,
    columns: Sequence[str] = (),
    id_column: str = "id",
    published_file: Path | None = None,
    progress: Progress = silent,
) -> pl.DataFrame:
    """Returns the rows of results.csv, which include those of earlier studies into the same folder."""
    datasets = _read_all(folders, columns, id_column)
    if not plan.models and all(dataset.matches is None for dataset in datasets):
        raise InputError("BM25 is measured only on a data set with matches.csv and no splits. Name a model too.")
    beside = (folder.resolve().parent / PUBLISHED for folder in folders)
    published_file = published_file or next(filter(Path.is_file, beside), None)
    published = read_published(published_file) if published_file else pl.DataFrame(schema=SCHEMA)
    if any(output.resolve() == folder.resolve() for folder in folders):
        raise InputError(f"{output}: is a data set's own folder. Name another for the results.")
    if output.is_file():
        raise InputError(f"{output}: is a file; the study needs a folder.")
    CHARTS.check_replaceable(output / "charts")
    cache = TrialCache(output / "cache", "trial")
    for name in (RESULTS, CURVES, PAIRS, REPORT):
        check_writable(output / name, [published_file])

    for done, dataset in enumerate(datasets, 1):
        if dataset.matches is not None:
            saved_trials.save(bm25_trial(dataset, dataset.matches, plan), cache)
        progress("BM25", done, len(datasets))
    for model in plan.models:
        model_trials = ModelTrials(model, plan, cache, progress)
        for dataset in datasets:
            model_trials.run(dataset)

    trials = saved_trials.all_current(datasets, cache)
    results, is_curve = results_table(trials), pl.col("task").str.starts_with(CURVE)
    write_table(results.filter(~is_curve), output / RESULTS)
    write_table(results.filter(is_curve), output / CURVES)
    write_table(_label_free_pairs(trials), output / PAIRS)
    write_report(trials, results, published, output / REPORT, output / "charts")
    return results.filter(~is_curve)


def _read_all(folders: Sequence[Path], columns: Sequence[str], id_column: str) -> list[Dataset]:
    named: dict[str, Path] = {}
    for folder in folders:
        if (other := named.setdefault(folder.resolve().name, folder)).resolve() != folder.resolve():
            raise InputError(f"{other} and {folder}: a data set is known by its folder's name, and these share one.")
    return [read_dataset(folder, columns, id_column) for folder in named.values()]


def _label_free_pairs(trials: Sequence[Trial]) -> pl.DataFrame:
    rows = [(trial.dataset, trial.model, *pair) for trial in trials for pair in trial.pairs]
    schema = pl.Schema(dict.fromkeys(("dataset", "model", "left_id", "right_id"), pl.String) | {"similarity": float})
    return pl.DataFrame(rows, schema, orient="row").with_columns(pl.col("similarity").round(4))
