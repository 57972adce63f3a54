"""What a reviewer can ask and do, answered in values that JSON holds."""

import math
import secrets
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from musiclink.core.errors import InputError
from musiclink.core.schemas import RECORDING_COLUMNS
from musiclink.formats import UsageLog
from musiclink.linking.pipeline import Linker
from musiclink.review import wording
from musiclink.review.audit import SAMPLE_SOURCE, draw_sample
from musiclink.review.cards import Cards, Json, rejected_ids, words_of
from musiclink.review.drafts import Draft, completed
from musiclink.review.lists import Lists, with_subjects
from musiclink.review.questions import Selection
from musiclink.review.queue import Queue
from musiclink.review.queue_state import QueueState, offered_ids
from musiclink.review.rescoring import Rescorer, rescored
from musiclink.review.search import Found
from musiclink.store import assignments
from musiclink.store.assignments import Reviewer
from musiclink.store.consensus import Consensus, keyed
from musiclink.store.database import DecisionStore, decisions_in
from musiclink.store.decisions import ALIAS, MERGE, MISSING, PAGE_SOURCE, Decision, Recording, now
from musiclink.store.works import WorkFinder


@dataclass(frozen=True, kw_only=True)
class Terms:
    """docs/guides/review.md explains the first three, under the options of the same names."""

    votes: int = 1
    sample: int = 200
    seed: int = 0
    linked_at: str = field(default_factory=now)  # later decisions are not in the links yet


@dataclass(frozen=True)
class Choice:
    """One kind of decision, on each of some items."""

    kind: str
    items: Sequence[int]
    work_ids: Sequence[str] = ()


class ReviewService:
    def __init__(self, links: UsageLog, linker: Linker, store: DecisionStore, terms: Terms) -> None:
        self.terms, self.store, self._lock = terms, store, threading.Lock()
        # Tells a page that outlived a restart that its items' numbers mean nothing now.
        self.queue_id = secrets.token_hex(8)
        queue = Queue.of(links, linker.normalizer)
        self.state = QueueState(queue, store, WorkFinder(linker.catalogue, linker.normalizer))
        self.lists = Lists(self.state, draw_sample(queue.items, terms.sample, terms.seed))
        self._cards, self._rescorer = Cards(self.state, linker), Rescorer(self.state, terms.linked_at)

    def setup(self) -> Json:
        queue = self.state.queue
        return {
            "queue_id": self.queue_id,
            "votes": self.terms.votes,
            "measure": queue.measure,
            "sources": queue.items["sources"].explode().drop_nulls().unique().sort().to_list(),
            "currencies": [code for code in queue.money["currency"].unique().sort() if code],
        }

    def page(self, reviewer: Reviewer, selection: Selection, count: int) -> Json:
        with self._up_to_date():
            return self.lists.page(reviewer.voter, selection, count) | self._team(reviewer)

    def open_first(self, reviewer: Reviewer, selection: Selection, wanted: Sequence[str]) -> Json | None:
        """The card of the first of these questions that is still in the list, and that no colleague has open."""
        with self._up_to_date():
            listed = self.lists.questions(reviewer.voter, selection)
            questions = pl.DataFrame({"question": wanted}, {"question": pl.String}).join(
                listed, on="question", maintain_order="left"
            )
            places = ((subject, self._places(items[0], selection)) for _, items, subject in questions.iter_rows())
            position = assignments.assign(self.store, reviewer, places)
            return None if position is None else self._card(reviewer, *questions.row(position))

    def open(self, reviewer: Reviewer, selection: Selection, question: str, is_ahead: bool = False) -> Json | None:
        """That question's card, whoever has it open. Asking ahead only gets it ready, and assigns nothing."""
        with self._up_to_date():
            kind, _, number = question.partition(":")
            if kind == "item" and number.isdecimal() and len(number) < 10:
                alone = pl.DataFrame({"question": [question], "items": [self._checked([int(number)])]})
                questions = with_subjects(alone, self.state)
            else:
                questions = self.lists.questions(reviewer.voter, selection).filter(question=question)
            if questions.is_empty():
                return None
            if not is_ahead:
                assignments.assign(self.store, reviewer, [(questions["subject"].item(), math.inf)])
            return self._card(reviewer, *questions.row(0))

    def check_in(self, reviewer: Reviewer, subject: str | None, items: Sequence[int], seen: int) -> Json:
        """Keeps the open card assigned, and tells of what has been decided on its items since it was drawn."""
        with self._up_to_date():
            if subject:
                assignments.keep(self.store, reviewer, subject)
            consensuses = map(self.state.consensus, self.state.items["key"].gather(self._checked(items)))
            news = [one for each in consensuses for one in _open_to(reviewer, each) if one.number > seen]
            names = wording.listed({one.reviewer: None for one in news}) if news else None
            notice = names and f"Meanwhile {names} decided: {wording.in_a_sentence(news)}."
            return {"version": self.state.version, "notice": notice} | self._team(reviewer)

    def leave(self, reviewer: Reviewer) -> None:
        with self._lock:
            assignments.assign(self.store, reviewer, [])

    def as_candidates(self, reviewer: Reviewer, found: Found, item: int | None) -> Json:
        with self._up_to_date():
            key = None if item is None else self.state.items["key"][self._checked([item])[0]]
            rejected = rejected_ids(self.state.consensus(key), reviewer.voter)
        works = [work | {"is_rejected": work["work_id"] in rejected} for work in found.works.to_dicts()]
        facts = {name: getattr(found, name) for name in ("total", "is_identified", "is_similar")}
        return {"works": works, "words": words_of(works)} | facts

    def decide(self, reviewer: Reviewer, choices: Sequence[Choice], note: str, seen: int, in_sample: bool) -> Json:
        """All are saved or none. `seen` is the card's: a decision made since it was drawn is not overruled."""
        with self._up_to_date():
            details = {"note": note.strip() or None, "seen": min(seen, self.state.last_number)}
            source = SAMPLE_SOURCE if in_sample else PAGE_SOURCE
            drafts = []
            for choice in choices:
                for item in self.state.items[self._checked(choice.items)].iter_rows(named=True):
                    recording = Recording(*(item[name] for name in RECORDING_COLUMNS))
                    decision = self._decision(reviewer, choice.kind, recording, source=source, **details)
                    work_ids = self._offered(item["key"]) if choice.kind == MISSING else choice.work_ids
                    drafts.append(Draft(decision, work_ids))
            return self._save(reviewer, completed(drafts, self.state.finder))

    def alias(self, reviewer: Reviewer, name: str, alias: str) -> Json:
        decision = self._decision(reviewer, ALIAS, Recording(artist=name.strip()), alias=alias.strip())
        with self._up_to_date():
            return self._save(reviewer, completed([Draft(decision)], self.state.finder))

    def merge(self, reviewer: Reviewer, work_ids: Sequence[str]) -> Json:
        """The first work is kept."""
        with self._up_to_date():
            draft = Draft(self._decision(reviewer, MERGE, Recording()), work_ids)
            return self._save(reviewer, completed([draft], self.state.finder))

    def agree(self, reviewer: Reviewer, number: int) -> Json:
        """Votes for a colleague's alias or merge."""
        with self._up_to_date():
            theirs = [one for one in decisions_in(self.store.numbered([number])) if one.kind in (ALIAS, MERGE)]
            if not theirs:
                raise InputError(f"Decision {number} is no alias or merge.")
            ours = self._decision(reviewer, theirs[0].kind, theirs[0].recording)
            return self._save(reviewer, [replace(ours, works=theirs[0].works, alias=theirs[0].alias)])

    def undo(self, reviewer: Reviewer, numbers: Sequence[int]) -> Json:
        with self._up_to_date():
            undone = undo_own(self.store, numbers, reviewer)
        return {"message": f"Undone: {wording.in_a_sentence(undone)}." if undone else "That was undone already."}

    def rescore(self, current_linker: Callable[[], Linker]) -> bool:
        """Rescores a batch of what decisions bear on, while requests are answered. False once nothing is due."""
        with self._up_to_date():
            batch = self._rescorer.next_batch()
        linker = current_linker()
        matches = None if batch.is_empty() else rescored(batch, linker)
        with self._lock:
            if linker.catalogue is not self.state.finder.catalogue:
                self.state.follow(WorkFinder(linker.catalogue, linker.normalizer))
                self._cards = Cards(self.state, linker)
            if matches is not None:
                self.state.rescore(matches)
        return matches is not None

    @contextmanager
    def _up_to_date(self) -> Iterator[None]:
        with self._lock:
            self.state.catch_up()
            yield

    def _card(self, reviewer: Reviewer, question: str, items: list[int], subject: str) -> Json:
        return {"question": question, "subject": subject} | self._cards.card(reviewer.voter, items)

    def _team(self, reviewer: Reviewer) -> Json:
        latest = self.state.latest_settled(other_than=reviewer.voter)
        return {
            "colleagues": assignments.colleagues(self.store, reviewer),
            "latest": f"{latest[0].reviewer}: {wording.in_a_sentence(latest)}." if latest else None,
        }

    def _places(self, item: int, selection: Selection) -> float:
        """How many reviewers a question still needs."""
        if selection.view in ("done", "waiting"):
            return math.inf
        consensus = self.state.consensus(self.state.items["key"][item])
        return max(1, max(self.terms.votes, consensus.votes) - len({one.voter for one in consensus.unsettled}))

    def _checked(self, items: Sequence[int]) -> pl.Series:
        if unknown := [item for item in items if not 0 <= item < len(self.state.items)]:
            raise InputError(f"There is no item {unknown[0]}.")
        return pl.Series(list(dict.fromkeys(items)), dtype=pl.UInt32)

    def _offered(self, key: str | None) -> list[str]:
        """All that was offered for a recording under any of its spellings, by the run or since."""
        rows = self.state.rows_with(key)
        both = (items[rows] for items in (self.state.queue.items, self.state.items))
        return list({work_id: None for items in both for item in items.to_dicts() for work_id in offered_ids(item)})

    def _decision(self, reviewer: Reviewer, kind: str, recording: Recording, **details: Any) -> Decision:
        if not reviewer.name:
            raise InputError("Enter your name first: each decision says who made it.")
        details.setdefault("source", PAGE_SOURCE)
        return Decision(kind, recording, reviewer.name, votes=self.terms.votes, **details)

    def _save(self, reviewer: Reviewer, decisions: Sequence[Decision]) -> Json:
        if not decisions:
            raise InputError("Nothing is ticked, so nothing was decided.")
        numbers = self.store.add(decisions)
        self.state.catch_up()
        keys = keyed(self.store.numbered(numbers), self.state.finder.normalizer)["key"]
        open_ones = [each for each in map(self.state.consensus, keys.unique(maintain_order=True)) if each.unsettled]
        sequel = wording.after_a_vote(open_ones, reviewer.voter)
        return {
            "numbers": list(numbers),
            "is_disputed": any(each.is_disputed for each in open_ones),
            "message": f"Saved: {wording.in_a_sentence(decisions)}.{sequel}",
        }


def undo_own(store: DecisionStore, numbers: Sequence[int], reviewer: Reviewer) -> list[Decision]:
    """Nothing overrules an alias or a merge, so anyone may undo one that took no vote. Returns what it undid."""
    decisions = [one for one in decisions_in(store.numbered(numbers)) if not one.undone_at]
    for one in decisions:
        if one.voter != reviewer.voter and not (one.kind in (ALIAS, MERGE) and one.votes == 1):
            raise InputError("Only your own decisions can be undone here. A new decision overrules another's.")
    store.undo(numbers, reviewer.name)
    return decisions


def _open_to(reviewer: Reviewer, consensus: Consensus) -> Sequence[Decision]:
    """The colleagues' decisions, but for votes, which are blind."""
    return [
        one
        for one in (consensus.standing if consensus.votes == 1 else consensus.settled)
        if one.voter != reviewer.voter
    ]
