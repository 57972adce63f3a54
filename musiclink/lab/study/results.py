"""What the experiments find, and the table that holds it, in the columns of the authors' published figures."""

import statistics
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from musiclink.core.errors import InputError
from musiclink.formats.options import DEFAULTS
from musiclink.formats.table import Vocabulary, first_true, place
from musiclink.formats.tables import only_table, parts_of

SCHEMA = pl.Schema(
    dict.fromkeys(("run", "task", "dataset", "authors_label", "model"), pl.String())
    | {"k": pl.Int64(), "query_side": pl.String(), "threshold": pl.Float64()}
    | {"metric": pl.String(), "value": pl.Float64(), "source": pl.String()}
)
OUR_RUN = "musiclink"
# A task whose name starts so has a row for each threshold, and goes into a file of its own.
CURVE = "curve_"
SEED = "supervised_seed_"


class Result(NamedTuple):
    task: str
    metric: str
    value: float | None
    k: int | None = None
    query_side: str | None = None
    threshold: float | None = None
    sample: int | None = None  # of so many records, where it is not the whole table


@dataclass
class Trial:
    """One model on one data set."""

    dataset: str
    model: str
    about_data: dict[str, str]
    schema_agnostic: bool
    # Hashes of the data, and of the model and settings: the results hold only while these do.
    data_key: str
    model_key: str
    conditions: str
    results: list[Result] = field(default_factory=list)
    pairs: list[tuple[str, str, float]] = field(default_factory=list)  # from the label-free pipeline
    not_run: str | None = None


def share_found(found: np.ndarray, matches: np.ndarray) -> dict[str, float]:
    """Both are arrays of distinct pairs of rows."""
    right = np.isin(found[:, 0].astype(np.int64) << 32 | found[:, 1], matches[:, 0] << 32 | matches[:, 1]).sum()
    return quality(int(right), len(found), len(matches))


def quality(right: int, found: int, true: int) -> dict[str, float]:
    return {"f1": 2 * right / max(found + true, 1), "precision": right / max(found, 1), "recall": right / max(true, 1)}


def results_table(trials: Iterable[Trial]) -> pl.DataFrame:
    rows = []
    for trial in trials:
        refusal = [Result("not_run", "not_run", None)] if trial.not_run else []
        for result in (*refusal, *_means_over_seeds(trial.results), *trial.results):
            dataset = trial.dataset + (f"@{result.sample}" if result.sample else "")
            value = None if result.value is None else round(result.value, 6)
            source = trial.not_run if result in refusal else trial.conditions
            names = {"run": OUR_RUN, "dataset": dataset, "model": trial.model, "source": source}
            rows.append(result._asdict() | names | {"value": value})
    return pl.DataFrame(rows, SCHEMA)


def read_published(path: Path) -> pl.DataFrame:
    table = only_table(parts_of(path), Vocabulary(has=SCHEMA.__contains__), DEFAULTS)
    columns = []
    for name, kind in SCHEMA.items():
        if name not in table.rows:
            raise InputError(f"{path}: has no column {name}. Published figures have the columns of results.csv.")
        cells = table.rows[name].replace("", None)
        columns.append(cells.cast(kind, strict=False))
        if (row := first_true(cells.is_not_null() & columns[-1].is_null())) is not None:
            raise InputError(f"{place(table.places, row)}: {name} is not a number.")
    return pl.DataFrame(columns)


def _means_over_seeds(results: Iterable[Result]) -> list[Result]:
    values = defaultdict(list)
    for result in results:
        if result.task.startswith(SEED) and result.value is not None:
            values[result.metric].append(result.value)
    return [Result("supervised", metric, statistics.fmean(each)) for metric, each in values.items()]
