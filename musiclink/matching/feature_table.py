"""How features are declared.

A saved model reads features by name. So a name keeps its meaning for good, and a new meaning needs a new name.
"""

from collections.abc import Mapping

import numpy as np

# Whether more of a feature may only make a pair likelier, only less likely, or either. The trees are held to it, which
# keeps them sane on new kinds of log.
RISES, FALLS, EITHER = 1, -1, 0
Features = Mapping[str, int]
Columns = dict[str, np.ndarray]


def blank_records(features: Features, count: int) -> np.ndarray:
    """For a kernel to fill by name, as `row.title_ratio = ratio`. A name that is not declared does not compile."""
    return np.full((count, len(features)), np.nan, np.float32).view([(name, np.float32) for name in features])[:, 0]


def as_columns(records: np.ndarray, prefix: str = "") -> Columns:
    names = records.dtype.names or ()
    if unset := [names[at] for at in np.flatnonzero(np.isnan(records[:1].view(np.float32)))]:
        raise AssertionError(f"No value was given to {unset}.")
    return {prefix + name: np.ascontiguousarray(records[name]) for name in names}
