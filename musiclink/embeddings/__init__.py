"""Embedding models and vector search, for dense blocking and the study. Heavy libraries load on first use."""

from musiclink.embeddings.loading import fingerprint, load_embedder
from musiclink.embeddings.models import MODELS, Embedder, ModelSpec, ModelUnavailable, WordEmbedder, model_named
from musiclink.embeddings.search import VectorIndex, nearest

__all__ = [
    "MODELS",
    "Embedder",
    "ModelSpec",
    "ModelUnavailable",
    "VectorIndex",
    "WordEmbedder",
    "fingerprint",
    "load_embedder",
    "model_named",
    "nearest",
]
