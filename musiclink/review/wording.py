"""Decisions, votes and amounts in the words that the review page shows."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal

from musiclink.store.consensus import Consensus
from musiclink.store.decisions import ACCEPT, ALIAS, MERGE, MISSING, REJECT, Decision, Work

MOST_CLAUSES = 3


def described(decision: Decision) -> str:
    """What was decided. After a recording's title it makes a sentence; an alias or a merge is one by itself."""
    kind = decision.kind
    if kind == ALIAS:
        return f"{quoted(decision.recording.artist)} is also {quoted(decision.alias)}"
    if kind == MERGE:
        kept, *others = decision.works
        return f"{listed(work.work_id for work in others)} merged into {_named(kept)}"
    if kind in (ACCEPT, REJECT):
        return ("is " if kind == ACCEPT else "is not ") + " + ".join(map(_named, decision.works))
    return "is not in the catalogue" if kind == MISSING else "is not ours"


def in_a_sentence(decisions: Iterable[Decision]) -> str:
    """Of decisions that were saved together."""
    alike = defaultdict(list)
    for decision in decisions:
        alike[described(decision)].append(decision)
    clauses = []
    for words, (first, *others) in alike.items():
        if first.kind in (ALIAS, MERGE):
            clauses.append(words)
        elif others:
            clauses.append(f"{len(others) + 1:,} recordings are {words.removeprefix('is ')}")
        else:
            clauses.append(f"{quoted(first.recording.title)} {words}")
    more = f"; and {len(clauses) - MOST_CLAUSES:,} more" if len(clauses) > MOST_CLAUSES else ""
    return "; ".join(clauses[:MOST_CLAUSES]) + more


def tally(consensus: Consensus) -> str:
    """Who says what, of the decisions that do not hold yet."""
    voters: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for one in consensus.unsettled:
        voters[described(one)][one.voter] = one.reviewer
    if not consensus.is_disputed:
        names = list(voters.values())[-1].values()
        return f"{len(names)} of {consensus.votes} votes are in: {listed(names)}."
    sides = (
        f"{listed(names.values())} {'say' if len(names) > 1 else 'says'} it {words}" for words, names in voters.items()
    )
    needed = f" {consensus.votes} must agree." if consensus.votes > 1 else ""
    return f"Reviewers disagree: {'; '.join(sides)}.{needed}"


def after_a_vote(still_open: Sequence[Consensus], voter: str) -> str:
    """What follows "Saved", for the questions that the decisions have not settled."""
    if not still_open:
        return ""
    consensus = next((one for one in still_open if one.is_disputed), still_open[0])
    own = [described(one) for one in consensus.unsettled if one.voter == voter]
    repeat = " You had voted for this already, and a vote counts once." if len(own) > len(set(own)) else ""
    count = f" {len(still_open):,} of them are not settled. On one:" if len(still_open) > 1 else ""
    return f"{repeat}{count} {tally(consensus)}"


def listed(names: Iterable[str]) -> str:
    *first, last = names
    return f"{', '.join(first)} and {last}" if first else last


def quoted(text: str | None) -> str:
    # Isolated, so that a right-to-left title does not carry the sentence's other words along.
    return f"“\u2068{text or '(no title)'}\u2069”"


def figure(amount: Decimal) -> str:
    """To the cent; an amount below that keeps two digits, so that it does not read as nothing."""
    places = 2 if not amount or abs(amount) >= Decimal("0.01") else 1 - amount.adjusted()
    return f"{amount:,.{places}f}"


def values(amounts: Iterable[tuple[str, Decimal]], plays: Decimal, lines: int) -> dict[str, object]:
    money = [f"{figure(amount)} {code}".strip() for code, amount in amounts]
    return {"money": money, "plays": f"{plays:,.0f}" if plays else None, "lines": lines}


def _named(work: Work) -> str:
    return f"{work.work_id} {quoted(work.title)}" if work.title else work.work_id
