"""Splits folded text into rows of phrases of words, held as flat arrays that compiled code can read.

A phrase is one form of a title, or one name in a credit.
"""

import string
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from musiclink.core.compiled import lean_kernel
from musiclink.core.hashing import EMPTY, SEED, build_table, extend, finish, hash_letters, slot_of

# What a byte does. A sign beyond ASCII is a tag: no part of a word, but part of its phrase's key.
# In the text, a byte from 1 to 7 opens a phrase of that kind.
SPACE, LETTER, DIGIT, SILENT, DOT, PHRASE_END, ROW_END = range(7)
LAST_KIND = 7
ENDS_PHRASE = -1
FIRST_BYTE_OF_TAG = 0xE0
DIGIT_SHAPE = 1 << 26
SHAPES = np.array([1 << (sign - 97) if 97 <= sign <= 122 else DIGIT_SHAPE for sign in range(256)], np.int32)
KEY_SEED = np.uint64(0x9E3779B97F4A7C15)


class Phrases(NamedTuple):
    row_starts: np.ndarray  # into the phrases
    phrase_starts: np.ndarray  # into the words
    kinds: np.ndarray
    keys: np.ndarray  # a hash that equal phrases share
    literals: np.ndarray  # a hash of the words as typed, before spellings were unified
    tags: np.ndarray  # a hash of the tags, in any order; 0 for none
    word_starts: np.ndarray  # into the letters
    words: np.ndarray  # hashes
    shapes: np.ndarray  # a bit for each letter that the word holds
    letters: np.ndarray  # without spaces, so that a phrase is one slice
    rarities: np.ndarray  # per word; empty until the matcher weighs them


class Dialect(NamedTuple):
    """How one kind of text is split."""

    roles: np.ndarray  # per byte
    special: np.ndarray  # a table of the words that change and the keys of the phrases that are dropped
    spelling_starts: np.ndarray  # per slot
    spelling_lengths: np.ndarray  # per slot; ENDS_PHRASE for a joining word
    spellings: np.ndarray
    any_order: bool  # names match in any word order; titles match with or without their spaces


def make_dialect(
    spellings: Mapping[str, str],
    *,
    any_order: bool,
    joining_signs: Iterable[str] = (),
    joining_words: Iterable[str] = (),
    dropped_phrases: Iterable[str] = (),
) -> Dialect:
    roles = np.full(256, SPACE, np.uint8)
    for signs, role in (
        (string.ascii_lowercase, LETTER),
        (string.digits, DIGIT),
        ("'`", SILENT),
        (".", DOT),
        ("".join(joining_signs) + "".join(map(chr, range(1, LAST_KIND + 1))), PHRASE_END),
        ("\n", ROW_END),
    ):
        roles[_bytes(signs)] = role

    changes = {word.lower(): spelling.lower() for word, spelling in spellings.items()}
    lengths = np.array([len(_bytes(spelling)) for spelling in changes.values()], np.int32)
    words = [*changes, *(word.lower() for word in joining_words)]
    hashes = np.array([hash_letters(SEED, _bytes(word), 0, len(_bytes(word))) for word in words], np.uint64)

    def with_dropped(keys: np.ndarray) -> Dialect:
        table, slots = build_table(np.concatenate([hashes, keys]))
        slot_starts, slot_lengths = np.zeros((2, len(table)), np.int32)
        slot_starts[slots[: len(changes)]] = np.cumsum(lengths) - lengths
        slot_lengths[slots[: len(changes)]] = lengths
        slot_lengths[slots[len(changes) : len(words)]] = ENDS_PHRASE
        return Dialect(roles, table, slot_starts, slot_lengths, _bytes("".join(changes.values())), any_order)

    dropped = pl.Series([phrase.lower() for phrase in dropped_phrases], dtype=pl.String)
    return with_dropped(split(dropped, with_dropped(np.empty(0, np.uint64))).keys)


def split(texts: pl.Series, dialect: Dialect) -> Phrases:
    """One row per text. Within a row, a phrase that repeats an earlier one is left out."""
    whole = texts.str.join("\n") if len(texts) > 1 else texts
    joined = (whole.cast(pl.Binary)[0] or b"") + b"\n" if len(texts) else b""
    # Sized for the worst case; pages that are never written cost nothing.
    most = len(joined) + 1
    room = Phrases(
        row_starts=np.zeros(len(texts) + 1, np.int32),
        phrase_starts=np.empty(most, np.int32),
        kinds=np.empty(most, np.uint8),
        keys=np.empty(most, np.uint64),
        literals=np.empty(most, np.uint64),
        tags=np.empty(most, np.uint64),
        word_starts=np.empty(most, np.int32),
        words=np.empty(most, np.uint64),
        shapes=np.empty(most, np.int32),
        letters=np.empty(most * max(1, int(dialect.spelling_lengths.max())), np.uint8),
        rarities=np.empty(0, np.float32),
    )
    phrases, words = _split(np.frombuffer(joined, np.uint8), dialect, room)
    lengths = (None, phrases + 1, *[phrases] * 4, words + 1, words, words, room.word_starts[words], None)
    return Phrases._make(array[:length] for array, length in zip(room, lengths, strict=True))


def phrase_table(phrases: Phrases) -> pl.DataFrame:
    """A line per phrase: its row, kind and key."""
    rows = np.repeat(np.arange(len(phrases.row_starts) - 1, dtype=np.uint32), np.diff(phrases.row_starts))
    return pl.DataFrame({"row": rows, "kind": phrases.kinds, "key": phrases.keys})


def phrase_texts(phrases: Phrases) -> pl.Series:
    """Each phrase's words, spelled out."""
    gaps = np.full(len(phrases.words), ord(" "), np.uint8)
    gaps[phrases.phrase_starts[1:] - 1] = ord("\n")
    text = np.insert(phrases.letters, phrases.word_starts[1:], gaps).tobytes().decode("ascii", "replace")
    return pl.Series([text]).str.split("\n").explode().head(len(phrases.keys))


def _bytes(text: str) -> np.ndarray:
    return np.frombuffer(bytearray(text.encode()), np.uint8)


@lean_kernel
def _split(text: np.ndarray, dialect: Dialect, room: Phrases) -> tuple[int, int]:
    """Fills `room`, and returns how many phrases and words there are."""
    roles, special = dialect.roles, dialect.special
    row_starts, phrase_starts, kinds, keys, literals, tags, word_starts, words, shapes, letters, _ = room
    phrase_starts[0] = word_starts[0] = 0
    row = phrase = word = at = dropped_length = 0
    kind, literal, tag = 1, SEED, EMPTY

    while at < len(text):
        role = roles[text[at]]
        if role in (LETTER, DIGIT):
            start = word_starts[word]
            at, stop, hashed, shape = _read_word(text, at, roles, letters, start)
            literal = extend(literal, hashed)
            slot = slot_of(special, hashed)
            length = stop - start if special[slot] == EMPTY else dialect.spelling_lengths[slot]
            if length > 0:
                if special[slot] != EMPTY:
                    for letter in range(length):
                        letters[start + letter] = dialect.spellings[dialect.spelling_starts[slot] + letter]
                    hashed, shape = _describe(letters, start, start + length)
                words[word], shapes[word], word_starts[word + 1] = hashed, shape, start + length
                word += 1
                continue
            dropped_length = stop - start
            if length != ENDS_PHRASE or word == phrase_starts[phrase]:
                continue
            role, next_kind = PHRASE_END, kind
        else:
            next_kind = text[at] if text[at] <= LAST_KIND else kind
            if text[at] >= FIRST_BYTE_OF_TAG:
                tag += hash_letters(SEED, text, at, at + 3)
            at += 1
            if role < PHRASE_END:
                continue

        first = phrase_starts[phrase]
        if word == first and dropped_length and phrase == row_starts[row]:
            # "The The" and "X" are names: where nothing else is left, the dropped word stays.
            word_starts[word + 1] = word_starts[word] + dropped_length
            words[word], shapes[word] = _describe(letters, word_starts[word], word_starts[word + 1])
            word += 1
        if word > first:
            key = _key(words, word_starts, letters, first, word, dialect.any_order)
            key = finish(key + tag) if tag else key
            is_new = special[slot_of(special, key)] == EMPTY
            for earlier in range(max(row_starts[row], phrase - 64), phrase):
                is_new &= keys[earlier] != key
            if is_new:
                keys[phrase], literals[phrase], tags[phrase], kinds[phrase] = key, literal, tag, kind
                phrase += 1
                phrase_starts[phrase] = word
            else:
                word = first
        kind, literal, tag, dropped_length = next_kind, SEED, EMPTY, 0
        if role == ROW_END:
            row += 1
            row_starts[row], kind = phrase, 1

    return phrase, word


@lean_kernel
def _read_word(
    text: np.ndarray, at: int, roles: np.ndarray, letters: np.ndarray, stop: int
) -> tuple[int, int, np.uint64, int]:
    """Copies a run of letters or of digits, and describes it on the way. "T.K.O." is one word; "A.Graham" is two."""
    role, run, state, shape = roles[text[at]], 0, SEED, 0
    while True:
        sign = text[np.uint64(at)]
        if roles[sign] == role:
            letters[np.uint64(stop)] = sign
            state, shape = extend(state, sign), shape | SHAPES[sign]
            stop += 1
            run += 1
        elif roles[sign] == DOT and run == 1 and role == roles[text[at + 1]] == LETTER != roles[text[at + 2]]:
            run = 0
        elif roles[sign] != SILENT:
            return at, stop, finish(state), shape
        at += 1


@lean_kernel
def _describe(letters: np.ndarray, start: int, stop: int) -> tuple[np.uint64, int]:
    """A word's hash and shape."""
    shape = 0
    for at in range(start, stop):
        shape |= SHAPES[letters[at]]
    return hash_letters(SEED, letters, start, stop), shape


@lean_kernel
def _key(
    words: np.ndarray, word_starts: np.ndarray, letters: np.ndarray, first: int, stop: int, any_order: bool
) -> np.uint64:
    if not any_order:
        return hash_letters(KEY_SEED, letters, word_starts[first], word_starts[stop])
    total = KEY_SEED
    for word in range(first, stop):
        total += words[word]
    return finish(total)
