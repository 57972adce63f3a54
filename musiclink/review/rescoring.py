"""Matches again the open recordings that a decision bears on, so that one decision can settle or sharpen others."""

import numpy as np
import polars as pl

from musiclink.core.schemas import LINKED, LIST_SEPARATOR
from musiclink.linking.pipeline import Linker
from musiclink.review.queue_state import DONE, QueueState, offered_ids
from musiclink.review.words import plain
from musiclink.store.database import decisions_in
from musiclink.store.decisions import REJECT

ITEMS_PER_BATCH = 500
# An "act" with more open recordings than this is a label such as "Various Artists", which teaches nothing.
MOST_OF_ONE_ACT = 500
LEAST_GAIN = 0.02
_MATCH = ("match_status", "match_work_id", "match_title", "match_score", "match_candidates", "match_reason")


class Rescorer:
    """Decisions made before `linked_at`, a time as the store writes it, are in the links already."""

    def __init__(self, state: QueueState, linked_at: str) -> None:
        self.state, self._linked_at, self._revision = state, linked_at, 0
        items = state.queue.items.filter(
            pl.col("match_status") != LINKED, ~pl.col("is_reversal"), pl.col("key").is_not_null()
        )
        works = items["match_candidates"].str.split(LIST_SEPARATOR)
        ties = _ties(items, items["item"], works)
        self._ties = ties.filter((pl.col("kind") != "act") | (pl.len().over("kind", "value") <= MOST_OF_ONE_ACT))
        self._is_due = np.zeros(len(state.items), bool)

    def next_batch(self) -> pl.DataFrame:
        """The most valuable of the items that are due, as the run left them, each with its `rejected` works."""
        self._note_news()
        rows = np.flatnonzero(self._is_due & (self.state.states != DONE))[:ITEMS_PER_BATCH]
        self._is_due[rows] = False
        items = self.state.queue.items[rows]
        rejected = [[work.work_id for work in self.state.consensus(key).works(REJECT)] for key in items["key"]]
        return items.with_columns(rejected=pl.Series(rejected, dtype=pl.List(pl.String)))

    def _note_news(self) -> None:
        news = self.state.store.history(self._revision)
        if news.is_empty():
            return
        is_first, self._revision = self._revision == 0, news.select(pl.max("revision")).item()
        if is_first:
            news = news.filter(pl.max_horizontal("decided_at", "undone_at") >= self._linked_at)
        works = pl.Series([one.work_ids for one in decisions_in(news)], dtype=pl.List(pl.String))
        other_names = news.with_columns(artist="alias")
        ties = pl.concat(_ties(table, news["number"], works) for table in (news, other_names))
        self._is_due[self._ties.join(ties, on=("kind", "value"), how="semi")["owner"].to_numpy()] = True


def rescored(batch: pl.DataFrame, linker: Linker) -> pl.DataFrame:
    """`item` and its match as it now stands.

    A batch lacks the evidence of the run's other lines, so a lower score means nothing. The run's match stays unless
    the new one is surer, or a decision has taken one of its candidates away.
    """
    matches = linker.match(batch, keeps_pairs=False).for_lines(batch).select(_MATCH)
    merged = set(linker.decisions.merges["work_id"]) if linker.decisions else set()
    has_lost_a_work = [
        not merged.union(item["rejected"]).isdisjoint(offered_ids(item)) for item in batch.iter_rows(named=True)
    ]
    is_surer = matches["match_score"] >= (batch["match_score"].fill_null(0) + LEAST_GAIN).clip(0, linker.precision)
    is_new = pl.Series(has_lost_a_work, dtype=pl.Boolean) | is_surer
    return batch.select("item", *(new.zip_with(is_new, batch[new.name]) for new in matches))


def _ties(recordings: pl.DataFrame, owners: pl.Series, works: pl.Series) -> pl.DataFrame:
    """`owner`, `kind` and `value`: what a decision must share with a recording to bear on it."""
    values = {
        "title": plain(recordings["title"]),
        "act": plain(recordings["artist"]),
        "isrc": plain(recordings["isrc"]).str.replace_all(" ", ""),
    }
    ties = pl.DataFrame({"owner": owners, **values}).unpivot(index="owner", variable_name="kind")
    of_works = pl.DataFrame({"owner": owners, "value": works}).explode("value").with_columns(kind=pl.lit("work"))
    return pl.concat([ties, of_works.select(ties.columns)]).filter(pl.col("value") != "")
