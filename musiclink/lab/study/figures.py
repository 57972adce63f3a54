"""The tables and charts that several parts of the report use."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from markupsafe import Markup

from musiclink.lab.charts import Axis, Styles, heat_map, scatter
from musiclink.lab.study.grids import FEWEST_TO_CORRELATE, Grid, correlation

NOTHING = Grid({})
CORRELATION = Axis("Pearson's correlation", -1, 1)


@dataclass(frozen=True)
class Row:
    name: str
    cells: list[str]
    is_published: bool = False


@dataclass(frozen=True)
class Table:
    title: str
    headings: Sequence[str]
    rows: list[Row]


@dataclass(frozen=True)
class Section:
    title: str
    about: str
    tables: list[Table]
    charts: dict[str, Markup]  # by the name of its file


def formatted(value: float | None, decimals: int = 3) -> str:
    return "" if value is None else f"{value:,.{decimals}f}"


def grid_table(title: str, ours: Grid, published: Grid = NOTHING, decimals: int = 3) -> Table:
    """A model's published figures stand under ours. Those of the models that we did not run come last."""
    rows = []
    for model in dict.fromkeys([*ours.models, *published.models]):
        for grid in (ours, published):
            if any(cells := [formatted(value, decimals) for value in grid.row(model, ours.datasets)]):
                rows.append(Row(model, cells, is_published=grid is published))
    return Table(title, ours.datasets, rows)


def summary_charts(name: str, measure: str, quality: Grid, seconds: Grid, styles: Styles) -> dict[str, Markup]:
    """The paper's ranking, correlation and trade-off, as far as the models and their shared data sets allow."""
    models, datasets, ranks = quality.models, quality.shared_datasets, quality.ranks()
    if not datasets:
        return {}
    charts = {}
    if len(models) > 1:
        best_first = sorted(models, key=lambda model: fmean(ranks.shared_row(model)))
        places = [[*ranks.shared_row(model), fmean(ranks.shared_row(model))] for model in best_first]
        scale = Axis("Rank; 1 is best", len(models), 1)
        charts[f"{name}-ranking"] = heat_map(f"Rank by {measure}", best_first, [*datasets, "mean"], places, scale, 1)
    if len(models) > 1 and len(datasets) >= FEWEST_TO_CORRELATE:
        pearson = [[correlation(quality.shared_row(a), quality.shared_row(b)) for b in models] for a in models]
        title = f"Correlation of {measure} across data sets"
        charts[f"{name}-correlation"] = heat_map(title, models, models, pearson, CORRELATION)
    points = {
        model: (fmean(quality.shared_row(model)), fmean(seconds.cells[model, dataset] for dataset in datasets))
        for model in models
        if None not in seconds.row(model, datasets)
    }
    over = ", ".join(datasets) if len(datasets) <= 4 else f"{len(datasets)} data sets"
    if points:
        axes = Axis(f"Mean {measure}", 0, 1), Axis("Mean seconds", log=True)
        charts[f"{name}-against-time"] = scatter(f"Quality against time: {over}", points, *axes, styles)
    return charts
