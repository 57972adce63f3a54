"""The report's parts, one for each experiment. Each takes our results, the published ones and the models' styles."""

import polars as pl
from markupsafe import Markup

from musiclink.lab.charts import Axis, Styles, heat_map, lines
from musiclink.lab.study.blocking import KS
from musiclink.lab.study.figures import CORRELATION, Row, Section, Table, formatted, grid_table, summary_charts
from musiclink.lab.study.grids import Grid, correlation, in_paper_order
from musiclink.lab.study.results import CURVE, SEED
from musiclink.lab.study.unsupervised import ALGORITHMS, BINS

LATEST = "latest"


def vectorising(ours: pl.DataFrame, published: pl.DataFrame, styles: Styles) -> Section:
    start_up = Grid.of(ours, "vectorising", "start_up_seconds")
    first = Grid({(model, "Start-up"): value for (model, _), value in start_up.cells.items()})
    table = grid_table("Seconds", Grid(first.cells | Grid.of(ours, "vectorising", "seconds").cells), decimals=1)
    about = "Start-up is the loading of a downloaded model. A data set's time covers all its tables."
    return Section("Vectorising", about, [table], {})


def blocking(ours: pl.DataFrame, published: pl.DataFrame, styles: Styles) -> Section:
    def recall(results: pl.DataFrame, k: int, side: str = "right") -> Grid:
        return Grid.of(results, "blocking", "recall", k=k, query_side=side)

    tables = [grid_table(f"Recall at {k}", recall(ours, k), recall(_latest(published), k)) for k in reversed(KS)]
    tables.append(grid_table(f"Recall at {KS[-1]}, with the left table as the queries", recall(ours, KS[-1], "left")))
    seconds = Grid.of(ours, "blocking", "seconds", query_side="right").plus(Grid.of(ours, "vectorising", "seconds"))
    about = (
        "For each record of the right table, exact search finds the k nearest in the left one. Recall is the share"
        " of the matches among them. Times include vectorising."
    )
    charts = summary_charts("blocking", "recall at 10", recall(ours, KS[-1]), seconds, styles)
    return Section("Blocking", about, tables, charts)


def scaling(ours: pl.DataFrame, published: pl.DataFrame, styles: Styles) -> Section:
    def grid(metric: str, task: str = "blocking_dirty") -> Grid:
        return Grid.of(ours, task, metric)

    tables = [
        grid_table("Recall at 10", grid("recall"), Grid.of(_latest(published), "blocking_dirty", "recall")),
        grid_table("Recall at 10 by exact search", grid("recall", "blocking_dirty_exact")),
        grid_table("Precision", grid("precision")),
        grid_table("Seconds to index and search", grid("seconds"), decimals=1),
    ]
    charts = {}
    for metric, axis in (("recall", Axis("Recall at 10", high=1)), ("seconds", Axis("Seconds", 0))):
        by_table: dict[str, dict[str, list[tuple[float, float]]]] = {}
        for (model, sample), records in grid("records").cells.items():
            series = by_table.setdefault(sample.removesuffix(f"@{records:.0f}"), {})
            series.setdefault(model, []).append((records, grid(metric).cells[model, sample]))
        for number, (table, series) in enumerate(by_table.items(), 1):
            if any(len(points) > 1 for points in series.values()):
                title = f"{table}: {axis.label.lower()} by table size"
                charts[f"scaling-{number}-{metric}"] = lines(title, series, Axis("Records"), axis, styles, dots=True)
    about = (
        "For each record of a table with duplicates, an HNSW index or BM25 finds the ten nearest in that table."
        " A name with @ is a sample of so many records."
    )
    return Section("Scaling on one dirty table", about, tables, charts)


def unsupervised(ours: pl.DataFrame, published: pl.DataFrame, styles: Styles) -> Section:
    best = {name: Grid.of(ours, task, "f1") for task, name in ALGORITHMS.items()}
    unique, *others = best
    tables = [
        grid_table(f"Best F1: {unique}", best[unique], Grid.of(_latest(published), "unsupervised", "f1")),
        grid_table("Its threshold", Grid.of(ours, "unsupervised", "f1", "threshold"), decimals=2),
        *(grid_table(f"Best F1: {name}", best[name]) for name in others),
    ]
    seconds = Grid.of(ours, "unsupervised", "seconds").plus(Grid.of(ours, "vectorising", "seconds"))
    charts = summary_charts("unsupervised", "F1", best[unique], seconds, styles)
    figures = [list(grid.cells.values()) for grid in best.values()]
    pearson = [[correlation(a, b) for b in figures] for a in figures]
    if pearson[0][0] is not None:
        title = "Correlation of the algorithms' F1"
        charts["clustering-correlation"] = heat_map(title, [*best], [*best], pearson, CORRELATION, 3)
    sweeps = ours.filter(task=CURVE + "unsupervised", metric="f1")
    for number, dataset in enumerate(best[unique].datasets, 1):
        axes = Axis("Similarity threshold", 0, 1), Axis("F1", 0, 1)
        if series := _by_model(sweeps.filter(dataset=dataset)):
            charts[f"thresholds-{number}"] = lines(f"{dataset}: {unique}", series, *axes, styles)
    about = (
        "All pairs are scored by 1 / (1 + Euclidean distance) and matched one to one. The threshold is the best of 0.05"
        " to 0.95 in hindsight, so this is a model's ceiling. Times include vectorising."
    )
    return Section("Unsupervised matching", about, tables, charts)


def label_free(ours: pl.DataFrame, published: pl.DataFrame, styles: Styles) -> Section:
    tables = [
        grid_table("F1", Grid.of(ours, "end_to_end", "f1"), Grid.of(_latest(published), "end_to_end", "f1")),
        grid_table("Pairs found", Grid.of(ours, "end_to_end", "pairs"), decimals=0),
    ]
    about = (
        "What a user without labels gets: the ten nearest of each record of the smaller table, then Unique Mapping at"
        " 0.5. The pairs are in label_free_pairs.csv."
    )
    return Section("The label-free pipeline", about, tables, {})


def distributions(ours: pl.DataFrame, published: pl.DataFrame, styles: Styles) -> Section:
    charts: dict[str, Markup] = {}
    for (dataset,), bins in ours.filter(task=CURVE + "similarity").group_by("dataset", maintain_order=True):
        for metric, name in (("matches", "matches"), ("others", "other pairs")):
            series = {}
            for model, points in _by_model(bins.filter(metric=metric)).items():
                shares = {round(edge * BINS): share for edge, share in points}
                series[model] = [((number + 0.5) / BINS, shares.get(number, 0)) for number in range(BINS)]
            axes = Axis("Similarity", 0, 1), Axis("Share of the pairs", 0)
            charts[f"similarity-{1 + len(charts) // 2}-{metric}"] = lines(f"{dataset}: {name}", series, *axes, styles)
    about = "A model tells matches from other pairs as far as its two curves lie apart. The other pairs are a sample."
    return Section("Score distributions", about, [], charts)


def supervised(ours: pl.DataFrame, published: pl.DataFrame, styles: Styles) -> Section:
    f1, seconds = Grid.of(ours, "supervised", "f1"), Grid.of(ours, "supervised", "train_seconds")
    seeds = ours.filter(pl.col("task").str.starts_with(SEED), metric="f1")
    theirs = published.filter(task="supervised", metric="f1")
    runs = []
    for model, dataset in f1.cells:
        own, other = (rows.filter(model=model, dataset=dataset).drop_nulls("value") for rows in (seeds, theirs))
        each_run = ", ".join(f"{formatted(value)} ({run})" for run, value in other.select("run", "value").rows())
        runs.append(Row(f"{model}, {dataset}", [", ".join(map(formatted, own["value"])), each_run]))
    tables = [
        grid_table("F1, as the mean over the seeds", f1, Grid.of(_latest(published), "supervised", "f1")),
        Table("F1 run by run", ["Our seeds", "Published runs"], runs),
        grid_table("Seconds to train", seconds, decimals=0),
        grid_table("Seconds to test", Grid.of(ours, "supervised", "test_seconds"), decimals=1),
    ]
    about = (
        "An encoder is fine-tuned on the train pairs; a static model's word vectors feed a DeepMatcher-style network."
        " The epoch with the best validation F1 is scored on the test pairs."
    )
    return Section("Supervised matching", about, tables, summary_charts("supervised", "F1", f1, seconds, styles))


SECTIONS = (blocking, unsupervised, label_free, supervised, scaling, vectorising, distributions)


def _latest(published: pl.DataFrame) -> pl.DataFrame:
    """The authors' file holds several runs."""
    return published.filter(run=LATEST) if LATEST in published["run"] else published


def _by_model(curves: pl.DataFrame) -> dict[str, list[tuple[float, float]]]:
    models = in_paper_order(curves["model"].to_list())
    return {model: curves.filter(model=model).select("threshold", "value").rows() for model in models}
