"""Gradient-boosted trees as plain arrays, so that linking needs no LightGBM."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from musiclink.core.compiled import in_parallel, lean_kernel

ROWS_PER_BATCH = 8192
ROWS_PER_BLOCK = 64


@dataclass(frozen=True)
class Trees:
    """Complete binary trees of one depth, a row each: node n's children are 2n + 1 and 2n + 2."""

    features: Sequence[str]
    splits: np.ndarray  # which feature each inner node reads
    thresholds: np.ndarray  # a greater value goes right
    leaves: np.ndarray

    def log_odds(self, pairs: pl.DataFrame) -> np.ndarray:
        columns = pairs[list(self.features)].cast(pl.Float32)
        totals = np.zeros(len(pairs), np.float32)

        def fill(start: int, stop: int) -> None:
            rows = np.ascontiguousarray(columns[start:stop].to_numpy(order="c", writable=True))
            nodes = np.empty(ROWS_PER_BLOCK, np.uint32)
            _descend(rows, self.splits, self.thresholds, self.leaves, nodes, totals[start:stop])

        in_parallel(fill, len(pairs), ROWS_PER_BATCH)
        return totals

    def as_table(self) -> pl.DataFrame:
        return pl.DataFrame({name: np.asarray(part)[None] for name, part in vars(self).items()})

    @classmethod
    def of_table(cls, table: pl.DataFrame) -> Trees:
        return cls(
            table["features"][0].to_list(), *(table[name].to_numpy(writable=True)[0] for name in table.columns[1:])
        )

    def save(self, path: Path) -> None:
        np.savez_compressed(path, **vars(self))

    @classmethod
    def load(cls, path: Path) -> Trees:
        with np.load(path) as arrays:
            return cls(arrays["features"].tolist(), arrays["splits"], arrays["thresholds"], arrays["leaves"])


@lean_kernel
def _descend(
    rows: np.ndarray,
    splits: np.ndarray,
    thresholds: np.ndarray,
    leaves: np.ndarray,
    nodes: np.ndarray,
    totals: np.ndarray,
) -> None:
    """A block of rows goes down a tree level by level, without branches, so that the processor overlaps them."""
    inner = np.uint32(splits.shape[1])
    for start in range(0, len(rows), ROWS_PER_BLOCK):
        block, block_totals = rows[start : start + ROWS_PER_BLOCK], totals[start : start + ROWS_PER_BLOCK]
        for tree in range(len(splits)):
            split, threshold, leaf = splits[tree], thresholds[tree], leaves[tree]
            nodes[:] = 0
            while nodes[0] < inner:
                for row in range(len(block)):
                    node = nodes[row]
                    nodes[row] = 2 * node + 1 + (block[row, split[node]] > threshold[node])
            for row in range(len(block)):
                block_totals[row] += leaf[np.uint32(nodes[row] - inner)]
