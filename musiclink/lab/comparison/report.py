"""The report of `musiclink compare`: one HTML page, its figures as CSV, and its charts as files of their own."""

from pathlib import Path
from typing import Any

import polars as pl

from musiclink.core.folders import FolderFormat
from musiclink.core.frames import PAIR
from musiclink.formats import write_table
from musiclink.lab.comparison.charts import comparison_charts
from musiclink.lab.comparison.contenders import CASCADE, NEW_TREES
from musiclink.lab.comparison.figures import DRAWS, Measured, Scoreboard, is_matched, with_interval
from musiclink.lab.comparison.run import Comparison
from musiclink.lab.comparison.trials import ENCODER, MAGELLAN, RULE
from musiclink.linking.evaluation import share
from musiclink.linking.provenance import Input
from musiclink.matching.candidates import CandidatePairs
from musiclink.matching.reasons import evidence_in_words
from musiclink.matching.verdicts import probability
from musiclink.reports.page import write_page

TEMPLATE = Path(__file__).parents[1] / "templates" / "comparison.html"
COMPARISON = FolderFormat("comparison", 1)
REPORT_FILE, RESULTS_FILE = "report.html", "results.csv"
WORST = 5
# Precision, recall, F1 and false-positive rate in Katakis and Vikatos (2021): table 4, and section 4's text.
PUBLISHED = {
    "BERT": (0.9546, 0.957, 0.9558, 0.0628),
    "DistilBERT": (0.9499, 0.9649, 0.9574, 0.0702),
    "ALBERT": (0.9524, 0.9371, 0.9447, 0.0646),
    "DistilBERT + NER": (0.954, 0.946, None, 0.062),
    "DistilBERT, 20% of the labels": (0.912, 0.945, 0.929, None),
}


def write_comparison(
    comparison: Comparison, folder: Path, inputs: list[Input], settings: dict[str, str], *, texts: bool = True
) -> None:
    """Without `texts`, nothing that is written holds a title, a name or an id of the rows."""
    splits, whole, sample = comparison.splits, comparison.whole, comparison.sample
    tables = [each.table() for each in ([whole] if sample is whole else [whole, sample])]
    # A note on the labels may name a work.
    notes = comparison.notes if texts else splits.notes
    charts = comparison_charts(comparison)
    # Each contender on the most lines that it linked.
    widest = {each.name: each for each in (*sample.fully_trained(), *whole.fully_trained())}
    with COMPARISON.writing(folder) as draft:
        write_table(pl.concat(tables, how="vertical_relaxed"), draft / RESULTS_FILE)
        for section in charts.values():
            for name, chart in section.items():
                (draft / f"{name}.svg").write_text(chart, encoding="utf-8")
        write_page(
            TEMPLATE,
            draft / REPORT_FILE,
            tables=[table.filter(label_share=1).to_dicts() for table in tables],
            learners=tables[-1].filter(pl.len().over("contender") > 1).sort("contender", "label_share").to_dicts(),
            ratios=_ratios(whole),
            charts=charts,
            worst={name: _worst(each, splits.test, texts) for name, each in widest.items()},
            published=PUBLISHED,
            training_rows=splits.training_set().training["recording"].n_unique(),
            validation_rows=splits.validation["recording"].n_unique(),
            draws=DRAWS,
            notes=notes,
            inputs=inputs,
            settings=settings,
        )


def _ratios(scoreboard: Scoreboard) -> list[dict[str, Any]]:
    """musiclink's errors over those of each family's best, with the interval of that ratio on the same draws."""
    families = filter(None, map(scoreboard.fully_trained, (MAGELLAN, ENCODER, RULE)))
    rivals = [min(family, key=lambda each: each.errors) for family in families]
    return [
        {
            "ours": ours,
            "rival": rival,
            "ratio": with_interval(share(*(each.figures["pair_errors"] for each in (ours, rival)))),
        }
        for ours in scoreboard.fully_trained()
        for rival in rivals
        if ours.name in (CASCADE, NEW_TREES) and rival.errors
    ]


def _worst(measured: Measured, test: CandidatePairs, texts: bool) -> list[dict[str, Any]]:
    """The surest false matches, and the surest misses."""
    errors = measured.pairs.filter(is_matched != pl.col("label"))
    errors = errors.filter(pl.col("log_odds").abs().rank("ordinal", descending=True).over("label") <= WORST)
    errors = errors.join(test.pairs.drop("label"), on=PAIR).sort("label", -pl.col("log_odds").abs(), *PAIR)
    found = errors.select("label", chance=probability(pl.col("log_odds")), evidence=evidence_in_words()).to_dicts()
    if texts:
        recordings, works = test.recordings[errors["recording"]], test.catalogue.rows(errors["work"])
        for error, recording, work in zip(found, recordings.to_dicts(), works.to_dicts(), strict=True):
            error |= {"recording": recording, "work": work}
    return found
