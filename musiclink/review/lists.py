"""What the page shows beside a card: a list of questions, the aliases and merges, and the progress so far."""

from dataclasses import asdict
from functools import lru_cache

import numpy as np
import polars as pl

from musiclink.review import wording
from musiclink.review.audit import Precision, measure
from musiclink.review.cards import Json, in_history
from musiclink.review.questions import Questions, Selection, View, best_work
from musiclink.review.queue_state import DONE, MOST_IN_AN_ACTION, QueueState
from musiclink.store.decisions import Work

SHOWN_GENERAL = 200


class Lists:
    def __init__(self, state: QueueState, sample: np.ndarray) -> None:
        self.state, self.sample, self._questions = state, sample, Questions(state, sample)
        # Each takes the state's version, so that nothing outlives a change.
        self._views = lru_cache(8)(lambda _version, voter: self._questions.views(voter))
        self._listed = lru_cache(8)(self._list)

    def questions(self, voter: str, selection: Selection) -> pl.DataFrame:
        """As `Questions.listed`, with each one's `subject`."""
        return self._listed(self.state.version, voter, selection)

    def page(self, voter: str, selection: Selection, count: int) -> Json:
        questions = self.questions(voter, selection)
        return {
            "rows": self._rows(voter, questions.head(count)),
            "questions": len(questions),
            "recordings": questions["items"].list.len().sum(),
            "general": self._general(voter),
            "progress": self._progress(self._views(self.state.version, voter)),
            "version": self.state.version,
            "seen": self.state.last_number,
        }

    def precision(self) -> Precision:
        return measure(self.state.verdicts[self.sample], self.state.is_sampled[self.sample])

    def _list(self, version: int, voter: str, selection: Selection) -> pl.DataFrame:
        questions = self._questions.listed(self._views(version, voter)[selection.view], selection)
        return with_subjects(questions, self.state)

    def _rows(self, voter: str, questions: pl.DataFrame) -> list[Json]:
        state = self.state
        members = questions.select("question", item="items").explode("item").drop_nulls()
        members = members.hstack(state.items[members["item"]].select("plays", "lines"))
        amounts = state.queue.amounts(members, by="question")
        sums = members.group_by("question").agg(pl.sum("plays", "lines")).rows_by_key("question", unique=True)
        firsts = state.items[questions["items"].list.first()].with_columns(work_id=best_work)
        works = state.finder.current(firsts["work_id"].drop_nulls())
        rows = []
        for (question, items, subject), first in zip(questions.iter_rows(), firsts.iter_rows(named=True), strict=True):
            work = works.get(first["work_id"]) or Work(first["work_id"], first["match_title"], None)
            rows.append(
                {"question": question, "items": items[:MOST_IN_AN_ACTION], "size": len(items), "subject": subject}
                | {name: first[name] for name in ("title", "artist", "writers", "isrc", "match_status", "match_score")}
                | wording.values(amounts.get(question, []), *sums[question])
                | {"work": work._asdict() if work.work_id else None, "state": state.state_for(voter, items[0])}
                | {"decision": self._decision(first), "can_be_decided": first["key"] is not None}
            )
        return rows

    def _decision(self, item: Json) -> Json | None:
        if self.state.states[item["item"]] != DONE:
            return None
        consensus = self.state.consensus(item["key"])
        decision = consensus.final or consensus.settled[-1]
        return {"words": wording.described(decision), "reviewer": decision.reviewer}

    def _general(self, voter: str) -> list[Json]:
        """The latest aliases and merges, each with the votes that stand on it."""
        consensuses = [one for one in map(self.state.consensus, self.state.general_keys) if one.standing]
        consensuses.sort(key=lambda one: -one.standing[-1].number)
        return [
            {
                "words": wording.described(consensus.final or consensus.standing[-1]),
                "tally": None if consensus.final else wording.tally(consensus),
                "votes": [in_history(self.state, voter, one, consensus) for one in consensus.standing],
                "numbers": [one.number for one in consensus.standing if consensus.votes == 1 or one.voter == voter],
                "latest": consensus.standing[-1].number,
            }
            for consensus in consensuses[:SHOWN_GENERAL]
        ]

    def _progress(self, views: dict[View, np.ndarray]) -> Json:
        queued = self._questions.first_queued | views["review"]
        cleared = queued & ~views["review"] & ~views["waiting"]
        money = self.state.queue.money
        rows = money["item"].to_numpy()
        sums = (
            money.with_columns(cleared=cleared[rows])
            .filter(pl.Series(queued[rows]))
            .group_by("currency")
            .agg(part=pl.col("stake").filter("cleared").sum(), whole=pl.sum("stake"))
            .sort("whole", "currency", descending=[True, False])
        )
        figure = wording.figure
        return {
            "counts": {view: int(flags.sum()) for view, flags in views.items()},
            "cleared": int(cleared.sum()),
            "of": int(queued.sum()),
            "money": [
                {"currency": code, "cleared": figure(part), "of": figure(whole), "percent": int(100 * part / whole)}
                for code, part, whole in sums.iter_rows()
            ],
            "precision": asdict(self.precision()),
        }


def with_subjects(questions: pl.DataFrame, state: QueueState) -> pl.DataFrame:
    """A `subject` names a question to other servers too, whose items have other numbers."""
    keys = state.items["key"].gather(questions["items"].list.first())
    key_if_alone = pl.when(pl.col("question").str.starts_with("item:")).then(keys)
    return questions.with_columns(subject=pl.coalesce(key_if_alone, "question"))
