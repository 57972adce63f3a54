"""The rule that a spreadsheet or a database would apply."""

import numpy as np
import polars as pl

from musiclink.core.progress import Progress
from musiclink.matching.candidates import CandidatePairs
from musiclink.matching.name_features import CREDIT_PAIRS
from musiclink.matching.reasons import agree


def exact_title(pairs: pl.DataFrame, candidates: CandidatePairs, progress: Progress) -> np.ndarray:
    """1 where the cleaned titles are the same and the two sides share a name, and otherwise -1."""
    holds = (pl.col("clean_ratio") == 1) & pl.any_horizontal(map(agree, CREDIT_PAIRS))
    return pairs.select(pl.when(holds).then(1.0).otherwise(-1.0)).to_series().to_numpy()
