"""How features are declared.

A saved model reads features by name. So a name keeps its meaning for good, and a new meaning needs a new name.
"""

from collections.abc import Mapping

import numpy as np
import polars as pl

# Whether more of a feature may only make a pair likelier, only less likely, or either. The trees are held to it, which
# keeps them sane on new kinds of log.
RISES, FALLS, EITHER = 1, -1, 0
Features = Mapping[str, int]


def blank_records(features: Features, count: int) -> np.ndarray:
    """For a kernel to fill by name, as `row.title_ratio = ratio`. A name that is not declared does not compile."""
    return np.full((count, len(features)), np.nan, np.float32).view([(name, np.float32) for name in features])[:, 0]


def as_frame(records: np.ndarray, prefix: str = "") -> pl.DataFrame:
    frame = pl.DataFrame({prefix + name: np.ascontiguousarray(records[name]) for name in records.dtype.names or ()})
    if unset := [column.name for column in frame.head(1) if column.is_nan().any()]:
        raise AssertionError(f"No value was given to {unset}.")
    return frame
