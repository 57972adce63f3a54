"""Turns scored pairs into one-to-one matches. `link` never does this: many recordings share one work.

The three algorithms are those of Papadakis et al., "Bipartite Graph Matching Algorithms for Clean-Clean Entity
Resolution" (EDBT 2022).
"""

from typing import NamedTuple

import numpy as np

from musiclink.core.compiled import kernel

PAIRS_PER_ROUND = 1_000_000
DISTANCES_PER_BLOCK = 4_000_000
FEWEST_OFFERS = 10


class Pairs(NamedTuple):
    left: np.ndarray
    right: np.ndarray
    distance: np.ndarray

    @property
    def similarity(self) -> np.ndarray:
        return similarity(self.distance)

    def take(self, which: np.ndarray) -> Pairs:
        return Pairs(*(column[which] for column in self))

    def above(self, threshold: float) -> Pairs:
        return self.take(self.similarity >= threshold)

    def swapped(self) -> Pairs:
        return Pairs(self.right, self.left, self.distance)


def similarity(distance: np.ndarray) -> np.ndarray:
    return 1 / (1 + distance)


def unique_mapping(pairs: Pairs) -> Pairs:
    """From the nearest pair on, takes each whose two records are both still free."""
    return pairs.take(_take_free(pairs.left, pairs.right, np.argsort(pairs.distance, kind="stable")))


def exact_clustering(pairs: Pairs) -> Pairs:
    """The pairs whose two records are each other's nearest."""
    order = np.argsort(pairs.distance, kind="stable")
    best = [order[np.unique(side[order], return_index=True)[1]] for side in (pairs.left, pairs.right)]
    return pairs.take(np.intersect1d(best[0], best[1]))


def kiraly_clustering(pairs: Pairs) -> Pairs:
    """Király's (2013) stable marriage, in which the left records propose.

    Without equal distances there is only one stable marriage, and it is Unique Mapping's.
    """
    if not len(pairs.left):
        return pairs
    lists = pairs.take(np.lexsort((pairs.distance, pairs.left)))
    starts = np.searchsorted(lists.left, np.arange(lists.left[-1] + 2))
    return lists.take(_marry(starts, lists.left, lists.right, lists.distance))


def deciding_pairs(left: np.ndarray, right: np.ndarray, pairs_per_round: int = PAIRS_PER_ROUND) -> Pairs:
    """Of all pairs of two tables' vectors, a subset on which Unique Mapping gives what it would give on them all.

    All pairs of two tables of 25,000 records would fill 12 GB. So each free record of the smaller table offers itself
    only to the nearest records that would have it, until none is free. A record's partner only ever gets nearer, so a
    pair that was passed over can never be wanted later.
    """
    if len(left) > len(right):
        return deciding_pairs(right, left, pairs_per_round).swapped()
    # BERT's vectors lie far from the origin and near each other, which would cost the distances most of their digits.
    centre = right.mean(axis=0)
    left, right = left - centre, right - centre
    rounds: list[Pairs] = []
    free, held = np.arange(len(left)), np.full(len(right), np.inf, np.float32)
    while len(free):
        rounds += _offers(left, right, free, held, min(len(right), max(FEWEST_OFFERS, pairs_per_round // len(free))))
        pairs = joined(*rounds)
        matched = unique_mapping(pairs)
        held[matched.right] = matched.distance
        free = np.setdiff1d(np.arange(len(left)), matched.left)
    return pairs


def joined(*parts: Pairs) -> Pairs:
    return Pairs(*map(np.concatenate, zip(*parts, strict=True)))


def _offers(left: np.ndarray, right: np.ndarray, free: np.ndarray, held: np.ndarray, count: int) -> list[Pairs]:
    offers, right_norms = [], np.square(right).sum(axis=1)
    step = max(1, DISTANCES_PER_BLOCK // len(right))
    for start in range(0, len(free), step):
        rows = free[start : start + step]
        distances = (-2 * left[rows]) @ right.T
        distances += right_norms
        distances += np.square(left[rows]).sum(axis=1, keepdims=True)
        np.sqrt(np.maximum(distances, 0, out=distances), out=distances)
        np.putmask(distances, distances >= held, np.inf)
        nearest = np.sort(np.argpartition(distances, count - 1)[:, :count])
        block = Pairs(np.repeat(rows, count), nearest.ravel(), np.take_along_axis(distances, nearest, 1).ravel())
        offers.append(block.take(np.isfinite(block.distance)))
    return offers


@kernel
def _take_free(left: np.ndarray, right: np.ndarray, order: np.ndarray) -> np.ndarray:
    taken = np.zeros(len(order), np.bool_)
    if len(order):
        left_used, right_used = np.zeros(left.max() + 1, np.bool_), np.zeros(right.max() + 1, np.bool_)
        for pair in order:
            if not left_used[left[pair]] and not right_used[right[pair]]:
                taken[pair] = left_used[left[pair]] = right_used[right[pair]] = True
    return taken


@kernel
def _marry(starts: np.ndarray, men: np.ndarray, women: np.ndarray, distance: np.ndarray) -> np.ndarray:
    """In Király's words. A man's list is the pairs from `starts[man]`, nearest first. Returns the engaged pairs."""
    engagement = np.full(women.max() + 1, -1, np.int64)
    struck_off = np.zeros(len(women), np.bool_)
    first = starts[:-1].copy()
    is_bachelor = np.zeros(len(first), np.bool_)  # on his second pass through his list, in which he wins ties
    active = list(range(len(first)))

    def maiden_tied_with(pair: int) -> int:
        for other in range(first[men[pair]], starts[men[pair] + 1]):
            if distance[other] > distance[pair]:
                break
            if engagement[women[other]] < 0:
                return other
        return -1

    while active:
        man = active.pop()
        while first[man] < starts[man + 1] and struck_off[first[man]]:
            first[man] += 1
        if first[man] == starts[man + 1]:
            if not is_bachelor[man]:
                is_bachelor[man], first[man] = True, starts[man]
                struck_off[starts[man] : starts[man + 1]] = False
                active.append(man)
            continue
        maiden = maiden_tied_with(first[man])
        proposal = maiden if maiden >= 0 else first[man]
        current = engagement[women[proposal]]
        if current < 0:
            engagement[women[proposal]] = proposal
            continue
        # A fiancé who could as well have a maiden is given up for anyone, and may come back.
        is_uncertain = maiden_tied_with(current) >= 0
        wins_tie = distance[proposal] == distance[current] and is_bachelor[man] and not is_bachelor[men[current]]
        if is_uncertain or wins_tie or distance[proposal] < distance[current]:
            engagement[women[proposal]], struck_off[current] = proposal, not is_uncertain
            active.append(men[current])
        else:
            struck_off[proposal] = True
            active.append(man)
    return engagement[engagement >= 0]
