"""The twelve models of Zeakis et al. (2023), with the checkpoints and pooling of the authors' code."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol, runtime_checkable

import numpy as np

from musiclink.core.errors import InputError
from musiclink.core.progress import Progress, silent

STATIC, BERT, SENTENCE_BERT = "static", "BERT", "SentenceBERT"
MEAN_OF_WORDS, AS_ONE_WORD, FIRST_TOKEN = "mean of the known words", "the text as one word", "first token"
AS_SAVED = "as sentence-transformers saved it"
VECTORISING = "Vectorising"


class ModelUnavailable(InputError):
    """A model could not be downloaded or read. The message gives the reason."""


class Embedder(Protocol):
    @property
    def dimensions(self) -> int: ...

    def encode(self, texts: Sequence[str], progress: Progress = silent) -> np.ndarray:
        """A float32 row for each text."""


@runtime_checkable
class WordEmbedder(Embedder, Protocol):
    """A static model: a word has one vector, wherever it stands."""

    def word_vectors(self, words: Sequence[str]) -> np.ndarray:
        """A float32 row for each word: zeros where the model has none."""


@dataclass(frozen=True)
class ModelSpec:
    name: str
    family: str | None  # None for a model that is not the paper's
    checkpoint: str  # a name on the Hugging Face hub, or a local path
    pooling: str | None


# From python/schema_agnostic/core/vectorization.py in github.com/alexZeakis/Embeddings4ER.
MODELS = {
    spec.name: spec
    for spec in (
        ModelSpec(
            "Word2Vec", STATIC, "relbert/word_embedding_models/GoogleNews-vectors-negative300.bin", MEAN_OF_WORDS
        ),
        ModelSpec("GloVe", STATIC, "sentence-transformers/average_word_embeddings_glove.6B.300d", AS_SAVED),
        ModelSpec("FastText", STATIC, "wiki.en.bin", AS_ONE_WORD),
        ModelSpec("BERT", BERT, "google-bert/bert-base-uncased", FIRST_TOKEN),
        ModelSpec("ALBERT", BERT, "albert/albert-base-v2", FIRST_TOKEN),
        ModelSpec("RoBERTa", BERT, "FacebookAI/roberta-base", FIRST_TOKEN),
        ModelSpec("DistilBERT", BERT, "distilbert/distilbert-base-uncased", FIRST_TOKEN),
        ModelSpec("XLNet", BERT, "xlnet/xlnet-base-cased", FIRST_TOKEN),
        ModelSpec("S-MPNet", SENTENCE_BERT, "sentence-transformers/all-mpnet-base-v2", AS_SAVED),
        ModelSpec("S-GTR-T5", SENTENCE_BERT, "sentence-transformers/gtr-t5-base", AS_SAVED),
        ModelSpec("S-DistilRoBERTa", SENTENCE_BERT, "sentence-transformers/all-distilroberta-v1", AS_SAVED),
        ModelSpec("S-MiniLM", SENTENCE_BERT, "sentence-transformers/all-MiniLM-L6-v2", AS_SAVED),
    )
}


def model_named(model: str) -> ModelSpec:
    """One of the twelve names, in any case; `NAME=PATH` for one's own copy of it; or any checkpoint or folder."""
    name, _, path = model.partition("=")
    for spec in MODELS.values():
        if spec.name.lower() == name.lower():
            return replace(spec, checkpoint=path or spec.checkpoint)
    return ModelSpec(model, None, model, None)
