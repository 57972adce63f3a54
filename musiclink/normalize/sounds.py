"""Respells phrases by how they sound, so that two romanisations of one title, or a loanword and its source, meet."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from musiclink.core.compiled import lean_kernel
from musiclink.core.hashing import EMPTY, SEED, hash_letters
from musiclink.normalize.phrases import Phrases

# The letters, and 0 for what is none: a word's end, or a digit.
SIGNS = 27
IS_VOWEL = np.array([chr(code) in "aeiou" for code in range(256)])
WORD_END = "_"
REMEMBERED_WORDS = 2**15
SOUND_SEED = np.uint64(0xD6E8FEB86659FD93)


class Respellings(NamedTuple):
    """The tables of rules/sounds.toml."""

    variants: np.ndarray
    consonants: np.ndarray


class Respelled(NamedTuple):
    """Each phrase as one run of letters. A doubled letter counts once."""

    starts: np.ndarray
    letters: np.ndarray
    words: np.ndarray  # a hash for each of the phrases' words


def respelling_table(spellings: Mapping[str, str]) -> np.ndarray:
    """For any three signs: how many of them the longest rule takes, and the two letters, or fewer, that it gives."""
    table = np.zeros((SIGNS, SIGNS, SIGNS, 3), np.uint8)
    kept = {chr(code): chr(code) for code in range(ord("a"), ord("z") + 1)}
    for signs, sound in sorted((kept | dict(spellings)).items(), key=lambda rule: len(rule[0])):
        place = tuple(0 if sign == WORD_END else ord(sign) - 96 for sign in signs)
        table[place] = len(signs.rstrip(WORD_END)), *sound.encode().ljust(2, b"\0")
    return table


def respelled(phrases: Phrases, table: np.ndarray) -> Respelled:
    starts, letters = np.zeros(len(phrases.keys) + 1, np.int32), np.empty(2 * len(phrases.letters), np.uint8)
    room = Respelled(starts, letters, np.empty_like(phrases.words))
    _respell(phrases, table, room, np.zeros((min(len(phrases.words) + 1, REMEMBERED_WORDS), 4), np.uint64))
    return room._replace(letters=room.letters[: room.starts[-1]])


def sound_keys(sounds: Respelled) -> np.ndarray:
    """For each phrase, a hash of its sound. 0 where that is a single letter."""
    _hash(sounds, keys := np.empty(len(sounds.starts) - 1, np.uint64))
    return keys


@lean_kernel
def _hash(sounds: Respelled, keys: np.ndarray) -> None:
    for phrase in range(len(keys)):
        start, stop = np.int64(sounds.starts[phrase]), np.int64(sounds.starts[phrase + 1])
        keys[phrase] = hash_letters(SOUND_SEED, sounds.letters, start, stop) if stop - start > 1 else EMPTY


@lean_kernel
def _respell(phrases: Phrases, table: np.ndarray, room: Respelled, remembered: np.ndarray) -> None:
    """Most words come again and again. A row of `remembered` has a word, where its sound was written, and its hash."""
    count, slots = np.uint64(0), np.uint64(len(remembered))
    for phrase in range(len(phrases.keys)):
        for word in range(phrases.phrase_starts[phrase], phrases.phrase_starts[phrase + 1]):
            known = remembered[(phrases.words[word] >> np.uint64(32)) * slots >> np.uint64(32)]
            if known[0] == phrases.words[word]:
                for at in range(known[1], known[2]):
                    room.letters[count] = room.letters[at]
                    count += np.uint64(1)
            else:
                start, stop = np.int64(phrases.word_starts[word]), np.int64(phrases.word_starts[word + 1])
                end = _respell_word(phrases.letters, start, stop, table, room.letters, np.int64(count))
                known[0], known[1], known[2] = phrases.words[word], count, end
                known[3], count = hash_letters(SEED, room.letters, np.int64(count), end), np.uint64(end)
            room.words[word] = known[3]
        room.starts[phrase + 1] = count


@lean_kernel
def _respell_word(letters: np.ndarray, at: int, stop: int, table: np.ndarray, sounds: np.ndarray, count: int) -> int:
    """Writes into `sounds` from `count` on, and returns where it stopped."""
    last = 0
    while at < stop:
        if letters[at] < 97:
            sounds[count] = letters[at]
            at, count = at + 1, count + 1
            continue
        second: Any = max(np.int64(letters[at + 1]) - 96, 0) if at + 1 < stop else 0
        third: Any = max(np.int64(letters[at + 2]) - 96, 0) if at + 2 < stop else 0
        rule = table[letters[at] - 96, second, third]
        at += rule[0]
        for place in range(1, 3):
            if rule[place] and rule[place] != last:
                last = sounds[count] = rule[place]
                count += 1
        # A vowel that is left out still parts the consonants on either side of it.
        if IS_VOWEL[letters[at - 1]] and not IS_VOWEL[last]:
            last = 0
    return count
