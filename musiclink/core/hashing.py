"""64-bit hashes of words, and a table of them. Indexes and models store these, so a change outdates both."""

import numpy as np

from musiclink.core.compiled import kernel, lean_kernel

# FNV-1a's constants, and the finaliser of MurmurHash3, which spreads FNV's weak low bits.
SEED = np.uint64(0xCBF29CE484222325)
PRIME = np.uint64(0x100000001B3)
MIXER = np.uint64(0xFF51AFD7ED558CCD)
EMPTY = np.uint64(0)


@lean_kernel
def extend(state: np.uint64, letter: int) -> np.uint64:
    return (state ^ np.uint64(letter)) * PRIME


@lean_kernel
def finish(state: np.uint64) -> np.uint64:
    state = (state ^ (state >> np.uint64(33))) * MIXER
    return (state ^ (state >> np.uint64(33))) | np.uint64(1)


@lean_kernel
def hash_letters(state: np.uint64, letters: np.ndarray, start: int, stop: int) -> np.uint64:
    for at in range(start, stop):
        state = extend(state, letters[at])
    return finish(state)


@lean_kernel
def slot_of(table: np.ndarray, key: np.uint64) -> int:
    """Where the key is, or the empty slot where it would go."""
    last = len(table) - 1
    slot = np.int64(key >> np.uint64(24)) & last
    while table[slot] != key and table[slot] != EMPTY:
        slot = (slot + 1) & last
    return slot  # type: ignore[return-value]


@kernel
def build_table(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An open-addressing table of the keys, at most half full, and each key's slot."""
    size = 64
    while size < len(keys) // 12:
        size *= 2
    slots = np.empty(len(keys), np.int32)
    while True:
        table = np.zeros(size, np.uint64)
        room = size // 2
        for at in range(len(keys)):
            slot = slot_of(table, keys[at])
            slots[at] = slot
            if table[slot] == EMPTY:
                table[slot] = keys[at]
                room -= 1
                if room == 0:
                    break
        if room:
            return table, slots
        size *= 2


@kernel
def find_slots(table: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Each key's slot. An absent key gets an empty slot, so arrays kept per slot give their default for it."""
    slots = np.empty(len(keys), np.int32)
    for at in range(len(keys)):
        slots[at] = slot_of(table, keys[at])
    return slots
