"""Where each item of a queue stands, kept in step with a store that others may be writing to."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from musiclink.core.schemas import LINKED, RECORDING_COLUMNS, UNMATCHED
from musiclink.linking.reversals import payments_behind
from musiclink.review.audit import RIGHT, UNJUDGED, WRONG
from musiclink.review.queue import Queue
from musiclink.store.consensus import Consensus, consensus_of, keyed
from musiclink.store.database import DecisionStore, decisions_in
from musiclink.store.decisions import ACCEPT, ALIAS, MISSING, REJECT, Decision, Work
from musiclink.store.stored_decisions import stale_reason
from musiclink.store.works import CHANGED, WorkFinder, WorkStatus

STATES = ("open", "voting", "disputed", "done")
OPEN, VOTING, DISPUTED, DONE = range(len(STATES))
Item = Mapping[str, Any]  # a row of `Queue.items`


class QueueState:
    def __init__(self, queue: Queue, store: DecisionStore, finder: WorkFinder) -> None:
        self.queue, self.store, self.finder = queue, store, finder
        self.states = np.full(len(queue.items), OPEN, np.uint8)
        self.verdicts = np.full(len(queue.items), UNJUDGED, np.uint8)  # on the run's own links
        self.awaiting_others: defaultdict[str, set[int]] = defaultdict(set)  # the items that each voter has answered
        self.last_number = 0
        self._revision = 0
        self._decisions: defaultdict[str, dict[int, Decision]] = defaultdict(dict)
        self._last_paid = self._decisions_before_payment()
        self.catch_up()

    def catch_up(self) -> None:
        news = self.store.history(self._revision)
        if news.is_empty():
            return
        revision, last_number = news.select(pl.max("revision", "number")).row(0)
        news = keyed(news, self.finder.normalizer)
        items = self.queue.items.filter(pl.col("key").is_in(news["key"].implode()))
        news = news.filter(pl.col("key").is_in(items["key"].implode()) | (pl.col("kind") == ALIAS))
        for key, decision in zip(news["key"], decisions_in(news), strict=True):
            self._decisions[key][decision.number] = decision
        consensuses = {key: self.consensus(key) for key in items["key"]}
        places = self.finder.locate(
            work for consensus in consensuses.values() for one in consensus.settled for work in one.works
        )
        for item in items.iter_rows(named=True):
            self._place(item, consensuses[item["key"]], places)
        self._revision, self.last_number = revision, max(self.last_number, last_number)

    def history(self, key: str | None) -> list[Decision]:
        return list(self._decisions.get(key or "", {}).values())

    def consensus(self, key: str | None) -> Consensus:
        return consensus_of([one for one in self.history(key) if not one.undone_at])

    def _place(self, item: Item, consensus: Consensus, places: Mapping[Work, WorkStatus]) -> None:
        number, answer = item["item"], self._answer_that_holds(item, consensus, places)
        is_rejected = any(work.work_id in item["works"] for work in consensus.works(REJECT))
        if answer or is_rejected:
            self.states[number] = DONE
        else:
            self.states[number] = DISPUTED if consensus.is_disputed else VOTING if consensus.unsettled else OPEN
        is_right = answer and answer.kind == ACCEPT and set(answer.work_ids) == set(item["works"])
        is_judged = item["match_status"] == LINKED and self.states[number] == DONE
        self.verdicts[number] = (RIGHT if is_right else WRONG) if is_judged else UNJUDGED

        for answered in self.awaiting_others.values():
            answered.discard(number)
        if self.states[number] != DONE and consensus.votes > 1:
            for one in consensus.unsettled:
                if one.kind != REJECT or one.work_ids[0] in item["works"]:
                    self.awaiting_others[one.voter].add(number)

    def _answer_that_holds(
        self, item: Item, consensus: Consensus, places: Mapping[Work, WorkStatus]
    ) -> Decision | None:
        """None too where the question has come up again since the answer."""
        answer = consensus.final
        if not answer or stale_reason(consensus, places):
            return None
        if item["is_reversal"] and answer.number <= self._last_paid.get(item["key"], 0):
            return None
        if answer.kind == MISSING and item["match_status"] != UNMATCHED:
            passed_over = {work.work_id for work in consensus.works(MISSING) if places[work].trouble != CHANGED}
            return answer if passed_over.issuperset(item["works"] + item["candidates"]) else None
        return answer

    def _decisions_before_payment(self) -> dict[str, int]:
        reversals = self.queue.items.filter("is_reversal")
        if reversals.is_empty():
            return {}
        recordings = self.queue.spellings.join(reversals, on="item", how="semi").select(RECORDING_COLUMNS).unique()
        paid = payments_behind(recordings, self.store.payments(), self.finder)
        return dict(paid.group_by("key").agg(pl.max("last_decision")).iter_rows())
