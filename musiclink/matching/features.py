"""Everything that can be said of a candidate pair from its two records alone."""

import numpy as np
import polars as pl

from musiclink.matching.name_features import CREDIT_PAIRS, NAME_FEATURES, compare_names
from musiclink.matching.rarity import Rarity
from musiclink.matching.title_features import TITLE_FEATURES, compare_titles
from musiclink.normalize import Cleaned, CleanRecordings
from musiclink.normalize.titles import Marks

MARK_FEATURES = ("agreeing", "conflicting", "recording_only", "work_only")
PAIR_FEATURES = (
    *TITLE_FEATURES,
    *NAME_FEATURES,
    *(f"{table}_{feature}" for table in ("marks", "hints") for feature in MARK_FEATURES),
    *("title_surprisal", "name_evidence", "traditional"),
)


def compare(
    recordings: CleanRecordings, works: Cleaned, rows: np.ndarray, work_rows: np.ndarray, rarity: Rarity
) -> pl.DataFrame:
    """PAIR_FEATURES, and the `title_key` of the work's best form, for each pair of rows."""
    titles, work_titles = (rarity.title_words.weigh(side.titles) for side in (recordings, works))
    acts, writers, work_acts, work_writers = (
        rarity.name_words.weigh(names) for names in (recordings.acts, recordings.writers, works.acts, works.writers)
    )
    of_titles, of_names = (np.empty((len(rows), len(names)), np.float32) for names in (TITLE_FEATURES, NAME_FEATURES))
    work_forms = np.empty(len(rows), np.int32)
    rows, work_rows = rows.astype(np.int64), work_rows.astype(np.int64)
    shared = (work_titles, work_acts, work_writers, rows, work_rows, np.zeros(256, np.uint64))
    compare_titles(titles, acts, *shared, of_titles, work_forms)
    compare_names(acts, writers, recordings.mentions, *shared, of_names)
    columns = (
        dict(zip(TITLE_FEATURES, of_titles.T, strict=True))
        | dict(zip(NAME_FEATURES, of_names.T, strict=True))
        | _compare_marks("marks", recordings.marks, works.marks, rows, work_rows)
        | _compare_marks("hints", recordings.hints, works.hints, rows, work_rows)
    )
    return pl.DataFrame(columns).with_columns(
        title_key=work_titles.keys[work_forms],
        title_surprisal=rarity.surprisals(work_titles)[work_forms],
        name_evidence=pl.max_horizontal(
            "mention_evidence", "writer_writer_total_evidence", *(f"{credits}_evidence" for credits in CREDIT_PAIRS)
        ),
        traditional=(recordings.traditional[rows] | works.traditional[work_rows]).astype(np.float32),
    )


def _compare_marks(
    table: str, marks: Marks, work_marks: Marks, rows: np.ndarray, work_rows: np.ndarray
) -> dict[str, np.ndarray]:
    marked = np.flatnonzero(marks.max(axis=1)[rows] | work_marks.max(axis=1)[work_rows])
    ours, theirs = marks[rows[marked]], work_marks[work_rows[marked]]
    both = (ours != 0) & (theirs != 0)
    counts = np.zeros((len(MARK_FEATURES), len(rows)), np.float32)
    kinds = both & (ours == theirs), both & (ours != theirs), (ours != 0) & ~both, (theirs != 0) & ~both
    counts[:, marked] = [kind.sum(axis=1) for kind in kinds]
    return {f"{table}_{feature}": count for feature, count in zip(MARK_FEATURES, counts, strict=True)}
