"""How rare words are in the world, whatever the catalogue holds."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from musiclink.core.hashing import MIXER, PRIME, build_table, find_slots
from musiclink.normalize import Cleaned, Normalizer
from musiclink.normalize.phrases import Phrases

PARTS = ("hashes", "counts", "total")


@dataclass(frozen=True)
class Counts:
    """How many of `total` things hold each hash."""

    hashes: np.ndarray
    counts: np.ndarray
    total: int

    @classmethod
    def of(cls, hashes: np.ndarray, counts: np.ndarray, total: int) -> Counts:
        summed = pl.DataFrame({"hash": hashes, "count": counts}).group_by("hash").sum().sort("hash")
        # Seen once and never seen count alike, so that being in the training data is no evidence.
        summed = summed.filter(pl.col("count") > 1)
        return cls(summed["hash"].to_numpy(writable=True), summed["count"].cast(pl.UInt32).to_numpy(), total)

    @cached_property
    def _table(self) -> tuple[np.ndarray, np.ndarray]:
        table, slots = build_table(self.hashes)
        counts = np.ones(len(table), np.float32)
        counts[slots] = self.counts
        return table, counts

    def count(self, hashes: np.ndarray) -> np.ndarray:
        table, counts = self._table
        return counts[find_slots(table, hashes)]

    def weigh(self, phrases: Phrases) -> Phrases:
        """The phrases with each word's inverse document frequency."""
        return phrases._replace(rarities=np.log(np.float32(self.total) / self.count(phrases.words)))


@dataclass(frozen=True, eq=False)
class Rarity:
    title_words: Counts
    word_pairs: Counts
    name_words: Counts
    titles: Counts  # how often each was recorded

    @classmethod
    def learn(cls, titles: pl.DataFrame, names: pl.DataFrame, normalizer: Normalizer) -> Rarity:
        """`titles` has `title` and its `recordings`; `names` has `name`, and how many `people` bear it."""
        forms = normalizer.titles.forms(titles["title"])
        rows = np.flatnonzero(np.diff(forms.row_starts))
        clean = forms.row_starts[rows]
        distinct = clean[np.unique(forms.keys[clean], return_index=True)[1]]
        counted = np.repeat(np.isin(np.arange(len(forms.keys)), distinct), np.diff(forms.phrase_starts))
        once = np.ones(counted.sum(), np.int64)
        recorded = titles["recordings"].cast(pl.Int64).to_numpy()[rows]
        parts = normalizer.names.names(normalizer.names.fold(names["name"]))
        people = names["people"].cast(pl.Int64).to_numpy()
        return cls(
            Counts.of(forms.words[counted], once, len(distinct)),
            Counts.of(_word_pairs(forms)[counted], once, len(once)),
            Counts.of(
                parts.words, np.repeat(people, np.diff(parts.phrase_starts[parts.row_starts])), people.sum() // 2
            ),
            Counts.of(forms.keys[clean], recorded, recorded.sum()),
        )

    def weighed[Side: Cleaned](self, cleaned: Side) -> Side:
        acts, writers = self.name_words.weigh(cleaned.acts), self.name_words.weigh(cleaned.writers)
        return replace(cleaned, titles=self.title_words.weigh(cleaned.titles), acts=acts, writers=writers)

    def surprisals(self, titles: Phrases) -> np.ndarray:
        """For each form, how unlikely its words are to follow one another. "Step by Step" is a set phrase, which many
        writers come upon; "Paper Step" is not, though its words are as common.
        """
        counts = self.title_words.count(titles.words)
        before = np.roll(counts, 1)
        before[titles.phrase_starts[:-1]] = self.title_words.total
        following = (self.word_pairs.count(_word_pairs(titles)) - 1) / before
        chances = (following + counts / np.float32(self.word_pairs.total)) / 2
        return sum_by_phrase(titles, -np.log(chances))

    def save(self, path: Path) -> None:
        arrays = {f"{name}.{part}": getattr(counts, part) for name, counts in vars(self).items() for part in PARTS}
        np.savez_compressed(path, **arrays)

    @classmethod
    def load(cls, path: Path) -> Rarity:
        with np.load(path) as arrays:
            # Format 1 has no counts of whole titles, and its trees read none.
            saved = {"titles.hashes": np.empty(0, np.uint64), "titles.counts": np.empty(0), "titles.total": 0, **arrays}
        return cls(*(Counts(*(saved[f"{name}.{part}"] for part in PARTS)) for name in cls.__dataclass_fields__))


def sum_by_phrase(phrases: Phrases, per_word: np.ndarray) -> np.ndarray:
    return np.add.reduceat(per_word, phrases.phrase_starts[:-1])


def _word_pairs(titles: Phrases) -> np.ndarray:
    before = np.roll(titles.words, 1)
    before[titles.phrase_starts[:-1]] = 0
    return (before * PRIME + titles.words * MIXER) | np.uint64(1)
