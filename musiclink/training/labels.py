"""Reads people's answers: sheets of labelled pairs, and truth files."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from musiclink.core.errors import InputError
from musiclink.core.schemas import LIST_SEPARATOR, TEXT_COLUMNS
from musiclink.formats.options import DEFAULTS
from musiclink.formats.table import NO_TEXT, Vocabulary, refuse_any, trimmed
from musiclink.formats.tables import only_table, parts_of
from musiclink.store.decisions import Work
from musiclink.store.works import WorkFinder
from musiclink.training.jobs import SPLITS, answered

LABELLED_PAIR = (*TEXT_COLUMNS, "work_id")
YES, NO, UNSURE = ("1", "yes", "y", "true", "accept"), ("0", "no", "n", "false", "reject"), ("?", "unsure")
_OPTIONAL = ("artist", "writers", "work_title", "work_writers", "reviewer", "split", "tolerated")


@dataclass(frozen=True)
class Noted:
    rows: pl.DataFrame
    notes: list[str]  # on what was left out


def read_answers(path: str | Path) -> pl.DataFrame:
    """The columns that answers can have, trimmed, with each row's `file` and `line`."""
    table = only_table(parts_of(path), Vocabulary(), DEFAULTS)
    columns = {name.strip().lower(): name for name in table.rows.columns}
    if "work_id" not in columns:
        raise InputError(
            f"{path}: needs the columns title, work_id and label, as `musiclink pairs` writes them; or work_id beside a"
            " log's columns, as past links; or, as a truth file, usage_id and work_id."
        )
    wanted = [name for name in ("title", "work_id", "label", "usage_id", *_OPTIONAL) if name in columns]
    rows = table.rows.select(trimmed(pl.col(columns[name])).alias(name) for name in wanted)
    return rows.with_columns(NO_TEXT.alias(name) for name in _OPTIONAL if name not in rows).hstack(table.places)


def has_pairs(answers: pl.DataFrame) -> bool:
    return "label" in answers and "title" in answers


def labelled_pairs(answers: pl.DataFrame, finder: WorkFinder) -> Noted:
    """The rows that say yes or no, with `label` as a boolean, of works that are still what the sheet shows."""
    label = pl.col("label").str.to_lowercase()
    refuse_any(answers, ~label.is_in([*YES, *NO, *UNSURE]), 'the label "{label}" is not yes, no, 1, 0 or ?.')
    refuse_any(answers, ~pl.col("split").is_in(SPLITS), 'the split "{split}" is not train, valid or test.')
    rows = answers.filter(label.is_in([*YES, *NO])).with_columns(label.is_in(YES))
    refuse_any(rows, pl.col("work_id").is_null(), "it has a label, but no work_id.")

    described = [Work(*cells) for cells in rows.select("work_id", "work_title", "work_writers").iter_rows()]
    places = finder.locate(described)
    # A sheet that does not describe its works can only be checked for their ids.
    is_stale = [places[work].trouble is not None if work.title else places[work].row is None for work in described]
    return _without(rows, pl.Series(is_stale, dtype=pl.Boolean), "has changed or is not in the catalogue")


def recordings_of_pairs(pairs: pl.DataFrame) -> pl.DataFrame:
    """As a `Job` has them. Where several works are accepted, as for a medley, none of them is the recording's text."""
    is_disputed = pl.col("label").n_unique().over(LABELLED_PAIR) > 1
    refuse_any(pairs, is_disputed, "this pair is labelled both ways. `musiclink pairs --merge` settles votes.")
    accepted = pl.col("work_id").filter("label").unique(maintain_order=True)
    recordings = pairs.group_by(TEXT_COLUMNS, maintain_order=True).agg(
        pl.col("split").drop_nulls().first(), tolerated=accepted, rejected=pl.col("work_id").filter(~pl.col("label"))
    )
    return recordings.with_columns(answer=_only(pl.col("tolerated")))


def recordings_of_truth(truth: pl.DataFrame, lines: pl.DataFrame, finder: WorkFinder) -> Noted:
    """As a `Job` has them. `lines` has `usage_id` and the TEXT_COLUMNS."""
    usage_id = pl.col("usage_id")
    refuse_any(truth, ~usage_id.is_first_distinct(), "usage_id {usage_id} has an earlier line too.")
    is_in_log = usage_id.is_in(lines["usage_id"].implode()).fill_null(False)
    refuse_any(truth, ~is_in_log, "the log has no line with usage_id {usage_id}.")
    is_shared = usage_id.is_in(lines.unique().filter(usage_id.is_duplicated())["usage_id"].implode())
    refuse_any(truth, is_shared, "the log has different recordings with usage_id {usage_id}.")

    works = _ids("work_id")
    known = list(finder.rows_of(truth.select(works.explode().drop_nulls()).to_series()))
    is_stale = truth.select(works.list.eval(~pl.element().is_in(known)).list.any()).to_series()
    kept = _without(truth, is_stale, "is not in the catalogue")
    tolerated = pl.concat_list(works, _ids("tolerated")).list.join(LIST_SEPARATOR)
    return Noted(answered(lines, kept.rows.with_columns(work_id=_only(works), tolerated=tolerated)), kept.notes)


def _ids(column: str) -> pl.Expr:
    return pl.col(column).fill_null("").str.split(LIST_SEPARATOR).list.eval(trimmed(pl.element())).list.drop_nulls()


def _only(work_ids: pl.Expr) -> pl.Expr:
    return pl.when(work_ids.list.len() == 1).then(work_ids.list.first())


def _without(rows: pl.DataFrame, is_stale: pl.Series, trouble: str) -> Noted:
    stale = rows.filter(is_stale)
    if 2 * len(stale) > rows["work_id"].count():
        refuse_any(rows, is_stale, f"work {{work_id}} {trouble}, like most in this file. Is it the right catalogue?")
    notes = [
        f"{file}: left out {len(stale):,} row(s) whose work {trouble}, first {work_id} on line {line}."
        for file, line, work_id in stale.select("file", "line", "work_id").head(1).iter_rows()
    ]
    return Noted(rows.filter(~is_stale), notes)
