"""What a reviewer can ask and do: a method for each of `server.REQUESTS`, answering in values that JSON holds."""

from dataclasses import asdict, dataclass
from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl

from musiclink.core.errors import InputError
from musiclink.core.schemas import LINKED, RECORDING_COLUMNS, REVIEW, TEXT_COLUMNS, UNMATCHED
from musiclink.formats import UsageLog
from musiclink.linking.pipeline import Linker
from musiclink.normalize.text import fold
from musiclink.review.audit import Precision, draw_sample, measure
from musiclink.review.comparison import Comparer
from musiclink.review.drafts import UNDECIDABLE, Draft, completed
from musiclink.review.queue import Queue
from musiclink.review.queue_state import DISPUTED, DONE, STATES, Item, QueueState
from musiclink.store.consensus import Consensus
from musiclink.store.database import DecisionStore, decisions_in
from musiclink.store.decisions import ACCEPT, ALIAS, MISSING, REJECT, Decision, Recording, Work, voter_of
from musiclink.store.stored_decisions import open_question, stale_reason
from musiclink.store.works import WorkFinder

PAGE_SIZE, SHOWN_SPELLINGS = 50, 8
SOURCE = "review page"
Answer = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Terms:
    """docs/review.md explains each, under the option of the same name."""

    reviewer: str = ""
    votes: int = 1
    sample: int = 200
    seed: int = 0


class ReviewService:
    """Not for several threads at once."""

    def __init__(self, links: UsageLog, linker: Linker, store: DecisionStore, terms: Terms) -> None:
        self.terms, self.store = terms, store
        self.queue = Queue.of(links, linker.normalizer)
        self.finder = WorkFinder(linker.catalogue, linker.normalizer)
        self.queue_state = QueueState(self.queue, store, self.finder)
        self.comparer = Comparer(linker, self.finder)
        items = self.queue.items
        self.sample = draw_sample(items, terms.sample, terms.seed)
        self._status = {status: (items["match_status"] == status).to_numpy() for status in (LINKED, REVIEW, UNMATCHED)}
        self._texts = fold(items.select(pl.concat_str(*TEXT_COLUMNS, "isrc", separator=" ", ignore_nulls=True))[:, 0])
        self._sources = items.select("item", source="sources").explode("source").drop_nulls()
        self._at_stake = self.queue.money.join(items.filter(match_status=REVIEW), on="item", how="semi")

    def setup(self) -> Answer:
        return {
            "reviewer": self.terms.reviewer,
            "votes": self.terms.votes,
            "sources": self._sources["source"].unique().sort().to_list(),
            "currencies": [code for code in self.queue.money["currency"].unique().sort() if code],
        }

    def items(self, reviewer: str, view: str, text: str, source: str, currency: str, start: int) -> Answer:
        """A page of a view. The next page has the `start` that this one names, whatever is decided meanwhile."""
        self.queue_state.catch_up()
        views = self._views(reviewer)
        if view not in views:
            raise InputError(f'There is no view "{view}".')
        wanted = views[view]
        for word in fold(pl.Series([text])).item().split():
            wanted = wanted & self._texts.str.contains(word, literal=True).to_numpy()
        for table, column, value in ((self._sources, "source", source), (self.queue.money, "currency", currency)):
            if value:
                wanted = wanted & self._flags(table.filter(pl.col(column) == value)["item"].to_numpy())
        order = self.sample if view == "sample" else np.arange(len(wanted))
        places = np.flatnonzero(wanted[order])
        later = places[places >= start]
        return {
            "items": self._summaries(reviewer, self.queue.items[order[later[:PAGE_SIZE]]]),
            "total": len(places),
            "next": int(later[PAGE_SIZE]) if len(later) > PAGE_SIZE else None,
            "progress": self._progress(reviewer),
        }

    def card(self, reviewer: str, item: int) -> Answer:
        self.queue_state.catch_up()
        row = self._item(item)
        consensus = self.queue_state.consensus(row["key"])
        # Votes are cast blind, so that the first does not lead the others.
        is_blind = (
            consensus.votes > 1
            and not consensus.final
            and item not in self.queue_state.awaiting_others[voter_of(reviewer)]
        )
        history = [
            one
            for one in self.queue_state.history(row["key"])
            if not is_blind or one.voter == voter_of(reviewer) or one in consensus.settled
        ]
        hidden = self.finder.locate(self._rejected(reviewer, consensus)).values()
        covered = self.queue.items.filter(pl.col("key") == row["key"]) if row["key"] else self.queue.items[item]
        spellings = self.queue.spellings.join(covered.select("item", "match_status", "works"), on="item")
        return self._summaries(reviewer, self.queue.items[item])[0] | {
            "recording": {name: row[name] for name in RECORDING_COLUMNS},
            **{name: row[name] for name in ("works", "sources", "match_score", "match_method", "match_reason")},
            "notice": self._notice(row, consensus),
            "can_be_decided": row["key"] is not None,
            "spellings": spellings.sort("lines", "item", descending=[True, False]).head(SHOWN_SPELLINGS).to_dicts(),
            "spelling_count": len(spellings),
            "candidates": self.comparer.candidates(
                _cells(row), self._offered(row, consensus), [place.row for place in hidden if not place.trouble]
            ),
            "accepted": _accepted(consensus),
            "history": [_in_history(one, consensus, reviewer) for one in history],
            "seen": self.queue_state.last_number,
        }

    def search(self, reviewer: str, item: int, title: str, name: str) -> Answer:
        row = self._item(item)
        rejected = {work.work_id for work in self._rejected(reviewer, self.queue_state.consensus(row["key"]))}
        found = self.comparer.search(_cells(row), title.strip(), name.strip())
        return {"candidates": [one | {"rejected": one["work"]["work_id"] in rejected} for one in found]}

    def decide(self, reviewer: str, item: int, kind: str, work_ids: list[str], note: str, seen: int) -> Answer:
        """`seen` is the card's: a decision made since the card was drawn is not overruled."""
        row = self._item(item)
        works = self._passed_over(row) if kind == MISSING else ()
        seen = min(seen, self.queue_state.last_number)
        details = self._details(
            reviewer, Recording(**_cells(row)), kind, works=works, note=note.strip() or None, seen=seen
        )
        numbers = self.store.add(completed([Draft(details, work_ids)], self.finder))
        return self._outcome(reviewer, item) | {"numbers": list(numbers)}

    def alias(self, reviewer: str, name: str, alias: str) -> Answer:
        details = self._details(reviewer, Recording(artist=name.strip()), ALIAS, alias=alias.strip())
        return {"numbers": list(self.store.add(completed([Draft(details)], self.finder)))}

    def undo(self, reviewer: str, item: int, numbers: list[int]) -> Answer:
        self._item(item)
        if any(one.voter != voter_of(reviewer) for one in decisions_in(self.store.numbered(numbers))):
            raise InputError("Only your own decisions can be undone here. A new decision overrules another's.")
        self.store.undo(numbers, reviewer)
        return self._outcome(reviewer, item)

    def warm_up(self) -> None:
        """Loads the compiled code and the catalogue's ids, so that the first request does not wait for them."""
        if len(self.queue.items):
            self.card("", 0)
            self.search("", 0, "Symphony 1", "")

    def precision(self) -> Precision:
        return measure(self.queue_state.verdicts[self.sample])

    def _details(self, reviewer: str, recording: Recording, kind: str, **details: Any) -> Decision:
        if not reviewer.strip():
            raise InputError("Enter your name first: each decision says who made it.")
        return Decision(kind, recording, reviewer.strip(), votes=self.terms.votes, source=SOURCE, **details)

    def _item(self, item: int) -> Item:
        if not 0 <= item < len(self.queue.items):
            raise InputError(f"There is no item {item}.")
        return self.queue.items.row(item, named=True)

    def _offered(self, item: Item, consensus: Consensus) -> list[int]:
        return list(self.finder.rows_of([*_accepted(consensus), *item["works"], *item["candidates"]]).values())

    def _passed_over(self, item: Item) -> tuple[Work, ...]:
        """All that the catalogue has for this recording, and that the run offered under any of its spellings."""
        compared = self.comparer.pairs(item, self._offered(item, self.queue_state.consensus(item["key"])))
        same = self.queue.items.filter(pl.col("key").eq_missing(item["key"]))
        work_ids = same.select(pl.concat_list("works", "candidates").explode().drop_nulls()).to_series()
        current = self.finder.current(work_ids)
        offered = (current.get(work_id) or Work(work_id, None, None) for work_id in work_ids)
        return tuple(dict.fromkeys([*offered, *self.finder.works_at(compared["work"])]))

    def _outcome(self, reviewer: str, item: int) -> Answer:
        self.queue_state.catch_up()
        return {"state": self._state(reviewer, item), "progress": self._progress(reviewer)}

    def _views(self, reviewer: str) -> dict[str, np.ndarray]:
        done = self.queue_state.states == DONE
        waiting = self._flags(list(self.queue_state.awaiting_others[voter_of(reviewer)]))
        to_do = ~done & ~waiting
        return {
            REVIEW: self._status[REVIEW] & to_do,
            UNMATCHED: self._status[UNMATCHED] & to_do,
            "sample": self._flags(self.sample) & to_do,
            LINKED: self._status[LINKED] & to_do,
            "disputed": self.queue_state.states == DISPUTED,
            "waiting": waiting,
            "done": done,
        }

    def _flags(self, items: Any) -> np.ndarray:
        flags = np.zeros(len(self.queue.items), bool)
        flags[items] = True
        return flags

    def _progress(self, reviewer: str) -> Answer:
        done = self.queue_state.states == DONE
        money = (
            self._at_stake.with_columns(done=done[self._at_stake["item"].to_numpy()])
            .group_by("currency")
            .agg(cleared=(pl.col("stake") * pl.col("done").cast(pl.Int8)).sum(), total=pl.sum("stake"))
            .sort("total", "currency", descending=[True, False])
        )
        return {
            "counts": {view: int(flags.sum()) for view, flags in self._views(reviewer).items()},
            "cleared": int((done & self._status[REVIEW]).sum()),
            "of": int(self._status[REVIEW].sum()),
            "money": [
                {"currency": code, "cleared": _figure(part), "of": _figure(whole), "percent": int(100 * part / whole)}
                for code, part, whole in money.iter_rows()
            ],
            "precision": asdict(self.precision()),
        }

    def _summaries(self, reviewer: str, items: pl.DataFrame) -> list[Answer]:
        amounts = self.queue.amounts(items["item"])
        return [
            row
            | {
                "money": [f"{_figure(amount)} {code}".strip() for code, amount in amounts.get(row["item"], [])],
                "plays": f"{row['plays']:,.0f}" if row["plays"] else None,
                "state": self._state(reviewer, row["item"]),
            }
            for row in items.select("item", *TEXT_COLUMNS, "isrc", "match_status", "lines", "plays").to_dicts()
        ]

    def _state(self, reviewer: str, item: int) -> str:
        return (
            "waiting"
            if item in self.queue_state.awaiting_others[voter_of(reviewer)]
            else STATES[self.queue_state.states[item]]
        )

    def _rejected(self, reviewer: str, consensus: Consensus) -> list[Work]:
        own = [one for one in consensus.unsettled if one.kind == REJECT and one.voter == voter_of(reviewer)]
        return [*consensus.works(REJECT), *(work for one in own for work in one.works)]

    def _notice(self, item: Item, consensus: Consensus) -> str | None:
        if item["key"] is None:
            return UNDECIDABLE
        if consensus.final:
            return stale_reason(consensus, self.finder.locate(work for one in consensus.settled for work in one.works))
        return open_question(consensus) if consensus.unsettled else None


def _cells(item: Item) -> dict[str, str | None]:
    return {name: item[name] for name in RECORDING_COLUMNS}


def _accepted(consensus: Consensus) -> list[str]:
    return consensus.final.work_ids if consensus.final and consensus.final.kind == ACCEPT else []


def _in_history(decision: Decision, consensus: Consensus, reviewer: str) -> Answer:
    return {name: getattr(decision, name) for name in ("number", "kind", "reviewer", "decided_at", "note")} | {
        "works": [] if decision.kind == MISSING else decision.work_ids,
        "state": consensus.state_of(decision),
        "is_own": decision.voter == voter_of(reviewer),
    }


def _figure(amount: Decimal) -> str:
    """To the cent; an amount below that keeps two digits, so that it does not read as nothing."""
    places = 2 if not amount or abs(amount) >= Decimal("0.01") else 1 - amount.adjusted()
    return f"{amount:,.{places}f}"
