"""Which languages have a word. A misspelling is in none, whereas "eine" and "keine" are both German."""

from functools import cache

import numpy as np

from musiclink.core.resources import shipped

REAL_WORDS_FILE = "lists/real_words.npy"


def short_hashes(words: np.ndarray) -> np.ndarray:
    return (words >> np.uint64(32)).astype(np.uint32)


def languages_of(words: np.ndarray) -> np.ndarray:
    """For each word's hash, a bit for each language."""
    (known, languages), wanted = _real_words(), short_hashes(words)
    places = np.searchsorted(known, wanted).clip(max=len(known) - 1)
    return np.where(known[places] == wanted, languages[places], 0)


@cache
def _real_words() -> np.ndarray:
    return np.asarray(np.load(shipped("rules") / REAL_WORDS_FILE, "r"))
