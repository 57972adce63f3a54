"""A short title with a typo may share no word with its work, so it also asks for the titles one edit away."""

import numpy as np

from musiclink.blocking.postings import Terms
from musiclink.compiled import kernel, lean_kernel
from musiclink.hashing import EMPTY, extend, hash_letters, slot_of
from musiclink.normalize.phrases import KEY_SEED, Phrases

SHORTEST, LONGEST = 4, 40
MOST_WORDS = 2
MOST_NEIGHBOURS = 8


@kernel
def with_neighbours(terms: Terms, titles: Phrases, table: np.ndarray, weight: float) -> Terms:
    """Adds the keys in `table` that are one edit from a row's first form, where that form itself is not there."""
    most = len(terms.hashes) + MOST_NEIGHBOURS * len(terms.starts)
    starts, hashes = np.zeros_like(terms.starts), np.empty(most, np.uint64)
    weights, is_key = np.full(most, weight, np.float32), np.ones(most, np.bool_)
    count = 0
    for row in range(len(starts) - 1):
        for term in range(terms.starts[row], terms.starts[row + 1]):
            hashes[count], weights[count], is_key[count] = terms.hashes[term], terms.weights[term], terms.is_key[term]
            count += 1
        form = titles.row_starts[row]
        if form < titles.row_starts[row + 1] and table[slot_of(table, titles.keys[form])] == EMPTY:
            first, stop = titles.phrase_starts[form], titles.phrase_starts[form + 1]
            letters = titles.letters[titles.word_starts[first] : titles.word_starts[stop]]
            if stop - first <= MOST_WORDS and SHORTEST <= len(letters) <= LONGEST:
                count += _neighbours(letters, table, hashes[count : count + MOST_NEIGHBOURS])
        starts[row + 1] = count
    return Terms(starts, hashes[:count], weights[:count], is_key[:count])


@lean_kernel
def _neighbours(letters: np.ndarray, table: np.ndarray, found: np.ndarray) -> int:
    count, before, end = 0, KEY_SEED, len(letters)
    for at in range(end + 1):
        for letter in range(ord("a"), ord("z") + 1):
            count = _keep(hash_letters(extend(before, letter), letters, at, end), table, found, count)
            count = _keep(hash_letters(extend(before, letter), letters, at + 1, end), table, found, count)
        if at + 1 < end:
            swapped = extend(extend(before, letters[at + 1]), letters[at])
            count = _keep(hash_letters(swapped, letters, at + 2, end), table, found, count)
        if at < end:
            count = _keep(hash_letters(before, letters, at + 1, end), table, found, count)
            before = extend(before, letters[at])
    return count


@lean_kernel
def _keep(key: np.uint64, table: np.ndarray, found: np.ndarray, count: int) -> int:
    if count == len(found) or table[slot_of(table, key)] == EMPTY:
        return count
    for earlier in range(count):
        if found[earlier] == key:
            return count
    found[count] = key
    return count + 1
