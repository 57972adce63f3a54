"""Scores links against known answers."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from musiclink.core.errors import InputError
from musiclink.core.schemas import LINKED, LIST_SEPARATOR, REVIEW
from musiclink.formats import read_table

COUNTS = ("rows", "wrong")


def evaluate(links: Any, truth: Any, key: str = "usage_id") -> dict[str, float | None]:
    """`truth` has the key, `work_id` (empty where the catalogue lacks the work) and perhaps `tolerated` ids.

    A line that is linked only to tolerated works counts neither way. A share of no lines is None.
    """
    answers = _table(links, "links", key, "match_status", "match_work_id", "match_candidates")
    known = _table(truth, "truth", key, "work_id")
    if missing := known.join(answers, on=key, how="anti")[key].to_list():
        raise InputError(f"The links lack {len(missing):,} line(s) of the truth; the first has {key} {missing[0]}.")
    if "tolerated" not in known:
        known = known.with_columns(tolerated=pl.lit(None, pl.String))
    if "match_score" not in answers:
        answers = answers.with_columns(match_score=None)
    lines = known.select(key, "work_id", "tolerated").join(answers.select(key, "^match_.*$"), on=key)
    return {
        name: None if np.isnan(value) else int(value) if name in COUNTS else round(float(value), 4)
        for name, (value,) in link_figures(lines, np.ones((1, len(lines)))).items()
    }


def link_figures(lines: pl.DataFrame, weights: np.ndarray) -> dict[str, np.ndarray]:
    """`lines` have the truth's columns and the links'. Each row of `weights` says how often each line is counted."""
    true, status = _ids("work_id"), pl.col("match_status")
    judged = _ids("match_work_id").list.set_difference(_ids("tolerated"))
    linked, linkable, in_review = status == LINKED, true.list.len() > 0, status == REVIEW
    counted = ~linked | (judged.list.len() > 0)
    outcomes = {
        "rows": counted,
        "linkable": linkable,
        "linked": linked,
        "right": linked & (judged.list.set_symmetric_difference(true).list.len() == 0),
        "review": in_review,
        "offered": in_review & linkable & (true.list.set_difference(_ids("match_candidates")).list.len() == 0),
    }
    table = lines.select(**{name: (counted & holds).fill_null(False) for name, holds in outcomes.items()})
    counts = {column.name: weights @ column.to_numpy() for column in table}
    return {
        "rows": counts["rows"],
        "wrong": counts["linked"] - counts["right"],
        "precision": share(counts["right"], counts["linked"]),
        "recall": share(counts["right"], counts["linkable"]),
        "f1": share(2 * counts["right"], counts["linked"] + counts["linkable"]),
        "recall_at_p99": _recall_at(0.99, lines, weights),
        "review_share": share(counts["review"], counts["rows"]),
        "recall_after_review": share(counts["right"] + counts["offered"], counts["linkable"]),
    }


def share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.where(whole > 0, whole, np.nan)


def _recall_at(precision: float, lines: pl.DataFrame, weights: np.ndarray) -> np.ndarray:
    """At the best cut of `match_score` that keeps the precision, taking each line's best work whatever its status."""
    best = pl.coalesce(_ids(column).list.first() for column in ("match_work_id", "match_candidates"))
    counted = ~best.is_in(_ids("tolerated")).fill_null(False)
    table = lines.with_row_index("line").select(
        "line",
        score=pl.col("match_score").cast(pl.Float64, strict=False),
        linkable=counted & (_ids("work_id").list.len() > 0),
        taken=counted & best.is_not_null(),
        right=counted & best.is_in(_ids("work_id")).fill_null(False),
    )
    ranked = table.filter("taken").sort("score", descending=True)
    if ranked["score"].has_nulls():
        return np.full(len(weights), np.nan)
    # Lines of equal score are taken together or not at all.
    cuts, times = ranked["score"].is_last_distinct().to_numpy(), weights[:, ranked["line"].to_numpy()]
    taken, right = times.cumsum(1)[:, cuts], (times * ranked["right"].to_numpy()).cumsum(1)[:, cuts]
    return share(right.max(1, where=right >= precision * taken, initial=0), weights @ table["linkable"].to_numpy())


def _table(source: Any, role: str, key: str, *columns: str) -> pl.DataFrame:
    table, name = read_table(source), source if isinstance(source, str | Path) else f"The {role}"
    if missing := [column for column in (key, *columns) if column not in table]:
        raise InputError(f"{name}: has no column {missing[0]}.")
    if repeated := table.filter(pl.col(key).is_duplicated())[key].to_list():
        raise InputError(f"{name}: {key} {repeated[0]} stands on several lines.")
    return table


def _ids(column: str) -> pl.Expr:
    ids = pl.col(column).fill_null("").str.split(LIST_SEPARATOR)
    return ids.list.eval(pl.element().str.strip_chars()).list.filter(pl.element() != "")
