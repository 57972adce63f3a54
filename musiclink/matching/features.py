"""Everything that can be said of a candidate pair from its two records and the catalogue's counts."""

import numpy as np
import polars as pl

from musiclink.catalogue import Catalogue
from musiclink.catalogue.blocking import NAMES
from musiclink.matching.commonness import COMMONNESS_FEATURES, commonness
from musiclink.matching.feature_table import EITHER, FALLS, RISES, Columns, Features, as_columns, blank_records
from musiclink.matching.name_features import CREDIT_PAIRS, NAME_FEATURES, compare_names
from musiclink.matching.rarity import Rarity
from musiclink.matching.sound_features import SOUND_FEATURES, compare_name_sounds, compare_title_sounds
from musiclink.matching.span_features import SPAN_FEATURES, compare_spans
from musiclink.matching.spelling import LOOK_ALIKE, are_written_differently, have_other_words
from musiclink.matching.title_features import TITLE_FEATURES, compare_titles
from musiclink.normalize import Cleaned, CleanRecordings
from musiclink.normalize.titles import Marks

# In a handful of works every name is common by its share, and in millions none need be rarer than this.
SMALL_CATALOGUE, MOST_SELECTIVITY = 1000, 7
MARK_FEATURES: Features = {"agreeing": RISES, "conflicting": FALLS, "recording_only": EITHER, "work_only": EITHER}
PAIR_FEATURES: Features = {
    **TITLE_FEATURES,
    **NAME_FEATURES,
    **{f"{table}_{name}": slope for table in ("marks", "hints") for name, slope in MARK_FEATURES.items()},
    **SOUND_FEATURES,
    **SPAN_FEATURES,
    **COMMONNESS_FEATURES,
    "name_evidence": RISES,
    # Of the name in common: how many of the catalogue's works credit it, and how much that narrows them down.
    "name_works": EITHER,
    "name_selectivity": RISES,
    "traditional": EITHER,
    "title_is_not_latin": EITHER,
    "title_scripts_differ": EITHER,  # the work's title has a script that the line's lacks, or only the line's has any
    "title_has_another_script": EITHER,  # the line's title has one that the work's lacks
    "written_differently": FALLS,
    "other_word": FALLS,
}


def compare(
    recordings: CleanRecordings,
    works: Cleaned,
    rows: np.ndarray,
    work_rows: np.ndarray,
    catalogue: Catalogue,
    rarity: Rarity,
) -> pl.DataFrame:
    """PAIR_FEATURES, and the `title_key` of the work's best form, for each pair of rows."""
    recordings, works = rarity.weighed(recordings), rarity.weighed(works)
    pairs = recordings, works, rows.astype(np.int64), work_rows.astype(np.int64)
    of_titles, forms = blank_records(TITLE_FEATURES, len(rows)), np.empty((len(rows), 2), np.int32)
    sides = (recordings.titles, recordings.acts, works.titles, works.acts, works.writers)
    compare_titles(*sides, *pairs[2:], np.zeros(256, np.uint64), of_titles, forms)
    work_forms, of_sounds = forms[:, 1].copy(), compare_title_sounds(*pairs)
    (of_names, shared_names), (of_name_sounds, like_names) = compare_names(*pairs), compare_name_sounds(*pairs)
    scripts, work_scripts = recordings.title_scripts[rows], works.title_scripts[work_rows]
    features = {
        **as_columns(of_titles),
        **of_sounds,
        **of_names,
        **of_name_sounds,
        **compare_spans(*pairs, work_forms),
        **_compare_marks("marks", recordings.marks, works.marks, rows, work_rows),
        **_compare_marks("hints", recordings.hints, works.hints, rows, work_rows),
        **_of_shared_name(np.where(shared_names, shared_names, like_names), catalogue),
        **_of_spelling(*pairs, forms, of_titles["title_ratio"], of_sounds["sound_ratio"]),
        "traditional": recordings.traditional[rows] | works.traditional[work_rows],
        "title_is_not_latin": work_scripts > 0,
        "title_scripts_differ": np.where(work_scripts, work_scripts & ~scripts, scripts) > 0,
        "title_has_another_script": scripts & ~work_scripts > 0,
    }
    evidence = ("mention_evidence", "writer_writer_total_evidence", *(f"{each}_evidence" for each in CREDIT_PAIRS))
    features["name_evidence"] = np.max([features[name] for name in evidence], axis=0)
    columns = [pl.Series(name, values.astype(np.float32, copy=False)) for name, values in features.items()]
    return commonness(works.titles, work_forms, catalogue, rarity).hstack(columns)


def _of_shared_name(keys: np.ndarray, catalogue: Catalogue) -> Columns:
    works, named = np.zeros(len(keys)), np.flatnonzero(keys)
    works[named] = np.maximum(catalogue.blocker.holders(NAMES, keys[named]), 1)
    selectivity = np.log((len(catalogue) + SMALL_CATALOGUE) / np.maximum(works, 1))
    return {"name_works": works, "name_selectivity": np.where(works, np.minimum(selectivity, MOST_SELECTIVITY), 0)}


def _of_spelling(
    recordings: CleanRecordings,
    works: Cleaned,
    rows: np.ndarray,
    work_rows: np.ndarray,
    forms: np.ndarray,
    title_ratio: np.ndarray,
    sound_ratio: np.ndarray,
) -> Columns:
    differently, other_word = np.zeros((2, len(rows)), bool)
    alike = np.flatnonzero(title_ratio >= LOOK_ALIKE)
    differently[alike] = are_written_differently(recordings, works, rows[alike], work_rows[alike])
    alike = alike[(title_ratio[alike] < 1) & (sound_ratio[alike] < 1)]
    other_word[alike] = have_other_words(recordings.titles, forms[alike, 0], works.titles, forms[alike, 1])
    return {"written_differently": differently, "other_word": other_word}


def _compare_marks(table: str, marks: Marks, work_marks: Marks, rows: np.ndarray, work_rows: np.ndarray) -> Columns:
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
