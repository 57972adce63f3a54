"""Blocking: the share of the matches that stand among each record's k nearest."""

from collections.abc import Callable, Iterator

import numpy as np

from musiclink.lab.study.plan import Plan
from musiclink.lab.study.results import Result, share_found

KS = (1, 5, 10)
SMALLEST_SAMPLE = 10_000
# Exact search takes quadratic time. Up to this size it shows what HNSW loses.
LARGEST_EXACT = 50_000

# Given the rows of a sample and k: each one's k nearest, as places in that sample.
SampleSearch = Callable[[np.ndarray, int], np.ndarray]


def blocking_results(found: np.ndarray, side: str, matches: np.ndarray, seconds: float) -> list[Result]:
    """`found` holds the nearest records of the other table for each record of `side`."""
    wanted = matches if side == "left" else matches[:, ::-1]
    recalls = [Result("blocking", "recall", share_found(_pairs(found[:, :k]), wanted)["recall"], k, side) for k in KS]
    return [*recalls, Result("blocking", "seconds", seconds, KS[-1], side)]


def scaling_results(
    size: int, matches: np.ndarray, plan: Plan, search: SampleSearch, exact: SampleSearch | None = None
) -> Iterator[Result]:
    """A dirty table against itself: 10,000 of its records, twice as many, and so on to the whole."""
    k = KS[-1]
    for rows in samples(size, matches):
        places = np.full(size, -1)
        places[rows] = np.arange(len(rows))
        wanted = places[matches]
        wanted = wanted[(wanted >= 0).all(axis=1)]
        for task, method in (("blocking_dirty", search), ("blocking_dirty_exact", exact)):
            if method is None or (method is exact and len(rows) > LARGEST_EXACT):
                continue
            found, seconds = plan.timed(method, rows, k + 1)
            shares = share_found(np.unique(np.sort(_pairs(_without_self(found))), axis=0), wanted)
            figures = {"recall": shares["recall"], "precision": shares["precision"], "seconds": seconds}
            for metric, value in (figures | {"records": len(rows)}).items():
                yield Result(task, metric, value, k, sample=len(rows) if len(rows) < size else None)


def samples(size: int, matches: np.ndarray) -> Iterator[np.ndarray]:
    """Growing sets of rows. Duplicates are drawn together, so that every sample is as dirty as the table."""
    cluster = np.random.default_rng(0).permutation(size)
    while (cluster[matches[:, 0]] != cluster[matches[:, 1]]).any():
        np.minimum.at(cluster, matches, cluster[matches[:, ::-1]])
    # A cluster's lowest number favours the large clusters, so the order is drawn anew.
    order = np.argsort(np.random.default_rng(1).permutation(size)[cluster], kind="stable")
    count = SMALLEST_SAMPLE
    while count < size:
        yield np.sort(order[:count])
        count *= 2
    yield np.arange(size)


def _without_self(found: np.ndarray) -> np.ndarray:
    """Among identical records, a record need not come first in its own list, nor be in it."""
    is_self = found == np.arange(len(found))[:, None]
    return np.take_along_axis(found, np.argsort(is_self, kind="stable"), axis=1)[:, :-1]


def _pairs(found: np.ndarray) -> np.ndarray:
    return np.column_stack([np.nonzero(found >= 0)[0], found[found >= 0]])
