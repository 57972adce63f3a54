"""Writes the study's report as one HTML file, and each of its charts as SVG."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from musiclink.core.folders import FolderFormat
from musiclink.lab.charts import styles_for
from musiclink.lab.study.grids import in_paper_order
from musiclink.lab.study.results import Trial
from musiclink.lab.study.sections import SECTIONS
from musiclink.reports.page import write_page

TEMPLATE = Path(__file__).parents[1] / "templates" / "study.html"
CHARTS = FolderFormat("charts", 1)


def write_report(
    trials: Sequence[Trial], results: pl.DataFrame, published: pl.DataFrame, page: Path, charts: Path
) -> None:
    # The published figures read every column, so they say nothing about a choice of columns.
    published = published.filter(pl.col("dataset").is_in([each.dataset for each in trials if each.schema_agnostic]))
    names = in_paper_order([each.model for each in trials])
    styles, sections = styles_for(each for each in names if each in results.drop_nulls("value")["model"]), []
    for make in SECTIONS:
        section = make(results, published, styles)
        section = replace(section, tables=[table for table in section.tables if table.rows])
        if section.tables or section.charts:
            sections.append(section)

    # For each model: the data sets by how it was run on them, or why it was not.
    models: dict[str, dict[str, list[str]]] = {name: {} for name in names}
    for trial in trials:
        how = f"Not run. {trial.not_run}" if trial.not_run else trial.conditions
        models[trial.model].setdefault(how, []).append(trial.dataset)
    with CHARTS.writing(charts) as draft:
        for section in sections:
            for name, chart in section.charts.items():
                (draft / f"{name}.svg").write_text(chart, encoding="utf-8")
    datasets = {trial.dataset: trial.about_data for trial in trials}
    write_page(TEMPLATE, page, sections=sections, models=models, datasets=datasets, has_published=len(published) > 0)
