from tests.comparison.suite import suite
from tests.embeddings.tiny_models import tiny_embedder

__all__ = ["suite", "tiny_embedder"]
