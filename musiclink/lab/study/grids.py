"""One figure for each model and data set, and the paper's summaries of it: ranks, correlations and means."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from musiclink.embeddings import MODELS

FEWEST_TO_CORRELATE = 3


@dataclass(frozen=True)
class Grid:
    cells: dict[tuple[str, str], float]  # by model and data set

    @classmethod
    def of(cls, results: pl.DataFrame, task: str, metric: str, column: str = "value", **equal: object) -> Grid:
        rows = results.filter(task=task, metric=metric, **equal).select("model", "dataset", column).drop_nulls()
        return cls({(model, dataset): value for model, dataset, value in rows.rows()})

    @property
    def models(self) -> list[str]:
        return in_paper_order([model for model, _ in self.cells])

    @property
    def datasets(self) -> list[str]:
        return list(dict.fromkeys(dataset for _, dataset in self.cells))

    @property
    def shared_datasets(self) -> list[str]:
        """Those on which every model was run. Only these can be compared across the models."""
        return [each for each in self.datasets if all((model, each) in self.cells for model in self.models)]

    def row(self, model: str, datasets: Sequence[str]) -> list[float | None]:
        return [self.cells.get((model, dataset)) for dataset in datasets]

    def shared_row(self, model: str) -> list[float]:
        return [self.cells[model, dataset] for dataset in self.shared_datasets]

    def plus(self, other: Grid) -> Grid:
        return Grid({key: value + other.cells.get(key, 0) for key, value in self.cells.items()})

    def ranks(self) -> Grid:
        """On the shared data sets. The highest figure ranks 1, and equal figures share their mean rank."""
        ranks: dict[tuple[str, str], float] = {}
        for dataset in self.shared_datasets:
            places = pl.Series([self.cells[model, dataset] for model in self.models]).rank(descending=True)
            ranks |= {(model, dataset): place for model, place in zip(self.models, places, strict=True)}
        return Grid(ranks)


def correlation(first: Sequence[float], second: Sequence[float]) -> float | None:
    """Pearson's. Two points always lie on a line, and a constant has none."""
    if len(first) < FEWEST_TO_CORRELATE or len(set(first)) == 1 or len(set(second)) == 1:
        return None
    return statistics.correlation(first, second)


def in_paper_order(models: Sequence[str]) -> list[str]:
    return [*(name for name in MODELS if name in models), *sorted(set(models) - set(MODELS))]
