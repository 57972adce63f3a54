"""A card is all that a reviewer sees of one question: its recordings, the works to choose from, and its history."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import polars as pl

from musiclink.core.frames import RECORDING
from musiclink.core.schemas import RECORDING_COLUMNS, REVIEW, TEXT_COLUMNS
from musiclink.linking.duplicates import find_duplicates
from musiclink.linking.explanation import explain
from musiclink.linking.pipeline import Linker
from musiclink.review import wording
from musiclink.review.audit import SAMPLE_SOURCE
from musiclink.review.drafts import UNDECIDABLE
from musiclink.review.questions import LEAST_SCORE
from musiclink.review.queue import work_ids
from musiclink.review.queue_state import Item, QueueState, offered_ids
from musiclink.review.words import comparable, plain
from musiclink.store.consensus import Consensus
from musiclink.store.decisions import ACCEPT, MERGE, PAGE_SOURCE, REJECT, Decision
from musiclink.store.stored_decisions import stale_reason

SHOWN_RECORDINGS, SHOWN_CANDIDATES, SHOWN_SPELLINGS = 100, 6, 8
# A recording that scores under this share of its group's best is not ticked until a person ticks it.
TICKED_SHARE = 0.2

_WORK_TEXTS = ("title", "alt_titles", "writers", "performers")
Json = dict[str, Any]


class Cards:
    def __init__(self, state: QueueState, linker: Linker) -> None:
        # Without the decisions, a recording's evidence stays the same all through a sitting, and can be kept.
        self.state, self.linker = state, replace(linker, decisions=None)
        # The page asks for the next card ahead of time, and for the same one again after a rejection.
        self._compared, self._twins = lru_cache(256)(self._compare), lru_cache(256)(self._find_twins)

    def card(self, voter: str, items: Sequence[int]) -> Json:
        """The first item's candidates stand for all."""
        rows = self.state.items[items[:SHOWN_RECORDINGS]]
        first = rows.row(0, named=True)
        consensus = self.state.consensus(first["key"]) if len(rows) == 1 else Consensus()
        # Votes are cast blind, so that the first does not lead the others.
        is_blind = (
            consensus.votes > 1 and not consensus.final and all(one.voter != voter for one in consensus.unsettled)
        )
        known = [one for one in consensus.standing if not is_blind or one in consensus.settled]
        candidates = self._candidates(first, known, rejected_ids(consensus, voter))
        recordings = self._recordings(voter, _odd_ones_first(rows, candidates))
        texts = [one[name] for one in recordings for name in TEXT_COLUMNS]
        return {
            "recordings": recordings,
            "left_over": len(items) - len(rows),
            "candidates": candidates,
            "chosen": self._chosen(voter, first, consensus, [one["work_id"] for one in candidates]),
            "twins": self._unmerged_twins(candidates),
            "words": comparable(texts) | words_of(candidates),
            "notice": self._notice(first, consensus, is_blind),
            "can_be_decided": first["key"] is not None,
            "seen": self.state.last_number,
        } | (self._past(voter, first, consensus, is_blind) if len(rows) == 1 else {"history": [], "spellings": []})

    def _recordings(self, voter: str, rows: pl.DataFrame) -> list[Json]:
        amounts, scores = self.state.queue.amounts(rows), rows["match_score"].fill_null(0)
        shown = (*RECORDING_COLUMNS, "item", "sources", "match_status", "match_score", "match_method", "match_reason")
        as_linked = self.state.queue.items["match_reason"].gather(rows["item"])
        return [
            {name: row[name] for name in shown}
            | wording.values(amounts.get(row["item"], []), row["plays"], row["lines"])
            | {
                "state": self.state.state_for(voter, row["item"]),
                "is_rescored": row["match_reason"] != reason,
                "is_ticked": score >= TICKED_SHARE * max(scores),
            }
            for row, score, reason in zip(rows.iter_rows(named=True), scores, as_linked, strict=True)
        ]

    def _candidates(self, item: Item, known: Sequence[Decision], rejected: set[str]) -> list[Json]:
        """What people have chosen and the run offered, then others that the model finds alike."""
        evidence = self._compared(*(item[name] for name in RECORDING))
        accepted = [one for one in known if one.kind == ACCEPT]
        chosen = [work_id for one in accepted for work_id in one.work_ids]
        offered = list(dict.fromkeys([*chosen, *(one for one in offered_ids(item) if one not in rejected)]))
        wanted = dict.fromkeys(
            [*offered, *(one for one, (_, alike) in evidence.items() if alike and one not in rejected)]
        )
        rows = list(self.state.finder.rows_of(wanted).values())[: max(SHOWN_CANDIDATES, len(offered))]
        return [
            work
            | {
                "evidence": evidence.get(work["work_id"], (None,))[0],
                "is_linked": work["work_id"] in work_ids(item["match_work_id"]),
                "chosen_by": list({one.reviewer: None for one in accepted if work["work_id"] in one.work_ids}),
            }
            for work in self.linker.catalogue.rows(pl.Series(rows, dtype=pl.UInt32)).to_dicts()
        ]

    def _compare(self, *cells: str | None) -> dict[str, tuple[str, bool]]:
        """By work id: the evidence in words, and whether the titles are alike."""
        candidates = explain(dict(zip(RECORDING, cells, strict=True)), self.linker).candidates
        return {row[0]: row[1:] for row in candidates.select("work_id", "evidence", "is_alike").iter_rows()}

    def _chosen(self, voter: str, item: Item, consensus: Consensus, shown: list[str]) -> list[str]:
        """What `A` would accept. Nothing in a dispute, or where no work is like it: one key must not settle those."""
        if consensus.is_disputed and (consensus.votes == 1 or any(one.voter == voter for one in consensus.unsettled)):
            return []
        is_accepted = consensus.final and consensus.final.kind == ACCEPT
        works = consensus.final.work_ids if consensus.final and is_accepted else work_ids(item["match_work_id"])
        if works and set(works) <= set(shown):
            return works
        return shown[:1] if item["match_status"] == REVIEW or (item["match_score"] or 0) >= LEAST_SCORE else []

    def _unmerged_twins(self, candidates: Sequence[Json]) -> list[str]:
        """The first candidate and its other registrations among the candidates, unless a merge of them stands."""
        titles = plain(pl.Series([one["title"] for one in candidates], dtype=pl.String))
        iswcs = [one["iswc"] for one in candidates]
        if len(candidates) < 2 or not (titles[0] in titles[1:] or (iswcs[0] and iswcs[0] in iswcs[1:])):
            return []
        twins = [one["work_id"] for one in candidates if one["work_id"] in self._twins(candidates[0]["work_id"])]
        finals = (self.state.consensus(key).final for key in self.state.general_keys)
        merged = {work_id for one in finals if one and one.kind == MERGE for work_id in one.work_ids[1:]}
        twins = [work_id for work_id in twins if work_id not in merged]
        return twins if len(twins) > 1 else []

    def _find_twins(self, work_id: str) -> set[str]:
        return set(find_duplicates(self.linker, pl.Series([work_id]))["work_id"])

    def _notice(self, item: Item, consensus: Consensus, is_blind: bool) -> str | None:
        if item["key"] is None:
            return UNDECIDABLE
        if consensus.final:
            works = (work for one in consensus.settled for work in one.works)
            return stale_reason(consensus, self.state.finder.locate(works))
        if not consensus.unsettled:
            return None
        if is_blind:
            return f"{consensus.votes} reviewers must agree. The others' votes are hidden until you have voted."
        return wording.tally(consensus)

    def _past(self, voter: str, item: Item, consensus: Consensus, is_blind: bool) -> Json:
        items = self.state.items
        covered = items[self.state.rows_with(item["key"]) or [item["item"]]]
        spellings = self.state.queue.spellings.join(covered.select("item", "match_status", "match_work_id"), on="item")
        history = [
            in_history(self.state, voter, one, consensus)
            for one in self.state.history(item["key"])
            if not is_blind or one.voter == voter or one in consensus.settled
        ]
        shown = spellings.sort("lines", "item", descending=[True, False], maintain_order=True).head(SHOWN_SPELLINGS)
        return {"history": history, "spellings": shown.to_dicts(), "spelling_count": len(spellings)}


def _odd_ones_first(rows: pl.DataFrame, candidates: Sequence[Json]) -> pl.DataFrame:
    """A long group scrolls, and the recordings with another title than the work's must not lie out of sight."""
    titles = plain(pl.Series([one["title"] for one in candidates[:1]], dtype=pl.String))
    return rows.sort(pl.lit(plain(rows["title"]).is_in(titles.implode())), maintain_order=True)


def in_history(state: QueueState, voter: str, decision: Decision, consensus: Consensus) -> Json:
    """With its `number` if the voter can undo it, and the numbers of all that the same action on the page saved."""
    is_own = decision.voter == voter and not decision.undone_at
    is_from_page = decision.source in (PAGE_SOURCE, SAMPLE_SOURCE)
    return {name: getattr(decision, name) for name in ("reviewer", "decided_at", "note")} | {
        "words": wording.described(decision),
        "state": consensus.state_of(decision),
        "number": decision.number if is_own else None,
        "saved_with": [one.number for one in state.saved_with(decision)] if is_own and is_from_page else [],
    }


def rejected_ids(consensus: Consensus, voter: str) -> set[str]:
    own = [one for one in consensus.unsettled if one.kind == REJECT and one.voter == voter]
    return {work.work_id for work in (*consensus.works(REJECT), *(work for one in own for work in one.works))}


def words_of(works: Sequence[Json]) -> dict[str, list[tuple[str, str | None]]]:
    return comparable(work[name] for work in works for name in _WORK_TEXTS)
