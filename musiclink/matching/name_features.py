"""Aligns the names of a recording with those of a work, person by person."""

from typing import Any

import numpy as np

from musiclink.core.compiled import lean_kernel
from musiclink.matching.feature_table import EITHER, FALLS, RISES, Columns, Features, as_columns, blank_records
from musiclink.matching.similarity import (
    MOST_COMPARED,
    holds_word,
    letter_ratio,
    may_be_alike,
    phrase_letters,
    phrases_of,
    rarity_of,
    word_letters,
    word_similarity,
    words_of,
)
from musiclink.normalize import Cleaned, CleanRecordings
from musiclink.normalize.names import LISTED
from musiclink.normalize.phrases import DIGIT_SHAPE, Phrases

# The recording's credit, then the work's.
CREDIT_PAIRS = ("act_performer", "act_writer", "writer_writer", "writer_performer")
# Similarity is from 0 to 1. Evidence is the rarity of what matched: a shared "Tchaikovsky" tells more than a "Smith".
ALIGNMENT: Features = dict.fromkeys(
    ("similarity", "evidence", "total_evidence", "recording_share", "work_share"), RISES
)
NAME_FEATURES: Features = {
    **{f"{credits}_{measure}": slope for credits in CREDIT_PAIRS for measure, slope in ALIGNMENT.items()},
    "mention_evidence": RISES,
    "name_tags_differ": FALLS,  # two names are alike but for Jr. and Sr., or their Chinese characters
    **dict.fromkeys(("acts", "writers", "work_performers", "work_writers"), EITHER),
}
SHARED_NAME = np.dtype([("key", np.uint64), ("evidence", np.float32), ("tags_differ", np.bool_)], align=True)
SAME_PERSON = 0.65
LIKE_NAMES = 0.9
INITIAL_EVIDENCE = 2.0
ACRONYM_EVIDENCE = 3.0  # for each letter


def compare_names(
    recordings: CleanRecordings, works: Cleaned, rows: np.ndarray, work_rows: np.ndarray
) -> tuple[Columns, np.ndarray]:
    """NAME_FEATURES for each pair of rows.

    Also gives the key of the work's name that is most surely on the line, or 0.
    """
    credits = {
        "act_performer": (recordings.acts, works.acts),
        "act_writer": (recordings.acts, works.writers),
        "writer_writer": (recordings.writers, works.writers),
        "writer_performer": (recordings.writers, works.acts),
    }
    masks, shared = np.zeros(256, np.uint64), np.zeros(len(rows), SHARED_NAME)
    aligned: Columns = {}
    for name, (ours, theirs) in credits.items():
        _align_all(ours, rows, theirs, work_rows, masks, found := blank_records(ALIGNMENT, len(rows)), shared)
        aligned |= as_columns(found, f"{name}_")
    mentioned = np.zeros(len(rows), np.float32)
    for names in (works.acts, works.writers):
        _mention_all(recordings.mentions, rows, names, works.titles, work_rows, mentioned, shared)
    features = dict(
        aligned,
        name_tags_differ=shared["tags_differ"].astype(np.float32),
        mention_evidence=mentioned,
        acts=_listed_names(recordings.acts)[rows],
        writers=_listed_names(recordings.writers)[rows],
        work_performers=_listed_names(works.acts)[work_rows],
        work_writers=_listed_names(works.writers)[work_rows],
    )
    return features, shared["key"].copy()


def _listed_names(names: Phrases) -> np.ndarray:
    so_far, starts = np.concatenate([[0], np.cumsum(names.kinds == LISTED)]), names.row_starts
    return (so_far[np.minimum(starts[1:], starts[:-1] + MOST_COMPARED)] - so_far[starts[:-1]]).astype(np.float32)


@lean_kernel
def _align_all(
    a: Phrases,
    rows: np.ndarray,
    b: Phrases,
    others: np.ndarray,
    masks: np.ndarray,
    found: np.ndarray,
    shared: np.ndarray,
) -> None:
    for pair in range(len(rows)):
        _align(a, rows[pair], b, others[pair], masks, found[pair], shared[pair])


@lean_kernel
def _mention_all(
    mentions: Phrases,
    rows: np.ndarray,
    names: Phrases,
    work_titles: Phrases,
    works: np.ndarray,
    found: np.ndarray,
    shared: np.ndarray,
) -> None:
    for pair in range(len(rows)):
        found[pair] = max(found[pair], _mention(mentions, rows[pair], names, work_titles, works[pair], shared[pair]))


@lean_kernel
def _listed(names: Phrases, row: int) -> float:
    count = 0.0
    for name in phrases_of(names, row):
        count += names.kinds[name] == LISTED
    return count


@lean_kernel
def _align(a: Phrases, row: int, b: Phrases, other: int, masks: np.ndarray, aligned: Any, shared: Any) -> None:
    best = best_evidence = total = matched = other_matched = 0.0
    found = 0
    for other_name in phrases_of(b, other):
        its_best = its_evidence = 0.0
        for name in phrases_of(a, row):
            similarity, evidence = _person_match(a, name, b, other_name, masks)
            if a.tags[name] and b.tags[other_name] and a.tags[name] != b.tags[other_name]:
                shared.tags_differ |= similarity == 1
                continue
            if similarity >= SAME_PERSON and evidence > shared.evidence:
                shared.key, shared.evidence = b.keys[other_name], evidence
            its_best, its_evidence = max(its_best, similarity), max(its_evidence, similarity * evidence)
            if similarity >= SAME_PERSON:
                found |= 1 << (name - a.row_starts[row])
        best, best_evidence = max(best, its_best), max(best_evidence, its_evidence)
        if its_best >= SAME_PERSON and b.kinds[other_name] == LISTED:
            total += its_evidence
            other_matched += 1
    while found:
        matched += found & 1
        found >>= 1
    aligned.similarity, aligned.evidence, aligned.total_evidence = best, best_evidence, total
    aligned.recording_share = min(matched / max(_listed(a, row), 1), 1)
    aligned.work_share = other_matched / max(_listed(b, other), 1)


@lean_kernel
def _person_match(a: Phrases, name: int, b: Phrases, other: int, masks: np.ndarray) -> tuple[float, float]:
    """Similarity and evidence. Words pair up in any order; an initial counts only beside a word that matches."""
    if a.keys[name] == b.keys[other]:
        return 1.0, rarity_of(a, name)
    matched = evidence = 0.0
    taken = other_taken = shape = other_shape = 0
    first, other_first = a.phrase_starts[name], b.phrase_starts[other]
    for word in words_of(a, name):
        shape |= a.shapes[word]
        for other_word in words_of(b, other):
            other_shape |= b.shapes[other_word]
            if other_taken >> (other_word - other_first) & 1 or taken >> (word - first) & 1:
                continue
            if a.words[word] == b.words[other_word] or may_be_alike(a.shapes[word], b.shapes[other_word]):
                # One letter parts two names ("Jonas", "Jones") far more often than two titles.
                similarity = 2 * word_similarity(a, word, b, other_word, masks) - 1
                if similarity > 0 and (len(word_letters(a, word)) > 1 or a.shapes[word] == DIGIT_SHAPE):
                    taken |= 1 << (word - first)
                    other_taken |= 1 << (other_word - other_first)
                    matched += similarity
                    evidence += similarity * min(a.rarities[word], b.rarities[other_word])

    words, other_words = len(words_of(a, name)), len(words_of(b, other))
    similarity = 0.0
    if matched:
        abbreviated = max(
            _abbreviations(a, name, taken, b, other, other_taken), _abbreviations(b, other, other_taken, a, name, taken)
        )
        evidence += INITIAL_EVIDENCE * abbreviated
        fewest = min(words, other_words)
        # A lone word in a longer name is often chance: "Drake" and "Nick Drake".
        fit = 1.0 if words == other_words else 0.7 if fewest == 1 else 0.95
        similarity = min((matched + 0.8 * abbreviated) / fewest, 1) * fit
    if words != other_words and may_be_alike(shape & ~DIGIT_SHAPE, other_shape & ~DIGIT_SHAPE):
        ratio = letter_ratio(phrase_letters(a, name), phrase_letters(b, other), masks)
        if ratio >= max(LIKE_NAMES, similarity):
            return ratio, min(rarity_of(a, name), rarity_of(b, other))
    if (words == 1 and _is_acronym(a, first, b, other)) or (other_words == 1 and _is_acronym(b, other_first, a, name)):
        return 1.0, ACRONYM_EVIDENCE * max(words, other_words)
    return similarity, evidence


@lean_kernel
def _abbreviations(a: Phrases, name: int, taken: int, b: Phrases, other: int, other_taken: int) -> int:
    """How many of the name's unmatched words begin one of the other's: "Chris", "J.", or the "J.S." of Bach."""
    count = 0
    for word in words_of(a, name):
        if taken >> (word - a.phrase_starts[name]) & 1:
            continue
        short = word_letters(a, word)
        needed = 1 if len(short) <= 2 else len(short)
        for other_word in words_of(b, other):
            bit, long = 1 << (other_word - b.phrase_starts[other]), word_letters(b, other_word)
            same = 0
            while same < min(needed, len(long)) and short[same] == long[same]:
                same += 1
            if same == needed and not other_taken & bit:
                other_taken |= bit
                count += 1
                break
    return count


@lean_kernel
def _is_acronym(a: Phrases, word: int, b: Phrases, name: int) -> bool:
    length = a.word_starts[word + 1] - a.word_starts[word]
    if length < 3 or length != len(words_of(b, name)):
        return False
    same = True
    for at in range(length):
        same &= a.letters[a.word_starts[word] + at] == b.letters[b.word_starts[b.phrase_starts[name] + at]]
    return same


@lean_kernel
def _mention(mentions: Phrases, recording: int, names: Phrases, work_titles: Phrases, work: int, shared: Any) -> float:
    """The rarest of the work's names that the recording's title holds, unless the work's own title does too."""
    best = 0.0
    for name in phrases_of(names, work):
        evidence = 0.0
        for word in words_of(names, name):
            if not holds_word(mentions, recording, names.words[word]):
                evidence = 0.0
                break
            if not holds_word(work_titles, work, names.words[word]):
                evidence += names.rarities[word]
        if evidence > shared.evidence:
            shared.key, shared.evidence = names.keys[name], evidence
        best = max(best, evidence)
    return best
