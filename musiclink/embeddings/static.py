"""Models that give each word one vector."""

import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from musiclink.core.progress import Progress, silent
from musiclink.embeddings.models import VECTORISING

TEXTS_PER_REPORT = 1000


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
        from gensim.models import KeyedVectors

        self.words = KeyedVectors.load_word2vec_format(file, binary=True)
        self.dimensions = self.words.vector_size

    def known_vectors(self, text: str) -> list[np.ndarray]:
        return [self.words[word] for word in text.split(" ") if word in self.words]


class FastText(StaticModel):
    """From a file in fastText's binary format. The authors look a whole record up as one word, by its n-grams."""

    def __init__(self, file: Path) -> None:
        from gensim.models.fasttext import load_facebook_vectors

        try:
            self.words = load_facebook_vectors(str(file))
        except (AssertionError, struct.error) as error:
            raise ValueError("it is not a whole fastText model") from error
        self.dimensions = self.words.vector_size

    def known_vectors(self, text: str) -> list[np.ndarray]:
        return [self.words[text]] if text else []


class GloVe(StaticModel):
    """From the WordEmbeddings module of sentence-transformers, whose tokenizer drops stop words and punctuation."""

    def __init__(self, module: Any) -> None:
        self.tokenizer = module.tokenizer
        self.table = module.emb_layer.weight.detach().cpu().numpy()
        self.dimensions = self.table.shape[1]

    def known_vectors(self, text: str) -> list[np.ndarray]:
        return list(self.table[self.tokenizer.tokenize(text)])
