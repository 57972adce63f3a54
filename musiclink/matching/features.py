"""Everything that can be said of a candidate pair from its two records alone."""

import numpy as np
import polars as pl

from musiclink.matching.feature_table import EITHER, FALLS, RISES, Features, as_frame, blank_records
from musiclink.matching.name_features import CREDIT_PAIRS, NAME_FEATURES, compare_names
from musiclink.matching.rarity import Rarity
from musiclink.matching.title_features import TITLE_FEATURES, compare_titles
from musiclink.normalize import Cleaned, CleanRecordings
from musiclink.normalize.titles import Marks

MARK_FEATURES: Features = {"agreeing": RISES, "conflicting": FALLS, "recording_only": EITHER, "work_only": EITHER}
PAIR_FEATURES: Features = {
    **TITLE_FEATURES,
    **NAME_FEATURES,
    **{f"{table}_{name}": slope for table in ("marks", "hints") for name, slope in MARK_FEATURES.items()},
    "title_surprisal": RISES,
    "name_evidence": RISES,
    "traditional": EITHER,
}


def compare(
    recordings: CleanRecordings, works: Cleaned, rows: np.ndarray, work_rows: np.ndarray, rarity: Rarity
) -> pl.DataFrame:
    """PAIR_FEATURES, and the `title_key` of the work's best form, for each pair of rows."""
    recordings, works = rarity.weighed(recordings), rarity.weighed(works)
    rows, work_rows = rows.astype(np.int64), work_rows.astype(np.int64)
    of_titles, work_forms = blank_records(TITLE_FEATURES, len(rows)), np.empty(len(rows), np.int32)
    sides = (recordings.titles, recordings.acts, works.titles, works.acts, works.writers)
    compare_titles(*sides, rows, work_rows, np.zeros(256, np.uint64), of_titles, work_forms)
    return (
        as_frame(of_titles)
        .hstack(compare_names(recordings, works, rows, work_rows))
        .with_columns(
            **_compare_marks("marks", recordings.marks, works.marks, rows, work_rows),
            **_compare_marks("hints", recordings.hints, works.hints, rows, work_rows),
            title_key=works.titles.keys[work_forms],
            title_surprisal=rarity.surprisals(works.titles)[work_forms],
            name_evidence=pl.max_horizontal(
                "mention_evidence", "writer_writer_total_evidence", *(f"{credits}_evidence" for credits in CREDIT_PAIRS)
            ),
            traditional=(recordings.traditional[rows] | works.traditional[work_rows]).astype(np.float32),
        )
    )


def _compare_marks(
    table: str, marks: Marks, work_marks: Marks, rows: np.ndarray, work_rows: np.ndarray
) -> dict[str, np.ndarray]:
    marked = np.flatnonzero(marks.max(axis=1)[rows] | work_marks.max(axis=1)[work_rows])
    ours, theirs = marks[rows[marked]], work_marks[work_rows[marked]]
    both = (ours != 0) & (theirs != 0)
    kinds = {
        "agreeing": both & (ours == theirs),
        "conflicting": both & (ours != theirs),
        "recording_only": (ours != 0) & ~both,
        "work_only": (theirs != 0) & ~both,
    }
    counts = {f"{table}_{name}": np.zeros(len(rows), np.float32) for name in kinds}
    for name, kind in kinds.items():
        counts[f"{table}_{name}"][marked] = kind.sum(axis=1)
    return counts
