"""How a run obeys the store: an answer replaces the model's verdict, and a rejection takes a candidate from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from musiclink.matching.decision import decide
from musiclink.matching.survey import NO_PAIRS
from musiclink.records import BY_PERSON, LINKED, OFFERED, REVIEW, UNMATCHED
from musiclink.review.decisions import ACCEPT, MISSING, NOT_OURS, REJECT, Work
from musiclink.review.keys import recording_keys
from musiclink.review.rulings import Ruling, rulings_in
from musiclink.review.works import GONE, Whereabouts, WorkFinder

_ROWS = pl.List(pl.UInt32)
# What a ruling means for a run. Lists hold rows of the catalogue.
ORDERS: dict[str, Any] = {
    "ruled_status": pl.String,  # null leaves it to the model
    "ruled_works": _ROWS,  # the link; for an open vote, what all voters so far have accepted
    "ruled_reason": pl.String,
    "rejected": _ROWS,
    "passed_over": _ROWS,  # on offer when a person found the work missing; null if nobody did
    "doubted": _ROWS,  # linked only by a person
    "doubt": pl.String,
}


@dataclass(frozen=True)
class Precedents:
    """A store, read against today's catalogue."""

    path: Path
    history: pl.DataFrame  # with keys
    finder: WorkFinder

    def rulings(self, keys: pl.Series) -> dict[str, Ruling]:
        return rulings_in(self.history.filter(pl.col("key").is_in(keys.implode())))

    def orders(self, recordings: pl.DataFrame) -> "Orders":
        keys = recording_keys(recordings, self.finder.normalizer)
        rulings = self.rulings(keys)
        places = self.finder.locate(
            work for ruling in rulings.values() for one in ruling.standing for work in one.works
        )
        refused = {work for ruling in rulings.values() for work in ruling.works(REJECT)}
        namesakes = self.finder.namesakes([work for work in refused if places[work].trouble == GONE])
        table = pl.from_dicts([_orders(ruling, places, namesakes) for ruling in rulings.values()], ORDERS)
        numbers = keys.replace_strict(list(rulings), range(len(rulings)), default=None, return_dtype=pl.UInt32)
        return Orders(numbers, table.with_row_index("ruling"))


@dataclass(frozen=True)
class Orders:
    """What people have ruled on the recordings of one run."""

    rulings: pl.Series  # for each recording: its row of `table`, or null
    table: pl.DataFrame  # `ruling` and ORDERS

    @classmethod
    def none(cls, recordings: pl.DataFrame) -> "Orders":
        rulings = pl.repeat(None, len(recordings), dtype=pl.UInt32, eager=True)
        return cls(rulings, pl.DataFrame(schema=ORDERS).with_row_index("ruling"))

    def confirmed(self, recordings: pl.DataFrame) -> pl.DataFrame:
        """The pairs that people have linked."""
        linked = recordings.join(self.table.filter(ruled_status=LINKED), on="ruling")
        return linked.select("recording", work="ruled_works").explode("work")

    def ruled_out(self, recordings: pl.DataFrame, parts: pl.DataFrame) -> pl.DataFrame:
        """The pairs that people have ruled out. A medley with a missing part keeps the parts that are known."""
        if self.table.is_empty():
            return NO_PAIRS
        ruled = recordings.select("recording", "ruling").unique().join(self.table, on="ruling")
        of_parts = parts.join(ruled, left_on="medley", right_on="recording")
        return pl.concat(
            table.select("recording", work=column).explode("work").drop_nulls()
            for table, column in ((ruled, "rejected"), (ruled, "passed_over"), (of_parts, "rejected"))
        )

    def decide(self, verdicts: pl.DataFrame, precision: float) -> pl.DataFrame:
        """As `decision.decide`, but people have the last word."""
        if self.table.is_empty():
            return decide(verdicts, precision)
        verdicts = verdicts.join(self.table, on="ruling", how="left", maintain_order="left")
        ruled, works = pl.col("ruled_status"), pl.col("works").fill_null([])
        is_doubted = works.list.set_intersection("doubted").list.len() > 0
        is_backed = (ruled == REVIEW) & (works.list.set_symmetric_difference("ruled_works").list.len() == 0)
        # A bar keeps people's links out of the count of expected errors, where they would buy room for bad ones.
        bar = pl.when(ruled.is_not_null() & ~is_backed.fill_null(False)).then(ruled).when(is_doubted).then("doubt")
        verdicts = decide(verdicts.with_columns(bar=pl.coalesce(bar, "bar")), precision)

        status, reason = pl.col("status"), pl.col("ruled_reason")
        by_person = ruled.is_not_null() & (status != LINKED)
        is_final = ruled.is_in([LINKED, UNMATCHED])
        nothing_new = (status == UNMATCHED) | (works.list.set_difference("passed_over").list.len() == 0)
        still_missing = pl.col("passed_over").is_not_null() & nothing_new
        fitting = pl.when(works.list.len() > 0).then("reason").otherwise(pl.lit("No other work fits."))
        offered = pl.concat_list(pl.col("ruled_works").fill_null([]), pl.col("offered").fill_null([]))
        return verdicts.with_columns(
            status=pl.when(by_person).then(ruled).when(still_missing).then(pl.lit(UNMATCHED)).otherwise(status),
            works=pl.when(is_final).then("ruled_works").otherwise(works),
            offered=pl.when(is_final)
            .then("ruled_works")
            .otherwise(offered.list.unique(maintain_order=True))
            .list.head(OFFERED),
            probability=pl.when(is_final).then((ruled == LINKED).cast(pl.Float64)).otherwise("probability"),
            method=pl.when(by_person).then(pl.lit(BY_PERSON)).otherwise("method"),
            reason=pl.when(by_person)
            .then(reason)
            .when(still_missing)
            .then(reason + " No new work fits.")
            .when(reason.is_not_null())
            .then(reason + " " + fitting)
            .otherwise("reason"),
        )


def lapse(ruling: Ruling, places: Mapping[Work, Whereabouts]) -> str | None:
    """Why an accepted work can no longer be linked, if so."""
    for work in ruling.works(ACCEPT):
        if ruling.answer and (trouble := places[work].trouble):
            return f'{ruling.answer.signature} linked it to "{work.title or ""}" ({work.work_id}), which {trouble}.'
    return None


def open_question(ruling: Ruling) -> str:
    if ruling.is_disputed:
        return "Reviewers disagree on it."
    return f"It needs {ruling.votes} reviewers to agree, and {len({one.voter for one in ruling.unsettled})} voted."


def _orders(ruling: Ruling, places: Mapping[Work, Whereabouts], namesakes: Mapping[Work, list[int]]) -> dict[str, Any]:
    def rows(works: Sequence[Work]) -> list[int | None]:
        return [places[work].row for work in works if not places[work].trouble]

    answer, rejected = ruling.answer, ruling.works(REJECT)
    orders: dict[str, Any] = {"rejected": rows(rejected)}
    # A rejected work that was edited or renumbered may be another work now, or the same.
    doubted = [
        row for work in rejected if places[work].trouble for row in namesakes.get(work, [places[work].row])
    ] + rows([work for one in ruling.unsettled if one.kind == REJECT for work in one.works])
    orders |= {"doubted": [row for row in doubted if row is not None], "doubt": "a reviewer has objected to this work"}

    open_answers = [one for one in ruling.unsettled if one.kind != REJECT]
    if why := lapse(ruling, places):
        return orders | {"ruled_status": REVIEW, "ruled_reason": why}
    if answer and answer.kind == ACCEPT:
        reason = f"{answer.signature} linked this recording to {' and '.join(answer.work_ids)}."
        return orders | {"ruled_status": LINKED, "ruled_works": rows(answer.works), "ruled_reason": reason}
    if answer and answer.kind == NOT_OURS:
        reason = f"{answer.signature} ruled that this recording is not ours."
        return orders | {"ruled_status": UNMATCHED, "ruled_works": [], "ruled_reason": reason}
    if answer:
        reason = f"{answer.signature} found that the catalogue lacked its work."
        return orders | {"passed_over": rows(ruling.works(MISSING)), "ruled_reason": reason}
    if open_answers:
        agreed = None if ruling.is_disputed else rows(open_answers[0].works if open_answers[0].kind == ACCEPT else [])
        return orders | {"ruled_status": REVIEW, "ruled_works": agreed or None, "ruled_reason": open_question(ruling)}
    if rejected:
        names = " and ".join(work.work_id for work in rejected)
        return orders | {"ruled_reason": f"Review ruled out {names}."}
    return orders
