"""The tables and charts that several parts of the report use."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean

from markupsafe import Markup

from musiclink.reports.charts import Axis, heat_map, scatter
from musiclink.study.grids import FEWEST_TO_CORRELATE, Grid, correlation

NOTHING = Grid({})


@dataclass(frozen=True)
class Cell:
    text: str
    note: str = ""


@dataclass(frozen=True)
class Table:
    title: str
    headings: Sequence[str]
    rows: list[tuple[str, list[Cell]]]
    published_rows: list[tuple[str, list[Cell]]] = field(default_factory=list)


@dataclass(frozen=True)
class Section:
    title: str
    about: str
    tables: list[Table]
    charts: dict[str, Markup]  # by the name of its file


def figure(value: float | None, decimals: int = 3) -> str:
    return "" if value is None else f"{value:,.{decimals}f}"


def grid_table(title: str, ours: Grid, published: Grid = NOTHING, decimals: int = 3) -> Table:
    """A published figure stands under ours, or in a row of its own where we have none for that model."""
    datasets = ours.datasets

    def cells(model: str) -> list[Cell]:
        both = zip(ours.row(model, datasets), published.row(model, datasets), strict=True)
        return [
            Cell(figure(own, decimals), "" if theirs is None or own is None else f"published {figure(theirs)}")
            for own, theirs in both
        ]

    others = [
        (model, [Cell(figure(value, decimals)) for value in published.row(model, datasets)])
        for model in published.models
        if model not in ours.models and any((model, dataset) in published.cells for dataset in datasets)
    ]
    return Table(title, datasets, [(model, cells(model)) for model in ours.models], others)


def comparisons(name: str, measure: str, quality: Grid, seconds: Grid) -> dict[str, Markup]:
    """The paper's ranking, correlation and trade-off, as far as the models and their shared data sets allow."""
    models, datasets, ranks = quality.models, quality.shared_datasets, quality.ranks()
    if not datasets:
        return {}
    charts = {}
    if len(models) > 1:
        best_first = sorted(models, key=lambda model: fmean(ranks.shared_row(model)))
        places = [[*ranks.shared_row(model), fmean(ranks.shared_row(model))] for model in best_first]
        charts[f"{name}-ranking"] = heat_map(
            f"Rank by {measure}; 1 is best", best_first, [*datasets, "mean"], places, 1
        )
    if len(models) > 1 and len(datasets) >= FEWEST_TO_CORRELATE:
        pearson = [[correlation(quality.shared_row(a), quality.shared_row(b)) for b in models] for a in models]
        charts[f"{name}-correlation"] = heat_map(f"Correlation of {measure} across data sets", models, models, pearson)
    points = {
        model: (fmean(quality.shared_row(model)), fmean(seconds.cells[model, dataset] for dataset in datasets))
        for model in models
        if None not in seconds.row(model, datasets)
    }
    over = ", ".join(datasets) if len(datasets) <= 4 else f"{len(datasets)} data sets"
    if points:
        axes = Axis(f"Mean {measure}", 0, 1), Axis("Mean seconds", log=True)
        charts[f"{name}-against-time"] = scatter(f"Quality against time: {over}", points, *axes)
    return charts
