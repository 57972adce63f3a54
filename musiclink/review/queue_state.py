"""Where each item of a queue stands, kept in step with a store that others may be writing to."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from musiclink.core.schemas import LINKED, RECORDING_COLUMNS, UNMATCHED
from musiclink.linking.reversals import payments_behind
from musiclink.review.audit import RIGHT, SAMPLE_SOURCE, UNJUDGED, WRONG
from musiclink.review.queue import Queue, work_ids
from musiclink.store.consensus import Consensus, consensus_of, keyed, with_news
from musiclink.store.database import DecisionStore, decisions_in
from musiclink.store.decisions import ACCEPT, ALIAS, MERGE, MISSING, REJECT, Decision, Work
from musiclink.store.keys import without_isrc
from musiclink.store.siblings import UNSURE, deciding_keys
from musiclink.store.stored_decisions import stale_reason
from musiclink.store.works import CHANGED, WorkFinder, WorkStatus

STATES = ("open", "voting", "disputed", "done")
OPEN, VOTING, DISPUTED, DONE = range(len(STATES))
RECENT_REVISIONS = 50
# More than this at once is an import.
MOST_IN_AN_ACTION = 1000
Item = Mapping[str, Any]  # a row of `Queue.items`


class QueueState:
    """The arrays have a place for each item."""

    def __init__(self, queue: Queue, store: DecisionStore, finder: WorkFinder) -> None:
        self.queue, self.store, self.finder = queue, store, finder
        self.items = queue.items  # with the matches that decisions have changed since the run
        self.version = 0  # rises with every change
        self.last_number = 0
        count = len(queue.items)
        self.states = np.full(count, OPEN, np.uint8)
        self.latest = np.zeros(count, np.int64)  # the number of the last decision that stands
        self.is_special = np.zeros(count, bool)  # its history must be read, so it is never asked about in a group
        self.verdicts = np.full(count, UNJUDGED, np.uint8)  # on the run's own links
        self.is_sampled = np.zeros(count, bool)  # a decision on it was made in the audit's list
        self.awaiting_others: defaultdict[str, set[int]] = defaultdict(set)  # the items that each voter has voted on
        self.general_keys: set[str] = set()  # of the aliases and merges, which are about no one recording
        self._revision = 0
        self._revisions: dict[int, int] = {}  # by number
        self._by_revision: defaultdict[int, dict[int, str]] = defaultdict(dict)  # each number's key
        self._by_key = queue.items.select("key", "item").drop_nulls().sort("key", "item")
        self._decisions: defaultdict[str, dict[int, Decision]] = defaultdict(dict)
        self._texts = without_isrc(queue.items["key"])
        self._history = keyed(store.numbered([]), finder.normalizer)  # of the items and their siblings
        self._followed: dict[str | None, str | None] = {}  # the key whose decisions hold for an item's key
        self._last_paid = self._decisions_before_payment()
        self.catch_up()

    def catch_up(self) -> None:
        news = self.store.history(self._revision)
        if news.is_empty():
            return
        revision, last_number = news.select(pl.max("revision", "number")).row(0)
        news = keyed(news, self.finder.normalizer)
        is_general = pl.col("kind").is_in([ALIAS, MERGE])
        self.general_keys.update(news.filter(is_general)["key"])
        texts = without_isrc(news["key"])
        is_affected = self._texts.is_in(texts.implode()).fill_null(False)
        news = news.filter(is_general | texts.is_in(self._texts.filter(is_affected).implode()))
        self._history = with_news(self._history, news)
        for key, its_revision, decision in zip(news["key"], news["revision"], decisions_in(news), strict=True):
            self._decisions[key][decision.number] = decision
            self._revisions[decision.number] = its_revision
            self._by_revision[its_revision][decision.number] = key
        self._follow_siblings(self.queue.items.filter(is_affected))
        self._revision, self.last_number = revision, max(self.last_number, last_number)

    def follow(self, finder: WorkFinder) -> None:
        """Takes a changed catalogue, which may reopen questions."""
        self.finder = finder
        self._follow_siblings(self.queue.items.filter(pl.col("key").is_in(list(self._followed))))

    def rescore(self, matches: pl.DataFrame) -> None:
        """`matches` has `item`, and new values for some of its columns."""
        now = self.items[matches["item"]].select(matches.columns)
        if not now.equals(matches):
            changed = (self.items[new.name].clone().scatter(matches["item"], new) for new in matches.drop("item"))
            self.items = self.items.with_columns(changed)
            self._place_all(self.queue.items[matches["item"]])

    def history(self, key: str | None) -> list[Decision]:
        return list(self._decisions.get(self._followed.get(key, key) or "", {}).values())

    def consensus(self, key: str | None) -> Consensus:
        return consensus_of([one for one in self.history(key) if not one.undone_at])

    def state_for(self, voter: str, item: int) -> str:
        return "waiting" if item in self.awaiting_others[voter] else STATES[self.states[item]]

    def rows_with(self, key: str | None) -> list[int]:
        """The items that one decision covers."""
        first, stop = (self._by_key["key"].search_sorted(key or "", side) for side in ("left", "right"))
        return self._by_key["item"][first:stop].to_list()

    def saved_with(self, decision: Decision) -> list[Decision]:
        """What stands of the action that saved this decision. One write to the store is one revision."""
        return self._standing_of(self._revisions[decision.number])

    def latest_settled(self, other_than: str) -> list[Decision]:
        """A colleague's latest action among the recent ones, unless it was a vote."""
        for revision in range(self._revision, max(0, self._revision - RECENT_REVISIONS), -1):
            if len(self._by_revision.get(revision, ())) <= MOST_IN_AN_ACTION:
                decisions = self._standing_of(revision)
                if decisions and decisions[0].voter != other_than and decisions[0].votes == 1:
                    return decisions
        return []

    def _standing_of(self, revision: int) -> list[Decision]:
        decisions = (self._decisions[key][number] for number, key in self._by_revision.get(revision, {}).items())
        return [one for one in decisions if not one.undone_at]

    def _follow_siblings(self, items: pl.DataFrame) -> None:
        """As in a run, an item with no decision of its own follows a sibling's. If that is in doubt, it stays open."""
        keys = items["key"]
        for key, followed in zip(keys, deciding_keys(keys, self._history, self.finder), strict=True):
            self._followed[key] = key if followed == UNSURE else followed
        self._place_all(items)

    def _place_all(self, items: pl.DataFrame) -> None:
        consensuses = {key: self.consensus(key) for key in items["key"]}
        places = self.finder.locate(
            work for consensus in consensuses.values() for one in consensus.settled for work in one.works
        )
        offered = self.items["match_candidates"].gather(items["item"])
        for item, candidates in zip(items.iter_rows(named=True), offered, strict=True):
            self._place(item, work_ids(candidates)[:1], consensuses[item["key"]], places)
        self.version += 1

    def _place(self, item: Item, best: list[str], consensus: Consensus, places: Mapping[Work, WorkStatus]) -> None:
        number, linked = item["item"], work_ids(item["match_work_id"])
        final, rejected = self._final(item, consensus, places), {work.work_id for work in consensus.works(REJECT)}
        if final or rejected.intersection(linked):
            self.states[number] = DONE
        else:
            self.states[number] = DISPUTED if consensus.is_disputed else VOTING if consensus.unsettled else OPEN
        self.latest[number] = max((one.number for one in consensus.standing), default=0)
        self.is_special[number] = bool(consensus.is_disputed or consensus.final or rejected.intersection(best))

        is_right = final and final.kind == ACCEPT and set(final.work_ids) == set(linked)
        is_judged = item["match_status"] == LINKED and self.states[number] == DONE
        self.verdicts[number] = (RIGHT if is_right else WRONG) if is_judged else UNJUDGED
        self.is_sampled[number] = any(one.source == SAMPLE_SOURCE for one in consensus.standing)

        for voted in self.awaiting_others.values():
            voted.discard(number)
        if self.states[number] != DONE and consensus.votes > 1:
            for one in consensus.unsettled:
                if one.kind != REJECT or one.work_ids[0] in (linked or best):
                    self.awaiting_others[one.voter].add(number)

    def _final(self, item: Item, consensus: Consensus, places: Mapping[Work, WorkStatus]) -> Decision | None:
        """None too where the question has come up again since that decision."""
        final = consensus.final
        if not final or stale_reason(consensus, places):
            return None
        if item["is_reversal"] and final.number <= self._last_paid.get(item["key"], 0):
            return None
        if final.kind == MISSING and item["match_status"] != UNMATCHED:
            passed_over = {work.work_id for work in consensus.works(MISSING) if places[work].trouble != CHANGED}
            return final if passed_over.issuperset(offered_ids(item)) else None
        return final

    def _decisions_before_payment(self) -> dict[str, int]:
        reversals = self.queue.items.filter("is_reversal")
        if reversals.is_empty():
            return {}
        recordings = self.queue.spellings.join(reversals, on="item", how="semi").select(RECORDING_COLUMNS).unique()
        paid = payments_behind(recordings, self.store.payments(), self.finder)
        return dict(paid.group_by("key").agg(pl.max("last_decision")).iter_rows())


def offered_ids(item: Item) -> list[str]:
    """The linked works, and then the other candidates."""
    return list(dict.fromkeys([*work_ids(item["match_work_id"]), *work_ids(item["match_candidates"])]))
