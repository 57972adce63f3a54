"""What a catalogue is made of, whether it is in memory, in a folder or on a cluster."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
import polars as pl

from musiclink.catalogue.blocking import Blocker


class Works(Protocol):
    def __len__(self) -> int: ...

    def __getitem__(self, rows: np.ndarray) -> pl.DataFrame:
        """WORK_COLUMNS, row for row."""


class Identifiers(Protocol):
    """Both methods give `code` and `work`."""

    @property
    def kinds(self) -> Sequence[str]:
        """ISWC, ISRC, OWN_IDS, and each society that numbered the works."""

    def find(self, kind: str, codes: pl.Series) -> pl.DataFrame: ...

    def table(self, kind: str) -> pl.DataFrame: ...


class Indexed(NamedTuple):
    """A saved index, or one on a cluster."""

    works: Works
    blocker: Blocker
    identifiers: Identifiers
    version: str
    rules: str  # the fingerprint of those that its terms were made by


def in_order_of_id(works: pl.DataFrame) -> pl.DataFrame:
    ids = works["work_id"]
    if (ids.str.len_bytes() > ids.str.len_chars()).any() or (ids.str.len_bytes() > 16).any():
        return works.sort("work_id")
    # Read as numbers, ids sort the same way in a fifth of the time.
    return works[
        ids.str.pad_end(16, "\0").cast(pl.Binary).bin.reinterpret(dtype=pl.UInt128, endianness="big").arg_sort()
    ]
