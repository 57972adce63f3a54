"""Finds each query's best works by BM25 over two fields, titles and names.

Rare terms propose works; common ones, whose postings would take most of the time, only score a shortlist. So each
step reads a bounded part of the index, and is handed it in the same form from memory, a folder or a cluster.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from musiclink.catalogue.blocking.postings import Terms
from musiclink.core.compiled import inlined, lean_kernel
from musiclink.core.frames import CANDIDATE

K1, B = 1.2, 0.4
POSTINGS_PER_QUERY = 4000
SAME_TITLE_WORKS = 20_000
SHORTLIST = 40
MOST_TERMS = 256
FILTER_SIZE = 4096
QUERIES_PER_BATCH = 2000


def idf(holders: np.ndarray, works: int) -> np.ndarray:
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
    weights = terms.weights * idf(np.maximum(holders, 1), works)
    return Queries(terms._replace(weights=weights.astype(np.float32)), term_count / max(works, 1))


class Holders(NamedTuple):
    """For each term of a field's queries: how many works hold it, and where in `works` they begin."""

    counts: np.ndarray
    firsts: np.ndarray
    works: np.ndarray


class WorkTerms(NamedTuple):
    """Each work's terms in one field, as numbers; and the number of each term of the queries, or -1."""

    starts: np.ndarray
    terms: np.ndarray
    asked: np.ndarray


class Proposed(NamedTuple):
    """The works to be scored for each of a run of queries."""

    starts: np.ndarray
    works: np.ndarray


def may_propose(terms: Terms, holders: np.ndarray) -> np.ndarray:
    """Whether each term is within its query's budget of postings, were the other field to use none of it."""
    each = pl.DataFrame({"query": np.repeat(np.arange(len(terms.starts) - 1), np.diff(terms.starts)), "works": holders})
    each = each.with_columns(place=pl.int_range(pl.len()).over("query"))
    spent = (pl.col("works") * (pl.col("place") < MOST_TERMS)).cum_sum().over("query", order_by=("works", "place"))
    return each.select(spent <= POSTINGS_PER_QUERY).to_series().to_numpy()


def propose(
    queries: Sequence[Queries], holders: Sequence[Holders], work_count: int, start: int, stop: int, top: int
) -> Proposed:
    """For queries `start` to `stop`. Both sequences have the titles, then the names."""
    length, count = max(top, SHORTLIST), stop - start
    # Memory that is never written costs nothing, so there is room for the worst case.
    proposed = Proposed(
        np.zeros(count + 1, np.int64), np.empty(count * (SAME_TITLE_WORKS + length) + POSTINGS_PER_QUERY + 1, np.int32)
    )
    shortlist = np.empty(length, np.int32), np.empty(length, np.float32)
    partial, order = np.zeros(work_count, np.float32), np.empty((2 * MOST_TERMS, 2), np.int64)
    _propose(queries[0].terms, queries[1].terms, *holders, start, proposed, partial, order, *shortlist)
    return proposed._replace(works=proposed.works[: proposed.starts[-1]].copy())


def rank(
    queries: Sequence[Queries], terms: Sequence[WorkTerms], proposed: Proposed, rows: np.ndarray, start: int, top: int
) -> pl.DataFrame:
    """CANDIDATE, for the queries from `start` on.

    Unless `rows` is empty, it gives the works their numbers, and -1 to those that are to be passed over.
    """
    shape = len(proposed.starts) - 1, top
    works, scores = np.full(shape, -1, np.int32), np.zeros(shape, np.float32)
    totals = np.zeros(len(proposed.works))
    for asked, held in zip(queries, terms, strict=True):
        _add_scores(asked, held, proposed, start, np.zeros(FILTER_SIZE, np.bool_), totals)
    _keep_best(proposed.starts, rows[proposed.works] if len(rows) else proposed.works, totals, works, scores)
    places, ranks = np.nonzero(works >= 0)
    return pl.DataFrame([places + start, works[places, ranks], scores[places, ranks], np.zeros(len(places))], CANDIDATE)


@lean_kernel
def _propose(
    titles: Terms,
    names: Terms,
    of_titles: Holders,
    of_names: Holders,
    start: int,
    proposed: Proposed,
    partial: np.ndarray,
    order: np.ndarray,
    shortlist: np.ndarray,
    shortlist_scores: np.ndarray,
) -> None:
    works, count = proposed.works, np.int64(0)
    for place in range(len(proposed.starts) - 1):
        first, stop = _span(titles, start + place)
        proposed.starts[place + 1] = count
        if first == stop:
            continue

        # Every work of the very title is scored in full: only so is the right "Love" found by a common surname.
        budget = SAME_TITLE_WORKS
        for term in range(first, stop):
            most = budget if budget == SAME_TITLE_WORKS else POSTINGS_PER_QUERY // 10
            if titles.is_key[term] and of_titles.counts[term] <= most and budget >= POSTINGS_PER_QUERY // 10:
                count = _touch(titles, of_titles, term, partial, works, count)
                budget -= of_titles.counts[term]

        touched, budget = count, POSTINGS_PER_QUERY
        terms = _rarest_first(titles, of_titles, start + place, np.int64(0), order, np.int64(0))
        for at in range(_rarest_first(names, of_names, start + place, np.int64(len(titles.hashes)), order, terms)):
            budget, term = budget - order[at, 0], order[at, 1]
            if budget < 0:
                break
            if term >= len(titles.hashes):
                touched = _touch(names, of_names, term - len(titles.hashes), partial, works, touched)
            elif not titles.is_key[term]:
                touched = _touch(titles, of_titles, term, partial, works, touched)

        for at in range(len(shortlist)):
            shortlist[at], shortlist_scores[at] = -1, 0
        for at in range(proposed.starts[place], touched):
            if at >= count and partial[works[at]] >= shortlist_scores[-1]:
                _offer(shortlist, shortlist_scores, works[at], partial[works[at]])
            partial[works[at]] = 0
        for work in shortlist:
            works[count] = work
            count += work >= 0
        proposed.starts[place + 1] = count


@lean_kernel
def _add_scores(
    queries: Queries, field: WorkTerms, proposed: Proposed, start: int, maybe_wanted: np.ndarray, totals: np.ndarray
) -> None:
    for place in range(len(proposed.starts) - 1):
        first, stop = _span(queries.terms, start + place)
        for term in range(first, stop):
            maybe_wanted[field.asked[term] & (FILTER_SIZE - 1)] = True
        for pair in range(proposed.starts[place], proposed.starts[place + 1]):
            work, total = proposed.works[pair], 0.0
            begin, end = np.int64(field.starts[work]), np.int64(field.starts[work + 1])
            for at in range(begin, end):
                if maybe_wanted[field.terms[at] & (FILTER_SIZE - 1)]:
                    for term in range(first, stop):
                        if field.asked[term] == field.terms[at]:
                            total += queries.terms.weights[term]
            if total:
                totals[pair] += total * saturation(end - begin, queries.mean_length)
        for term in range(first, stop):
            maybe_wanted[field.asked[term] & (FILTER_SIZE - 1)] = False


@lean_kernel
def _keep_best(starts: np.ndarray, rows: np.ndarray, totals: np.ndarray, best: np.ndarray, scores: np.ndarray) -> None:
    for place in range(len(best)):
        for pair in range(starts[place], starts[place + 1]):
            if rows[pair] >= 0:
                _offer(best[place], scores[place], rows[pair], np.float32(totals[pair]))


@inlined
def _span(terms: Terms, query: int) -> tuple[np.int64, np.int64]:
    first = np.int64(terms.starts[query])
    return first, min(np.int64(terms.starts[query + 1]), first + MOST_TERMS)


@lean_kernel
def _rarest_first(terms: Terms, holders: Holders, query: int, offset: int, order: np.ndarray, count: int) -> int:
    """Inserts the query's terms into `order`, whose rows are a term's holders and its place plus `offset`."""
    first, stop = _span(terms, query)
    for term in range(first, stop):
        at = count
        while at and order[at - 1, 0] > holders.counts[term]:
            order[at, 0], order[at, 1] = order[at - 1, 0], order[at - 1, 1]
            at -= 1
        order[at, 0], order[at, 1] = holders.counts[term], term + offset
        count += 1
    return count


@lean_kernel
def _touch(terms: Terms, holders: Holders, term: int, partial: np.ndarray, touched: np.ndarray, count: int) -> int:
    weight = terms.weights[term]
    for at in range(holders.firsts[term], holders.firsts[term] + holders.counts[term]):
        work = holders.works[at]
        touched[count] = work
        count += partial[work] == 0
        partial[work] += weight
    return count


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
