"""Blocking: narrows the catalogue down to a few candidates for each recording."""

from typing import Protocol

import numpy as np
import polars as pl

from musiclink.normalize import CleanRecordings

CANDIDATES = 10
TITLES, NAMES = "titles", "names"


class Blocker(Protocol):
    """Works are known by their row in the catalogue."""

    def candidates(self, recordings: CleanRecordings, top: int) -> pl.DataFrame:
        """CANDIDATE, by recording and then best first."""

    def holders(self, field: str, terms: np.ndarray) -> np.ndarray:
        """How many works hold each term, such as the key of a title or a name, in their TITLES or their NAMES."""

    def works_holding(self, field: str, terms: np.ndarray, most: int) -> np.ndarray:
        """The works that hold any of these terms, at most `most` for each."""
