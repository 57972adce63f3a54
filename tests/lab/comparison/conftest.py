from tests.embeddings.tiny_models import tiny_embedder
from tests.lab.comparison.suite import suite

__all__ = ["suite", "tiny_embedder"]
