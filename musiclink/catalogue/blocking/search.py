"""Finds each query's best works by BM25 over two fields, titles and names.

Rare terms propose works; common ones, whose postings would take most of the time, only score a shortlist.
"""

from typing import NamedTuple

import numpy as np

from musiclink.catalogue.blocking.postings import Postings, Terms
from musiclink.core.compiled import kernel, lean_kernel
from musiclink.core.hashing import slot_of

K1, B = 1.2, 0.4
POSTINGS_PER_QUERY = 4000
SAME_TITLE_WORKS = 20_000
SHORTLIST = 40
MOST_TERMS = 256
FILTER_SIZE = 4096


@lean_kernel
def idf(holders: int, works: int) -> float:
    """The form of Lv and Zhai (2011), which is never negative."""
    return np.log((works + 1) / holders)


@lean_kernel
def saturation(length: int, mean_length: float) -> float:
    """Robertson and Zaragoza (2009), for a term that occurs once: in titles and names, repeats mean nothing."""
    return (K1 + 1) / (1 + K1 * (1 - B + B * length / mean_length))


class Queries(NamedTuple):
    """For one field: terms whose weights include their IDF, and how many terms a work has on average."""

    terms: Terms
    mean_length: float


def weighed(terms: Terms, holders: np.ndarray, works: int, term_count: int) -> Queries:
    weights = terms.weights * idf.py_func(np.maximum(holders, 1), works)
    return Queries(terms._replace(weights=weights.astype(np.float32)), term_count / max(works, 1))


@kernel
def search(
    titles: Postings,
    names: Postings,
    by_title: Queries,
    by_name: Queries,
    rows: np.ndarray,
    start: int,
    stop: int,
    top: int,
) -> tuple[np.ndarray, np.ndarray]:
    """For queries `start` to `stop`: works, best first and padded with -1, and their scores.

    Unless `rows` is empty, it gives the works their numbers, and -1 to those that are to be passed over.
    """
    work_count = len(titles.work_starts) - 1
    best = np.full((stop - start, top), -1, np.int32)
    best_scores = np.zeros((stop - start, top), np.float32)
    partial = np.zeros(work_count, np.float32)
    touched = np.empty(POSTINGS_PER_QUERY + SAME_TITLE_WORKS + 1, np.int32)
    shortlist, shortlist_scores = np.empty(max(top, SHORTLIST), np.int32), np.empty(max(top, SHORTLIST), np.float32)
    slots, weights = np.empty(2 * MOST_TERMS, np.int32), np.empty(2 * MOST_TERMS, np.float32)
    holders, is_key = np.empty(2 * MOST_TERMS, np.int64), np.empty(2 * MOST_TERMS, np.bool_)
    order, maybe_wanted = np.empty(2 * MOST_TERMS, np.int32), np.zeros(FILTER_SIZE, np.bool_)

    for query in range(start, stop):
        in_title = _look_up(titles, by_title.terms, query, slots, weights, holders, is_key, 0)
        if by_title.terms.starts[query] == by_title.terms.starts[query + 1]:
            continue
        count = _look_up(names, by_name.terms, query, slots, weights, holders, is_key, in_title)
        for term in range(count):
            maybe_wanted[slots[term] % FILTER_SIZE] = True

        # Every work of the very title is scored in full: only so is the right "Love" found by a common surname.
        same_title, budget = 0, SAME_TITLE_WORKS
        for term in range(in_title):
            if is_key[term] and holders[term] <= (budget if same_title == 0 else POSTINGS_PER_QUERY // 10):
                same_title = _propose(titles, slots[term], weights[term], partial, touched, same_title)
                budget -= holders[term]
            if budget < POSTINGS_PER_QUERY // 10:
                break
        _sort_rarest_first(holders, count, order)
        proposed, budget = same_title, POSTINGS_PER_QUERY
        for term in order[:count]:
            if holders[term] > budget:
                break
            if term >= in_title:
                proposed = _propose(names, slots[term], weights[term], partial, touched, proposed)
            elif not is_key[term]:
                proposed = _propose(titles, slots[term], weights[term], partial, touched, proposed)
            budget -= holders[term]

        shortlist[:], shortlist_scores[:] = -1, 0
        for at in range(proposed):
            work = touched[at]
            if at >= same_title and partial[work] >= shortlist_scores[-1]:
                _offer(shortlist, shortlist_scores, work, partial[work])
            partial[work] = 0
        for at in range(same_title + len(shortlist)):
            work = touched[at] if at < same_title else shortlist[at - same_title]
            if work < 0:
                break
            row = rows[work] if len(rows) else work
            score = _score(titles, by_title.mean_length, work, slots, weights, 0, in_title, maybe_wanted)
            score += _score(names, by_name.mean_length, work, slots, weights, in_title, count, maybe_wanted)
            if row >= 0:
                _offer(best[query - start], best_scores[query - start], row, np.float32(score))
        for term in range(count):
            maybe_wanted[slots[term] % FILTER_SIZE] = False
    return best, best_scores


@lean_kernel
def _sort_rarest_first(holders: np.ndarray, count: int, order: np.ndarray) -> None:
    """By insertion, as a query has few terms, and numba takes a second to compile its own stable sort."""
    for term in range(count):
        place = term
        while place and holders[order[place - 1]] > holders[term]:
            order[place] = order[place - 1]
            place -= 1
        order[place] = term


@lean_kernel
def _look_up(
    field: Postings,
    terms: Terms,
    query: int,
    slots: np.ndarray,
    weights: np.ndarray,
    holders: np.ndarray,
    is_key: np.ndarray,
    count: int,
) -> int:
    """Appends the query's terms that the field holds."""
    first = terms.starts[query]
    for term in range(first, min(terms.starts[query + 1], first + MOST_TERMS)):
        slot = slot_of(field.table, terms.hashes[term])
        held_by = np.int64(field.term_starts[slot + 1]) - np.int64(field.term_starts[slot])
        if held_by:
            slots[count], holders[count], is_key[count] = slot, held_by, terms.is_key[term]
            weights[count] = terms.weights[term]
            count += 1
    return count


@lean_kernel
def _propose(field: Postings, slot: int, weight: float, partial: np.ndarray, touched: np.ndarray, count: int) -> int:
    for at in range(field.term_starts[slot], field.term_starts[slot + 1]):
        work = field.works[at]
        touched[count] = work
        count += partial[work] == 0
        partial[work] += weight
    return count


@lean_kernel
def _score(
    field: Postings,
    mean_length: float,
    work: int,
    slots: np.ndarray,
    weights: np.ndarray,
    first: int,
    stop: int,
    maybe_wanted: np.ndarray,
) -> float:
    start, end = np.int64(field.work_starts[work]), np.int64(field.work_starts[work + 1])
    total = 0.0
    for at in range(start, end):
        if maybe_wanted[field.terms[at] & (FILTER_SIZE - 1)]:
            for term in range(first, stop):
                if slots[term] == field.terms[at]:
                    total += weights[term]
    return total * saturation(end - start, mean_length) if total else 0.0


@lean_kernel
def _offer(works: np.ndarray, scores: np.ndarray, work: int, score: float) -> None:
    """Keeps the best works in order; among equals, the earlier work."""
    at = len(works)
    while at and (score > scores[at - 1] or (score == scores[at - 1] and work < works[at - 1])):
        at -= 1
        if at + 1 < len(works):
            works[at + 1], scores[at + 1] = works[at], scores[at]
    if at < len(works):
        works[at], scores[at] = work, score
