"""Models that give each word one vector."""

import gzip
import mmap
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from musiclink.core.progress import Progress, silent
from musiclink.embeddings.models import VECTORISING

TEXTS_PER_REPORT = 1000
FLOAT = np.dtype("<f4")
FASTTEXT_MARK = struct.pack("<i", 793712314)


class StaticModel:
    """A text's vector is the mean of its known words' vectors, or zeros if it has none."""

    dimensions: int

    def known_vectors(self, text: str) -> list[np.ndarray]:
        raise NotImplementedError

    def encode(self, texts: Sequence[str], progress: Progress = silent) -> np.ndarray:
        vectors = np.zeros((len(texts), self.dimensions), np.float32)
        for row, text in enumerate(texts):
            if row % TEXTS_PER_REPORT == 0:
                progress(VECTORISING, row, len(texts))
            if known := self.known_vectors(text):
                vectors[row] = np.mean(known, axis=0)
        progress(VECTORISING, len(texts), len(texts))
        return vectors

    def word_vectors(self, words: Sequence[str]) -> np.ndarray:
        return self.encode(words)


class Word2Vec(StaticModel):
    """From a file in word2vec's binary format. Case and punctuation count, as in the authors' code."""

    def __init__(self, file: Path) -> None:
        reader = _Reader(file)
        count, self.dimensions = map(int, reader.until(b"\n").split())
        self.content, self.starts = reader.content, dict[bytes, int]()
        for _ in range(count):
            # Some writers end a vector with a new line.
            self.starts.setdefault(reader.until(b" ").lstrip(b"\n"), reader.skip(FLOAT.itemsize * self.dimensions))

    def known_vectors(self, text: str) -> list[np.ndarray]:
        words = (word for word in text.encode().split(b" ") if word in self.starts)
        return [np.frombuffer(self.content, FLOAT, self.dimensions, self.starts[word]) for word in words]


class FastText(StaticModel):
    """From a file in fastText's binary format. The authors look a whole record up as one word, by its n-grams."""

    def __init__(self, file: Path) -> None:
        reader = _Reader(file)
        # Files from before 2017 lack the mark and version, the count of pruned n-grams, and the flag for quantising.
        is_marked = reader.content[: len(FASTTEXT_MARK)] == FASTTEXT_MARK
        reader.skip(8 * is_marked)
        self.dimensions, self.buckets, self.shortest, self.longest = reader.numbers("<i28x3i12x")
        self.words, labels = reader.numbers("<i4xi8x")
        if labels:
            raise ValueError("it is a classifier, not a model of words")
        reader.skip(8 * is_marked)
        self.rows = dict[bytes, int]()
        for row in range(self.words):
            self.rows[reader.until(b"\0")] = row
            reader.skip(9)  # its count and kind
        reader.skip(is_marked)
        rows, width = reader.numbers("<2q")
        if (rows, width) != (self.words + self.buckets, self.dimensions):
            raise ValueError("it is not a fastText model")
        start = reader.skip(FLOAT.itemsize * rows * width)
        self.table = np.frombuffer(reader.content, FLOAT, rows * width, start).reshape(rows, width)

    def known_vectors(self, text: str) -> list[np.ndarray]:
        rows = [self.words + each % self.buckets for each in self._ngram_hashes(text)] if self.buckets else []
        if text.encode() in self.rows:
            rows.append(self.rows[text.encode()])
        return list(self.table[rows]) if text else []

    def _ngram_hashes(self, text: str) -> Iterator[int]:
        """FNV-1a, on bytes that fastText takes as signed. Neither end mark is an n-gram by itself."""
        letters = [memoryview(letter.encode()).cast("b").tolist() for letter in f"<{text}>"]
        for start in range(len(letters)):
            value, shortest = 2166136261, max(self.shortest, 2 * (start in (0, len(letters) - 1)))
            for length, letter in enumerate(letters[start : start + self.longest], 1):
                for byte in letter:
                    value = (value ^ byte) * 16777619 % 2**32
                if length >= shortest:
                    yield value


class GloVe(StaticModel):
    """From the WordEmbeddings module of sentence-transformers, whose tokenizer drops stop words and punctuation."""

    def __init__(self, module: Any) -> None:
        self.tokenizer = module.tokenizer
        self.table = module.emb_layer.weight.detach().cpu().numpy()
        self.dimensions = self.table.shape[1]

    def known_vectors(self, text: str) -> list[np.ndarray]:
        return list(self.table[self.tokenizer.tokenize(text)])


class _Reader:
    """Goes through a file of gigabytes, which stays on disk unless it is compressed."""

    def __init__(self, file: Path) -> None:
        with file.open("rb") as stream:
            mapped = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
        self.content = gzip.decompress(mapped) if file.suffix == ".gz" else mapped
        self.position = 0

    def skip(self, size: int) -> int:
        """Returns where the skipped bytes start."""
        start, self.position = self.position, self.position + size
        if not start <= self.position <= len(self.content):
            raise ValueError("it is cut short, or in another format")
        return start

    def until(self, mark: bytes) -> bytes:
        length = self.content.find(mark, self.position) - self.position
        start = self.skip(length)
        return self.content[start : self.skip(len(mark))]

    def numbers(self, layout: str) -> tuple[int, ...]:
        return struct.unpack_from(layout, self.content, self.skip(struct.calcsize(layout)))
