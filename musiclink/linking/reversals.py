"""A negative line takes money back from the work that was paid, whatever has been decided since."""

from typing import Any

import polars as pl

from musiclink.core.schemas import BY_PAYMENT, LINKED, LIST_SEPARATOR, OFFERED, RECORDING_COLUMNS, REVIEW
from musiclink.formats import UsageLog
from musiclink.store.database import DecisionStore
from musiclink.store.decisions import Work
from musiclink.store.keys import recording_keys, text_keys
from musiclink.store.stored_decisions import StoredDecisions
from musiclink.store.works import CHANGED, GONE, WorkFinder, changed_works

_ROWS = pl.List(pl.UInt32)
_VERDICT: dict[str, Any] = {
    "status": pl.String,
    "works": _ROWS,
    "offered": _ROWS,
    "probability": pl.Float64,
    "reason": pl.String,
}


def reversal_verdicts(log: UsageLog, decisions: StoredDecisions) -> pl.DataFrame | None:
    """A verdict for each negative line (`row`) of a recording that was paid. None if there is none."""
    lines = _negative_lines(log)
    if lines.is_empty():
        return None
    paid = standing_payments(lines.select(RECORDING_COLUMNS).unique(), decisions)
    return lines.join(paid, on=RECORDING_COLUMNS, nulls_equal=True).with_columns(method=pl.lit(BY_PAYMENT))


def standing_payments(recordings: pl.DataFrame, decisions: StoredDecisions) -> pl.DataFrame:
    """As `payments_behind`, less those in doubt that a person has settled."""
    with DecisionStore(decisions.path, read_only=True) as store:
        paid = payments_behind(recordings, store.payments(), decisions.finder)
    keys = decisions.deciding_keys(paid)
    consensuses = decisions.consensus_on(keys)
    answered = {key: consensus.final.number for key, consensus in consensuses.items() if consensus.final}
    # Where the payments leave a doubt, a person who has answered since the last of them has settled it.
    last_answer = keys.replace_strict(answered, default=0, return_dtype=pl.Int64)
    return paid.filter((pl.col("status") == LINKED) | (pl.col("last_decision") >= last_answer))


def payments_behind(recordings: pl.DataFrame, payments: pl.DataFrame, finder: WorkFinder) -> pl.DataFrame:
    """Those of the distinct `recordings` that were paid, each with its decisions' `key`, `last_decision` and a verdict.

    Payments on the very same cells count first; failing those, any on the same title and names.
    """
    normalizer = finder.normalizer
    recordings = recordings.with_columns(key=recording_keys(recordings, normalizer))
    exact = recordings.join(payments, on=RECORDING_COLUMNS, nulls_equal=True)
    others = recordings.join(exact, on=RECORDING_COLUMNS, nulls_equal=True, how="anti")
    if others.is_empty():
        behind = exact
    else:
        by_text = payments.with_columns(text=text_keys(payments, normalizer)).drop(RECORDING_COLUMNS)
        others = others.with_columns(text=text_keys(others, normalizer)).join(by_text, on="text")
        behind = pl.concat([exact, others.select(exact.columns)])
    paid = behind.group_by(*RECORDING_COLUMNS, "key").agg(
        pl.max("last_decision", "paid_at"), paid=pl.struct("work_id", "work_title", "work_writers").unique()
    )
    works = [sorted((Work(*payment.values()) for payment in each), key=str) for each in paid["paid"].to_list()]
    rows, troubles = _whereabouts({work for each in works for work in each}, finder)
    verdicts = [_verdict(each, at[:10], rows, troubles) for each, at in zip(works, paid["paid_at"], strict=True)]
    return paid.drop("paid", "paid_at").hstack(pl.from_dicts(verdicts, _VERDICT))


def _negative_lines(log: UsageLog) -> pl.DataFrame:
    """A line without money is negative by its plays, as when a pool is spread over it."""
    amounts = log.amounts()
    negative = (amounts < 0).fill_null(log.plays() < 0) if amounts.has_nulls() else amounts < 0
    return log.fields.select(RECORDING_COLUMNS).with_row_index("row").filter(negative)


def _whereabouts(paid: set[Work], finder: WorkFinder) -> tuple[dict[str, int], dict[Work, str]]:
    """Each id's row, and what is wrong with each payment. A medley's has its works' cells joined."""
    rows = finder.rows_of(work_id for work in paid for work_id in _ids(work))
    current = dict(zip(rows, finder.works_at(rows.values()), strict=True))
    troubles = {work: GONE for work in paid if not rows.keys() >= set(_ids(work))}

    def as_it_is_now(work: Work) -> Work:
        cells = zip(*(current[work_id] for work_id in _ids(work)), strict=True)
        return Work(*(LIST_SEPARATOR.join(cell or "" for cell in column) for column in cells))

    described = [(work, as_it_is_now(work)) for work in paid if work.title and work not in troubles]
    return rows, troubles | dict.fromkeys(changed_works(described), CHANGED)


def _verdict(paid: list[Work], day: str, rows: dict[str, int], troubles: dict[Work, str]) -> dict[str, Any]:
    ids = list(dict.fromkeys(work_id for work in paid for work_id in _ids(work)))
    found = [rows[work_id] for work_id in ids if work_id in rows]
    names = " and ".join(ids)
    if len({frozenset(_ids(work)) for work in paid}) > 1:
        reason = f"It takes money back, but this recording was paid on {names} at different times."
    elif trouble := next((troubles[work] for work in paid if work in troubles), None):
        reason = f"It takes back money that was paid on {names}, which {trouble}."
    else:
        reason = f"It takes back money that was paid on {names}, last on {day}."
        return {"status": LINKED, "works": found, "offered": found[:OFFERED], "probability": 1.0, "reason": reason}
    return {"status": REVIEW, "offered": found[:OFFERED], "reason": reason}


def _ids(paid: Work) -> list[str]:
    return paid.work_id.split(LIST_SEPARATOR)
