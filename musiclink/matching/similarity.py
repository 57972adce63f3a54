"""How alike two words or phrases are, letter by letter."""

import numpy as np

from musiclink.core.compiled import inlined, lean_kernel
from musiclink.normalize.phrases import DIGIT_SHAPE, Phrases

ONE = np.uint64(1)
SHORTEST_FUZZY_WORD = 4
LIKE_WORDS = 0.75
# Of a phrase's words, and of a row's phrases. A bit can then stand for each, and a pair's cost is bounded.
MOST_COMPARED = 62


@lean_kernel
def letter_ratio(a: np.ndarray, b: np.ndarray, masks: np.ndarray) -> float:
    """Twice the longest common subsequence over both lengths, by Hyyrö's bit-parallel method (2004).

    `masks` is 256 zeros to work in. Past their common start, only 64 letters of `a` can match.
    """
    same = 0
    while same < min(len(a), len(b)) and a[same] == b[same]:
        same += 1
    length = min(len(a) - same, 64)
    for at in range(length):
        masks[a[same + at]] |= ONE << np.uint64(at)
    row = ~np.uint64(0)
    for at in range(same, len(b)):
        matches = row & masks[b[at]]
        row = (row + matches) | (row - matches)
    common = same
    for at in range(length):
        masks[a[same + at]] = 0
        common += (row >> np.uint64(at)) & ONE == 0
    return 2 * common / (len(a) + len(b))


@inlined
def word_letters(phrases: Phrases, word: int) -> np.ndarray:
    return phrases.letters[phrases.word_starts[word] : phrases.word_starts[word + 1]]


@inlined
def phrase_letters(phrases: Phrases, phrase: int) -> np.ndarray:
    first, stop = phrases.phrase_starts[phrase], phrases.phrase_starts[phrase + 1]
    return phrases.letters[phrases.word_starts[first] : phrases.word_starts[stop]]


@lean_kernel
def words_of(phrases: Phrases, phrase: int) -> range:
    first = phrases.phrase_starts[phrase]
    return range(np.int64(first), np.int64(min(phrases.phrase_starts[phrase + 1], first + MOST_COMPARED)))


@lean_kernel
def phrases_of(phrases: Phrases, row: int) -> range:
    first = phrases.row_starts[row]
    return range(np.int64(first), np.int64(min(phrases.row_starts[row + 1], first + MOST_COMPARED)))


@lean_kernel
def rarity_of(phrases: Phrases, phrase: int) -> float:
    total = 0.0
    for word in words_of(phrases, phrase):
        total += phrases.rarities[word]
    return total


@lean_kernel
def may_be_alike(shape: int, other: int) -> bool:
    """Whether at most three letters are in one and not in the other. A number is like nothing but itself."""
    differing = shape ^ other
    for _ in range(3):
        differing &= differing - 1
    return differing == 0 and (shape | other) & DIGIT_SHAPE == 0


@lean_kernel
def word_similarity(a: Phrases, i: int, b: Phrases, j: int, masks: np.ndarray) -> float:
    """1 for the same word, a little less for a misspelling, else 0."""
    if a.words[i] == b.words[j]:
        return 1.0
    if not may_be_alike(a.shapes[i], b.shapes[j]):
        return 0.0
    one, other = word_letters(a, i), word_letters(b, j)
    if max(len(one), len(other)) < SHORTEST_FUZZY_WORD:
        return 0.0
    ratio = letter_ratio(one, other, masks)
    return ratio if ratio >= LIKE_WORDS else 0.0


@lean_kernel
def holds_word(phrases: Phrases, row: int, word: np.uint64) -> bool:
    first, stop = phrases.row_starts[row], phrases.row_starts[row + 1]
    found = False
    for at in range(phrases.phrase_starts[first], phrases.phrase_starts[stop]):
        found |= phrases.words[at] == word
    return found
