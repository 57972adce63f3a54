"""Gives each span of a line's title its role against a work: the song, a name, or something unexplained."""

from typing import Any

import numpy as np

from musiclink.core.compiled import lean_kernel
from musiclink.matching.feature_table import EITHER, FALLS, Columns, Features, as_columns, blank_records
from musiclink.matching.similarity import holds_word, letter_ratio, phrase_letters, phrases_of, words_of
from musiclink.normalize import Cleaned, CleanRecordings, Spans
from musiclink.normalize.phrases import Phrases
from musiclink.normalize.titles import BRACKETED, FREE, QUOTED

SPAN_FEATURES: Features = {
    "spans": EITHER,
    "song_span_kind": EITHER,
    "song_span_is_name": FALLS,
    "name_spans": EITHER,  # outside brackets
    "unexplained_spans_before": FALLS,
    "unexplained_spans_after": EITHER,
    "unexplained_quotes": FALLS,
}


def compare_spans(
    recordings: CleanRecordings, works: Cleaned, rows: np.ndarray, work_rows: np.ndarray, work_forms: np.ndarray
) -> Columns:
    """`work_forms` has, for each pair, the form of the work's title that fits best."""
    found = blank_records(SPAN_FEATURES, len(rows))
    names = (recordings.acts, recordings.writers, works.acts, works.writers)
    _compare(recordings.spans, *names, works.titles, rows, work_rows, work_forms, np.zeros(256, np.uint64), found)
    return as_columns(found)


@lean_kernel
def _compare(
    spans: Spans,
    acts: Phrases,
    writers: Phrases,
    work_acts: Phrases,
    work_writers: Phrases,
    work_titles: Phrases,
    rows: np.ndarray,
    works: np.ndarray,
    work_forms: np.ndarray,
    masks: np.ndarray,
    found: Any,
) -> None:
    for pair in range(len(rows)):
        row, first, stop = found[pair], spans.starts[rows[pair]], spans.starts[rows[pair] + 1]
        row.spans, row.song_span_kind = stop - first, FREE
        row.song_span_is_name = row.name_spans = row.unexplained_quotes = 0
        row.unexplained_spans_before = row.unexplained_spans_after = 0
        song, best = first, 0.0
        for span in range(first, stop):
            for form in phrases_of(spans.titles, span):
                title = phrase_letters(work_titles, work_forms[pair])
                ratio = letter_ratio(phrase_letters(spans.titles, form), title, masks)
                if ratio > best:
                    song, best = span, ratio
        for span in range(first, stop):
            is_name = False
            for name in phrases_of(spans.names, span):
                # "Act & His Band" is a name if one of its names is known, but the song has to be nothing but names.
                known = True
                for word in words_of(spans.names, name):
                    hashed = spans.names.words[word]
                    on_line = holds_word(acts, rows[pair], hashed) or holds_word(writers, rows[pair], hashed)
                    known &= (
                        on_line
                        or holds_word(work_acts, works[pair], hashed)
                        or holds_word(work_writers, works[pair], hashed)
                    )
                is_name = (
                    known and (is_name or name == spans.names.row_starts[span]) if span == song else is_name or known
                )
            if span == song:
                row.song_span_kind, row.song_span_is_name = spans.kinds[span], is_name
            elif spans.kinds[span] == BRACKETED:
                continue
            elif is_name:
                row.name_spans += 1
            else:
                row.unexplained_quotes += spans.kinds[span] == QUOTED
                row.unexplained_spans_before += span < song
                row.unexplained_spans_after += span > song
