"""One BM25 field: which works hold each term, and which terms each work holds."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from musiclink.core.compiled import kernel
from musiclink.core.hashing import EMPTY, build_table, find_slots
from musiclink.normalize.phrases import LAST_KIND, Phrases


class Terms(NamedTuple):
    """Each row's distinct terms. A term is a word, the key of a whole phrase, or that of its sound."""

    starts: np.ndarray
    hashes: np.ndarray
    weights: np.ndarray
    is_key: np.ndarray


class Postings(NamedTuple):
    """A term is known by its slot in `table`."""

    table: np.ndarray
    term_starts: np.ndarray  # into `works`
    works: np.ndarray
    work_starts: np.ndarray  # into `terms`
    terms: np.ndarray


def terms_of(
    phrases: Phrases,
    *,
    words: Mapping[int, float],
    keys: Mapping[int, float],
    sounds: Mapping[int, float] | None = None,
    sound_keys: Sequence[np.ndarray] = (),
) -> Terms:
    """`words`, `keys` and `sounds` give the weights by kind of phrase; a kind that they lack yields no such term.

    Each of the `sound_keys` has a hash, or 0, for each phrase.
    """
    by_kind = [
        np.array([weights.get(kind, 0) for kind in range(LAST_KIND + 1)], np.float32)
        for weights in (words, keys, sounds or {})
    ]
    return Terms(
        *_terms(phrases, np.array(sound_keys, np.uint64).reshape(len(sound_keys), len(phrases.keys)), *by_kind)
    )


def build_postings(batches: Sequence[Terms]) -> Postings:
    """From the terms of consecutive batches of works."""
    lengths = np.concatenate([[0], *(np.diff(batch.starts) for batch in batches)])
    work_starts = np.cumsum(lengths, dtype=np.uint32)
    table, terms = build_table(np.concatenate([batch.hashes for batch in batches]))
    term_starts, works = _invert(terms, work_starts, len(table))
    return Postings(table, term_starts, works, work_starts, terms)


def holders(field: Postings, keys: np.ndarray) -> np.ndarray:
    """How many works hold each term."""
    slots = find_slots(field.table, keys)
    return field.term_starts[slots + 1] - field.term_starts[slots]


def holding(field: Postings, keys: np.ndarray, most: int | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of a place in `keys` and a work that holds that term: the first `most` works of each."""
    each, places = spread(field.term_starts[find_slots(field.table, keys)], np.minimum(holders(field, keys), most))
    return each, field.works[places]


def spread(starts: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For every place in these ranges: which range it is in, and the place."""
    starts, counts = starts.astype(np.int64), counts.astype(np.int64)
    each = np.repeat(np.arange(len(starts)), counts)
    return each, (starts + counts - np.cumsum(counts))[each] + np.arange(len(each))


@kernel
def _terms(
    phrases: Phrases,
    sound_keys: np.ndarray,
    word_weights: np.ndarray,
    key_weights: np.ndarray,
    sound_weights: np.ndarray,
) -> tuple[np.ndarray, ...]:
    most = len(phrases.words) + len(phrases.keys) + sound_keys.size
    starts = np.zeros(len(phrases.row_starts), np.int32)
    hashes, weights, is_key = np.empty(most, np.uint64), np.empty(most, np.float32), np.empty(most, np.bool_)
    count = 0
    for row in range(len(starts) - 1):
        for phrase in range(phrases.row_starts[row], phrases.row_starts[row + 1]):
            kind, stop = phrases.kinds[phrase], phrases.phrase_starts[phrase + 1]
            for word in range(phrases.phrase_starts[phrase], stop + 1 + len(sound_keys)):
                if word < stop:
                    term, weight = phrases.words[word], word_weights[kind]
                elif word == stop:
                    term, weight = phrases.keys[phrase], key_weights[kind]
                else:
                    term, weight = sound_keys[word - stop - 1, phrase], sound_weights[kind]
                wanted = weight > 0 and term != EMPTY
                for earlier in range(starts[row], count):
                    wanted &= hashes[earlier] != term
                if wanted:
                    hashes[count], weights[count], is_key[count] = term, weight, word == stop
                    count += 1
        starts[row + 1] = count
    return starts, hashes[:count], weights[:count], is_key[:count]


@kernel
def _invert(terms: np.ndarray, work_starts: np.ndarray, slots: int) -> tuple[np.ndarray, np.ndarray]:
    """A counting sort, which leaves each term's works in rising order."""
    ends = np.zeros(slots + 2, np.uint32)
    for term in terms:
        ends[term + 2] += 1
    for slot in range(2, slots + 2):
        ends[slot] += ends[slot - 1]
    works = np.empty(len(terms), np.int32)
    for work in range(len(work_starts) - 1):
        for at in range(work_starts[work], work_starts[work + 1]):
            works[ends[terms[at] + 1]] = work
            ends[terms[at] + 1] += 1
    return ends[:-1], works
