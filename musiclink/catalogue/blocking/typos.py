"""A short title with a typo may share no word with its work, so it also asks for the titles one edit away."""

from collections.abc import Callable

import numpy as np

from musiclink.catalogue.blocking.postings import Terms
from musiclink.core.compiled import kernel, lean_kernel
from musiclink.core.hashing import EMPTY, build_table, extend, hash_letters, slot_of
from musiclink.normalize.phrases import KEY_SEED, Phrases

SHORTEST, LONGEST = 4, 40
MOST_WORDS = 2
MOST_NEIGHBOURS = 8
# A letter put in, a letter replaced, two letters swapped, a letter left out.
EDITS_PER_PLACE = 26 + 26 + 1 + 1


@kernel
def with_neighbours(terms: Terms, titles: Phrases, table: np.ndarray, weight: float) -> Terms:
    """Adds the keys in `table` that are one edit from a row's first form, where that form itself is not there."""
    most = len(terms.hashes) + MOST_NEIGHBOURS * len(terms.starts)
    starts, hashes = np.zeros_like(terms.starts), np.empty(most, np.uint64)
    weights, is_key = np.full(most, weight, np.float32), np.ones(most, np.bool_)
    edits = np.empty(EDITS_PER_PLACE * (LONGEST + 1), np.uint64)
    count = 0
    for row in range(len(starts) - 1):
        for term in range(terms.starts[row], terms.starts[row + 1]):
            hashes[count], weights[count], is_key[count] = terms.hashes[term], terms.weights[term], terms.is_key[term]
            count += 1
        count += _keep(edits[: _edits(titles, row, table, edits)], table, hashes[count : count + MOST_NEIGHBOURS])
        starts[row + 1] = count
    return Terms(starts, hashes[:count], weights[:count], is_key[:count])


def near_titles(titles: Phrases, works_titled: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """A table for `with_neighbours`, where there is none of the whole catalogue: just the keys that it will find."""
    held = titles.keys[works_titled(titles.keys) > 0]
    edited = _edited_keys(titles, build_table(held)[0])
    return build_table(np.concatenate([held, edited[works_titled(edited) > 0]]))[0]


@kernel
def _edited_keys(titles: Phrases, table: np.ndarray) -> np.ndarray:
    rows = len(titles.row_starts) - 1
    keys, count = np.empty(EDITS_PER_PLACE * (LONGEST + 1) * rows, np.uint64), 0
    for row in range(rows):
        count += _edits(titles, row, table, keys[count:])
    return keys[:count].copy()


@lean_kernel
def _edits(titles: Phrases, row: int, table: np.ndarray, keys: np.ndarray) -> int:
    form = titles.row_starts[row]
    if form == titles.row_starts[row + 1] or table[slot_of(table, titles.keys[form])] != EMPTY:
        return 0
    first, stop = titles.phrase_starts[form], titles.phrase_starts[form + 1]
    letters, start, end = titles.letters, titles.word_starts[first], titles.word_starts[stop]
    if stop - first > MOST_WORDS or not SHORTEST <= end - start <= LONGEST:
        return 0
    count, before = 0, KEY_SEED
    for at in range(start, end + 1):
        for letter in range(ord("a"), ord("z") + 1):
            keys[count] = hash_letters(extend(before, letter), letters, at, end)
            keys[count + 1] = hash_letters(extend(before, letter), letters, at + 1, end)
            count += 2
        if at + 1 < end:
            keys[count] = hash_letters(extend(extend(before, letters[at + 1]), letters[at]), letters, at + 2, end)
            count += 1
        if at < end:
            keys[count] = hash_letters(before, letters, at + 1, end)
            count += 1
            before = extend(before, letters[at])
    return count


@lean_kernel
def _keep(keys: np.ndarray, table: np.ndarray, found: np.ndarray) -> int:
    count = 0
    for key in keys:
        is_new = count < len(found) and table[slot_of(table, key)] != EMPTY
        for earlier in range(count):
            is_new &= found[earlier] != key
        if is_new:
            found[count] = key
            count += 1
    return count
