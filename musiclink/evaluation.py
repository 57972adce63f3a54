"""Scores links against known answers."""

from pathlib import Path
from typing import Any

import polars as pl

from musiclink.errors import InputError
from musiclink.formats import read_table
from musiclink.records import LINKED, LIST_SEPARATOR, REVIEW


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
    lines = known.select(key, "work_id", "tolerated").join(answers.select(key, "^match_.*$"), on=key)

    true, status = _ids("work_id"), pl.col("match_status")
    judged = _ids("match_work_id").list.set_difference(_ids("tolerated"))
    linked, linkable, in_review = status == LINKED, true.list.len() > 0, status == REVIEW
    counts = (
        lines.filter(~linked | (judged.list.len() > 0))
        .select(
            rows=pl.len(),
            linkable=linkable.sum(),
            linked=linked.sum(),
            right=(linked & (judged.list.set_symmetric_difference(true).list.len() == 0)).sum(),
            review=in_review.sum(),
            offered=(in_review & linkable & (true.list.set_difference(_ids("match_candidates")).list.len() == 0)).sum(),
        )
        .row(0, named=True)
    )

    def share(part: int, whole: int) -> float | None:
        return round(part / whole, 4) if whole else None

    return {
        "rows": counts["rows"],
        "wrong": counts["linked"] - counts["right"],
        "precision": share(counts["right"], counts["linked"]),
        "recall": share(counts["right"], counts["linkable"]),
        "f1": share(2 * counts["right"], counts["linked"] + counts["linkable"]),
        "review_share": share(counts["review"], counts["rows"]),
        "recall_after_review": share(counts["right"] + counts["offered"], counts["linkable"]),
    }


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
