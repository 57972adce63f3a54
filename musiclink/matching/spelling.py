"""Tells a misspelt title from another title that merely looks like it."""

from functools import cache

import numpy as np

from musiclink.catalogue.blocking.postings import spread
from musiclink.core.compiled import lean_kernel
from musiclink.core.hashing import SEED, hash_letters
from musiclink.core.schemas import LIST_SEPARATOR
from musiclink.core.tallies import Tally, paired
from musiclink.normalize import Cleaned, CleanRecordings
from musiclink.normalize.phrases import DIGIT_SHAPE, Phrases
from musiclink.normalize.real_words import languages_of
from musiclink.normalize.scripts import written_differently
from musiclink.normalize.text import are_few_and_plain, repaired

# Only a pair whose titles are this much alike could be taken for a misspelling.
LOOK_ALIKE = 0.6
BEYOND_ASCII = r"[[\p{L}\p{M}]--\p{ASCII}]"


def are_written_differently(
    recordings: CleanRecordings, works: Cleaned, rows: np.ndarray, work_rows: np.ndarray
) -> np.ndarray:
    """For each pair: whether the titles share a script and differ in it, as "Mất" and "Mắt" do."""
    ours, theirs, found = recordings.written_titles, works.written_titles, np.zeros(len(rows), bool)
    if are_few_and_plain(ours):
        return found
    is_marked = [titles.str.contains(BEYOND_ASCII).fill_null(False).to_numpy() for titles in (ours, theirs)]
    pairs = np.flatnonzero(is_marked[0][rows] & is_marked[1][work_rows])
    # The same two titles meet again and again, as a song has many versions and a title many works.
    compared = cache(lambda title, others: written_differently(title, others.split(LIST_SEPARATOR)))
    texts = zip(repaired(ours.gather(rows[pairs])), repaired(theirs.gather(work_rows[pairs])), strict=True)
    found[pairs] = [compared(title, others) for title, others in texts]
    return found


def have_other_words(titles: Phrases, forms: np.ndarray, work_titles: Phrases, work_forms: np.ndarray) -> np.ndarray:
    """For each pair of forms: whether both are real words of one language, and each has a word that the other lacks.

    A plural is not another word.
    """
    if not len(forms):
        return np.zeros(0, bool)
    sides = _words(titles, forms), _words(work_titles, work_forms)
    shared_languages = np.full(len(forms), ~np.uint32(0))
    for pairs, _, languages in sides:
        np.bitwise_and.at(shared_languages, pairs, languages)
    found = shared_languages > 0
    for (pairs, words, _), (_, others, _) in (sides, sides[::-1]):
        found &= np.bincount(pairs[Tally(others)[words] == 0], minlength=len(forms)) > 0
    return found


def _words(titles: Phrases, forms: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each word of these forms: its pair, a hash of its singular and that pair, and its languages."""
    pairs, words = spread(titles.phrase_starts[forms], np.diff(titles.phrase_starts)[forms])
    _singulars(titles, words, singulars := np.empty(len(words), np.uint64))
    languages = np.where(titles.shapes[words] == DIGIT_SHAPE, ~np.uint32(0), languages_of(titles.words[words]))
    return pairs, paired(singulars, pairs), languages.astype(np.uint32)


@lean_kernel
def _singulars(titles: Phrases, words: np.ndarray, hashes: np.ndarray) -> None:
    for at in range(len(words)):
        start, stop = np.int64(titles.word_starts[words[at]]), np.int64(titles.word_starts[words[at] + 1])
        hashes[at] = hash_letters(
            SEED, titles.letters, start, stop - (stop - start > 3 and titles.letters[stop - 1] == ord("s"))
        )
