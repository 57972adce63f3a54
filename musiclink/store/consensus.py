"""What the decisions on one recording come to, when reviewers vote, disagree and change their minds."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import polars as pl

from musiclink.normalize import Normalizer
from musiclink.store.database import decisions_in
from musiclink.store.decisions import ACCEPT, ALIAS, MERGE, MISSING, REJECT, Decision, Work
from musiclink.store.keys import name_words, recording_keys

SETTLED, UNSETTLED, OVERRULED, UNDONE = "settled", "unsettled", "overruled", "undone"


@dataclass(frozen=True, slots=True)
class Consensus:
    """The decisions that nothing has overruled, oldest first."""

    settled: Sequence[Decision] = ()  # enough reviewers agree, and none objects
    unsettled: Sequence[Decision] = ()
    votes: int = 1

    @property
    def final(self) -> Decision | None:
        """Which work it is, or that it is none. A rejection alone does not say."""
        return next((one for one in reversed(self.settled) if one.kind != REJECT), None)

    @property
    def standing(self) -> list[Decision]:
        return sorted((*self.settled, *self.unsettled), key=lambda one: one.number)

    @property
    def is_disputed(self) -> bool:
        return any(_conflict(one, other) for one in self.unsettled for other in self.unsettled)

    def state_of(self, decision: Decision) -> str:
        if decision.undone_at:
            return UNDONE
        return SETTLED if decision in self.settled else UNSETTLED if decision in self.unsettled else OVERRULED

    def works(self, kind: str) -> list[Work]:
        """Those that the settled decisions of this kind name."""
        return list(dict.fromkeys(work for one in self.settled if one.kind == kind for work in one.works))


def consensus_of(decisions: Sequence[Decision]) -> Consensus:
    """A decision overrules only what its reviewer had seen: their own at once, and others' when it has its votes.

    So of two reviewers who answer differently at the same moment, neither wins. The highest number of votes that any
    of the decisions asks for holds for all, or one reviewer could get round a vote.
    """
    votes = max((one.votes for one in decisions), default=1)
    standing: list[Decision] = []
    for new in decisions:
        standing.append(new)
        is_carried = _backers(new, standing) >= votes
        standing = [
            old
            for old in standing
            if not (_conflict(old, new) and old.number <= new.seen and (is_carried or old.voter == new.voter))
        ]
    settled: list[Decision] = []
    unsettled: list[Decision] = []
    for one in standing:
        holds = _backers(one, standing) >= votes and not any(_conflict(one, other) for other in standing)
        (settled if holds else unsettled).append(one)
    return Consensus(settled, unsettled, votes)


def keyed(history: pl.DataFrame, normalizer: Normalizer) -> pl.DataFrame:
    """The store's rows with the `key` of what each is about."""
    keys = recording_keys(history, normalizer)
    for kind, keys_of in ((ALIAS, _alias_keys), (MERGE, _merge_keys)):
        if len(rows := (history["kind"] == kind).arg_true()):
            keys = keys.scatter(rows, keys_of(history[rows]))
    return history.with_columns(key=keys)


def with_news(history: pl.DataFrame, news: pl.DataFrame) -> pl.DataFrame:
    """An undone decision takes the place of its earlier row."""
    return pl.concat([history.join(news, on="number", how="anti"), news]).sort("number")


def consensus_by_key(history: pl.DataFrame) -> dict[str, Consensus]:
    """For each `key` that has a decision which is not undone."""
    history = history.filter(pl.col("undone_at").is_null(), pl.col("key").is_not_null())
    by_key = defaultdict(list)
    for key, decision in zip(history["key"], decisions_in(history), strict=True):
        by_key[key].append(decision)
    return {key: consensus_of(decisions) for key, decisions in by_key.items()}


def settled_aliases(history: pl.DataFrame) -> pl.DataFrame:
    """`name` and `alias`."""
    history = history.filter(kind=ALIAS)
    finals = (
        consensus.final for consensus in consensus_by_key(history.with_columns(key=_alias_keys(history))).values()
    )
    pairs = [(one.recording.artist, one.alias) for one in finals if one]
    return pl.DataFrame(pairs, dict.fromkeys(("name", "alias"), pl.String), orient="row")


def _alias_keys(history: pl.DataFrame) -> pl.Series:
    ends = history.select(name=name_words(history["artist"]), alias=name_words(history["alias"]))
    return ends.select(pl.min_horizontal(pl.all()) + "=" + pl.max_horizontal(pl.all())).to_series()


def _merge_keys(history: pl.DataFrame) -> pl.Series:
    return pl.Series([f"merge of {sorted(one.work_ids)}" for one in decisions_in(history)], dtype=pl.String)


def _backers(decision: Decision, standing: Iterable[Decision]) -> int:
    return len({other.voter for other in standing if _agree(decision, other)})


def _agree(one: Decision, other: Decision) -> bool:
    return one.kind == other.kind and (one.kind == MISSING or set(one.works) == set(other.works))


def _conflict(one: Decision, other: Decision) -> bool:
    kinds = {one.kind, other.kind}
    if REJECT in kinds:
        return ACCEPT in kinds and not set(one.work_ids).isdisjoint(other.work_ids)
    return not _agree(one, other)
