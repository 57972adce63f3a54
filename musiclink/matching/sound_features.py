"""How alike two titles, and two sets of names, sound."""

from typing import Any

import numpy as np

from musiclink.core.compiled import inlined, lean_kernel
from musiclink.matching.feature_table import EITHER, RISES, Columns, Features, as_columns, blank_records
from musiclink.matching.similarity import letter_ratio, phrases_of
from musiclink.matching.title_features import FORM_HANDICAP
from musiclink.normalize import Cleaned, CleanRecordings
from musiclink.normalize.phrases import Phrases
from musiclink.normalize.sounds import Respelled, Respellings, respelled
from musiclink.normalize.titles import CUT, PIECE, RAW

TITLE_SOUND_FEATURES: Features = {
    # Of the two forms that sound most alike.
    "sound_ratio": RISES,
    "consonant_ratio": RISES,
    "consonants": EITHER,
    # How well the shorter of two forms is the opening of the longer; its letters; and the line's over the work's.
    "opening_ratio": RISES,
    "opening_letters": EITHER,
    "opening_share": EITHER,
}
NAME_SOUND_FEATURES: Features = {"name_sound_ratio": RISES, "name_sound_letters": EITHER}
SOUND_FEATURES: Features = {**TITLE_SOUND_FEATURES, **NAME_SOUND_FEATURES}
# Two names' letters in any order, as where one side puts the surname first, count for this much less.
ANY_ORDER = 0.1
SAME_SOUND = 0.85
FEWEST_NAME_LETTERS = 3


def compare_title_sounds(
    recordings: CleanRecordings, works: Cleaned, rows: np.ndarray, work_rows: np.ndarray
) -> Columns:
    found = blank_records(TITLE_SOUND_FEATURES, len(rows))
    ours, theirs = (_heard(side.titles, recordings.respellings) for side in (recordings, works))
    _compare_titles(*ours, rows, *theirs, work_rows, np.zeros(256, np.uint64), found)
    return as_columns(found)


def compare_name_sounds(
    recordings: CleanRecordings, works: Cleaned, rows: np.ndarray, work_rows: np.ndarray
) -> tuple[Columns, np.ndarray]:
    """Only where a side is not in Latin letters. Also gives the key of the work's name that sounds the same, or 0."""
    found, keys = blank_records(NAME_SOUND_FEATURES, len(rows)), np.zeros(len(rows), np.uint64)
    found[:] = 0
    scripts = (recordings.name_scripts | recordings.title_scripts)[rows] | works.name_scripts[work_rows]
    if len(pairs := np.flatnonzero(scripts)):
        ours = _heard(recordings.names, recordings.respellings)
        for names in (works.writers, works.acts):
            theirs = _heard(names, recordings.respellings)
            _compare_names(*ours, rows, *theirs, work_rows, pairs, np.zeros(256, np.uint64), found, keys)
    return as_columns(found), keys


def _heard(phrases: Phrases, respellings: Respellings) -> tuple[Phrases, Respelled, Respelled]:
    return phrases, respelled(phrases, respellings.variants), respelled(phrases, respellings.consonants)


@inlined
def _sound(sounds: Respelled, phrase: int) -> np.ndarray:
    return sounds.letters[sounds.starts[phrase] : sounds.starts[phrase + 1]]


@lean_kernel
def _ratio(a: np.ndarray, b: np.ndarray, masks: np.ndarray) -> float:
    return letter_ratio(a, b, masks) if len(a) and len(b) else 0.0


@lean_kernel
def _compare_titles(
    a: Phrases,
    a_sounds: Respelled,
    a_consonants: Respelled,
    rows: np.ndarray,
    b: Phrases,
    b_sounds: Respelled,
    b_consonants: Respelled,
    others: np.ndarray,
    masks: np.ndarray,
    found: Any,
) -> None:
    for pair in range(len(rows)):
        row, best, best_opening = found[pair], -1.0, -1.0
        row.sound_ratio = row.consonant_ratio = row.consonants = 0
        row.opening_ratio = row.opening_letters = row.opening_share = 0
        for form in phrases_of(a, rows[pair]):
            for other in phrases_of(b, others[pair]):
                kind, other_kind = a.kinds[form], b.kinds[other]
                handicap = FORM_HANDICAP[kind] + FORM_HANDICAP[other_kind]
                if kind in (RAW, CUT) or other_kind == RAW or min(kind, other_kind) >= PIECE or 1 - handicap <= best:
                    continue
                ours, theirs = _sound(a_sounds, form), _sound(b_sounds, other)
                our_consonants, their_consonants = _sound(a_consonants, form), _sound(b_consonants, other)
                sound, consonants = _ratio(ours, theirs, masks), _ratio(our_consonants, their_consonants, masks)
                if (sound + consonants) / 2 - handicap > best:
                    best = (sound + consonants) / 2 - handicap
                    row.sound_ratio, row.consonant_ratio = sound, consonants
                    row.consonants = min(len(our_consonants), len(their_consonants))
                letters = min(len(ours), len(theirs))
                opening = _ratio(ours[:letters], theirs[:letters], masks)
                # A longer opening that nearly agrees says more than a short one that quite does.
                if opening * letters / (letters + 3) - handicap > best_opening and letters:
                    best_opening = opening * letters / (letters + 3) - handicap
                    row.opening_ratio, row.opening_letters, row.opening_share = (
                        opening,
                        letters,
                        len(ours) / len(theirs),
                    )


@lean_kernel
def _compare_names(
    a: Phrases,
    a_sounds: Respelled,
    a_consonants: Respelled,
    rows: np.ndarray,
    b: Phrases,
    b_sounds: Respelled,
    b_consonants: Respelled,
    others: np.ndarray,
    pairs: np.ndarray,
    masks: np.ndarray,
    found: Any,
    keys: np.ndarray,
) -> None:
    for pair in pairs:
        row = found[pair]
        for name in phrases_of(a, rows[pair]):
            for other in phrases_of(b, others[pair]):
                ours, theirs = _sound(a_sounds, name), _sound(b_sounds, other)
                letters = min(len(ours), len(theirs))
                if letters < FEWEST_NAME_LETTERS or (a.tags[name] and b.tags[other] and a.tags[name] != b.tags[other]):
                    continue
                consonants = _ratio(_sound(a_consonants, name), _sound(b_consonants, other), masks)
                ratio = max((_ratio(ours, theirs, masks) + consonants) / 2, _shared(ours, theirs, masks) - ANY_ORDER)
                if ratio > row.name_sound_ratio:
                    row.name_sound_ratio, row.name_sound_letters = ratio, letters
                    keys[pair] = b.keys[other] if ratio >= SAME_SOUND else np.uint64(0)


@lean_kernel
def _shared(a: np.ndarray, b: np.ndarray, counts: np.ndarray) -> float:
    """The share of their neighbouring letters that both have, in any order. `counts` is 256 zeros to work in."""
    for at in range(len(a) - 1):
        counts[(a[at] * 31 + a[at + 1]) & 255] += np.uint64(1)
    shared = 1
    for at in range(len(b) - 1):
        if counts[(b[at] * 31 + b[at + 1]) & 255]:
            counts[(b[at] * 31 + b[at + 1]) & 255] -= np.uint64(1)
            shared += 1
    for at in range(len(a) - 1):
        counts[(a[at] * 31 + a[at + 1]) & 255] = 0
    return min(2 * shared / (len(a) + len(b) - 2), 1.0)
