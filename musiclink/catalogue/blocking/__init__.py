"""Blocking: narrows the catalogue down to a few candidates for each recording."""

from typing import Protocol

import numpy as np
import polars as pl

from musiclink.normalize import CleanRecordings

CANDIDATES = 10


class Blocker(Protocol):
    """Works are known by their row in the catalogue."""

    def candidates(self, recordings: CleanRecordings, top: int) -> pl.DataFrame:
        """CANDIDATE, by recording and then best first."""

    def works_titled(self, keys: np.ndarray) -> np.ndarray:
        """How many works have a title form with each key."""

    def works_naming(self, keys: np.ndarray, most: int) -> np.ndarray:
        """The works that credit any of these names, at most `most` for each."""
