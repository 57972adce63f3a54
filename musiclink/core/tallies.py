"""Counts by 64-bit hash, in NumPy. For a few rows, a join or a grouping in Polars costs ten times as much."""

import numpy as np
import polars as pl

from musiclink.core.hashing import MIXER, SEED, build_table, find_slots

Keys = np.ndarray | pl.Series


def paired(hashes: Keys, others: Keys) -> np.ndarray:
    """One hash for each pair. The others may be any whole numbers."""
    return (_array(hashes) * MIXER + _array(others) * SEED) << np.uint64(1) | np.uint64(1)


class Tally:
    """How often each hash was given, or the sum of its `amounts`."""

    def __init__(self, hashes: Keys, amounts: np.ndarray | None = None) -> None:
        self._table, slots = build_table(_array(hashes))
        self._totals = np.bincount(slots, amounts, len(self._table))

    def __getitem__(self, hashes: Keys) -> np.ndarray:
        return self._totals[find_slots(self._table, _array(hashes))]


def grouped(hashes: Keys) -> tuple[np.ndarray, np.ndarray]:
    """A row for each distinct hash, and for every row the number of its hash among those."""
    table, slots = build_table(_array(hashes))
    rows = np.zeros(len(table), np.int64)
    rows[slots] = np.arange(len(slots))
    return rows[table > 0], (np.cumsum(table > 0) - 1)[slots]


def highest(groups: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """For each of so many numbered groups; at least 0."""
    np.maximum.at(found := np.zeros(count, values.dtype), groups, values)
    return found


def _array(keys: Keys) -> np.ndarray:
    """A copy, since a kernel would be compiled again for an array that cannot be written."""
    return (keys.to_numpy() if isinstance(keys, pl.Series) else keys).astype(np.uint64)
