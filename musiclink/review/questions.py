"""Turns a queue's items into lists of questions: which to ask, which together, and in what order."""

from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl

from musiclink.core.schemas import LINKED, LIST_SEPARATOR, RECORDING_COLUMNS, REVIEW, UNMATCHED
from musiclink.review.queue_state import DISPUTED, DONE, QueueState
from musiclink.review.words import query_words, rows_with, searchable

View = Literal["review", "unmatched", "sample", "linked", "disputed", "waiting", "done"]
Order = Literal["best", "value", "low score", "high score", "title", "work"]

# Under this, a score says nothing about why a line is in review: a rule holds it, such as an ISRC that disagrees.
LEAST_SCORE = 0.01
CHANCE_WITHOUT_SCORE = 0.5
_MEASURES = ("stake", "plays", "lines")
_MOST_PROMISING = [-pl.col(f"likely_{name}") for name in _MEASURES]

score = pl.col("match_score").fill_null(0)
is_held_by_rule = (pl.col("match_status") == REVIEW) & (score < LEAST_SCORE)
chance = pl.when(is_held_by_rule).then(CHANCE_WITHOUT_SCORE).otherwise(score)
best_work = pl.coalesce("match_work_id", pl.col("match_candidates").str.split(LIST_SEPARATOR).list.first())


@dataclass(frozen=True, kw_only=True)
class Selection:
    """One of the page's lists, and its filters."""

    view: View = "review"
    text: str = ""
    source: str = ""
    currency: str = ""
    floor: Decimal = Decimal(0)  # in the queue's measure, for a question as a whole
    highest_score: float = 1
    order: Order = "best"


class Questions:
    """A `question` is "item:N", or "work:ID" for all the recordings in review whose best candidate is that work."""

    def __init__(self, state: QueueState, sample: np.ndarray) -> None:
        self.state, self.queue, self.sample = state, state.queue, sample
        items, titles = self.queue.items, state.finder.normalizer.titles
        self._measure = self.queue.measure
        in_review = items.filter(match_status=REVIEW)
        # An unmatched recording is worth a question too, if it promises as much as most of those in review.
        self._usual_recovery = in_review.select(_likely(self._measure).median()).item() or 0
        unlinked = items.filter(pl.col("match_status") != LINKED)
        is_medley = titles.medley_parts(titles.fold(unlinked["title"])).is_not_null()
        self._is_medley = self._flags(unlinked["item"].filter(is_medley).to_numpy())
        self.first_queued = self._is_queued(items)

    def views(self, voter: str) -> dict[View, np.ndarray]:
        """Which items each list has."""
        items, states = self.state.items, self.state.states
        waiting = self._flags(list(self.state.awaiting_others[voter]))
        to_do, is_queued = (states != DONE) & ~waiting, self._is_queued(items)
        has_status = {status: items["match_status"].eq_missing(status).to_numpy() for status in (UNMATCHED, LINKED)}
        return {
            "review": is_queued & to_do,
            "unmatched": has_status[UNMATCHED] & ~is_queued & to_do,
            "sample": self._flags(self.sample) & to_do,
            "linked": has_status[LINKED] & to_do,
            "disputed": states == DISPUTED,
            "waiting": waiting,
            "done": states == DONE,
        }

    def listed(self, wanted: np.ndarray, selection: Selection) -> pl.DataFrame:
        """`question` and its `items`, the most promising first, in the order to ask them."""
        items = self._filtered(wanted, selection)
        rows = items["item"].to_numpy()
        is_alone = self.state.is_special[rows] | self._is_medley[rows] | (selection.view != "review")
        is_grouped = ~pl.lit(pl.Series(is_alone)) & pl.col("key").is_not_null() & ~is_held_by_rule
        likely = [_likely(name).alias(f"likely_{name}") for name in _MEASURES]
        questions = (
            items.lazy()
            .with_columns(
                *likely,
                question=pl.coalesce(pl.when(is_grouped).then("work:" + best_work), pl.format("item:{}", "item")),
                place=pl.Series(self._places(selection.view)[rows]),
                work=pl.coalesce("match_title", best_work).str.to_lowercase(),
            )
            .sort(*_MOST_PROMISING, "item")
            .group_by("question")
            .agg(
                pl.sum(*_MEASURES, "^likely_.*$"),
                pl.first("item", "place", "work", "title", "match_score"),
                items="item",
            )
            .filter(pl.col(self._measure) >= selection.floor)
        )
        return questions.sort(*_order(selection), "item", nulls_last=True).select("question", "items").collect()

    def _is_queued(self, items: pl.DataFrame) -> np.ndarray:
        status = pl.col("match_status")
        is_promising = (score >= LEAST_SCORE) & (_likely(self._measure) >= self._usual_recovery)
        is_promising &= pl.col("key").is_not_null() & pl.col("match_candidates").is_not_null()
        is_queued = (status == REVIEW) | ((status == UNMATCHED) & is_promising)
        return items.select(is_queued.fill_null(False)).to_series().to_numpy()

    def _filtered(self, wanted: np.ndarray, selection: Selection) -> pl.DataFrame:
        items = self.state.items
        if words := query_words(selection.text):
            wanted = wanted & self._flags(rows_with(words, self._texts).to_numpy())
        items = items.filter(pl.Series(wanted), score <= selection.highest_score)
        if selection.source:
            items = items.filter(pl.col("sources").list.contains(selection.source))
        if selection.currency:
            stakes = self.queue.money.filter(currency=selection.currency).select("item", "stake")
            items = items.drop("stake").join(stakes, on="item")
        return items

    def _places(self, view: View) -> np.ndarray:
        """The sample goes in the order drawn, and what was decided from the latest back."""
        if view != "sample":
            return -self.state.latest
        places = np.zeros(len(self.queue.items), np.int64)
        places[self.sample] = np.arange(len(self.sample))
        return places

    @cached_property
    def _texts(self) -> pl.Series:
        """For each item: every spelling, with identifiers also unpunctuated, and the run's works."""
        codes = pl.col("isrc", "iswc").str.replace_all(r"[ .-]", "")
        spelled = pl.concat_str(*RECORDING_COLUMNS, codes, separator=" ", ignore_nulls=True)
        spellings = self.queue.spellings.group_by("item").agg(text=spelled.str.join(" ")).sort("item")["text"]
        works = pl.concat_str(spellings, best_work, "match_title", separator=" ", ignore_nulls=True)
        return searchable(self.queue.items.select(works).to_series())

    def _flags(self, items: np.ndarray | list[int]) -> np.ndarray:
        flags = np.zeros(len(self.queue.items), bool)
        flags[items] = True
        return flags


def _likely(measure: str) -> pl.Expr:
    """What a decision can be expected to recover. It only ranks, so a float will do."""
    return pl.col(measure).cast(pl.Float64) * chance


def _order(selection: Selection) -> list[pl.Expr]:
    by_value = [-pl.col(name).cast(pl.Float64) for name in _MEASURES]
    if selection.view == "sample" or (selection.view == "done" and selection.order == "best"):
        return [pl.col("place")]
    if selection.view == "review" and selection.order == "best":
        return _MOST_PROMISING
    first = {
        "low score": [score],
        "high score": [-score],
        "title": [pl.col("title").str.to_lowercase()],
        "work": [pl.col("work")],
    }
    return [*first.get(selection.order, []), *by_value]
