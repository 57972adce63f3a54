"""Nearest neighbours by Euclidean distance: through FAISS, or torch on a GPU."""

import threading
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from musiclink.core.extras import needing

# HNSW's parameters in the code of Zeakis et al. (2023): M, efConstruction and efSearch.
LINKS, BREADTH_TO_BUILD, BREADTH_TO_SEARCH = 16, 200, 50


@dataclass(frozen=True)
class VectorIndex:
    index: Any
    # One search already fills the cores, or the GPU's memory.
    _one_at_a_time: Any = field(default_factory=threading.Lock)

    @classmethod
    def build(cls, vectors: np.ndarray, hnsw: bool = False) -> VectorIndex:
        """An exact index goes to the GPU, if there is one."""
        with needing("study"):
            from musiclink.embeddings.devices import best_device
            from musiclink.embeddings.gpu_search import TorchIndex

        if not hnsw and (device := best_device()).type == "cuda":
            return cls(TorchIndex(vectors, device))
        if hnsw:
            index = _faiss().IndexHNSWFlat(vectors.shape[1], LINKS)
            index.hnsw.efConstruction, index.hnsw.efSearch = BREADTH_TO_BUILD, BREADTH_TO_SEARCH
        else:
            index = _faiss().IndexFlatL2(vectors.shape[1])
        index.add(np.ascontiguousarray(vectors, np.float32))
        return cls(index)

    def save(self, file: Path) -> None:
        """In FAISS's own format. Only for HNSW."""
        with file.open("wb") as stream:
            _faiss().write_index(self.index, _faiss().PyCallbackIOWriter(stream.write))

    @classmethod
    def load(cls, file: Path) -> VectorIndex:
        with file.open("rb") as stream:
            return cls(_faiss().read_index(_faiss().PyCallbackIOReader(stream.read)))

    def nearest(self, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Rows and distances, each `len(queries)` by `k`, nearest first. A place left empty holds -1 and infinity."""
        with self._one_at_a_time:
            squares, rows = self.index.search(np.ascontiguousarray(queries, np.float32), k)
        return rows, np.where(rows < 0, np.inf, np.sqrt(np.maximum(squares, 0)))


def nearest(queries: np.ndarray, vectors: np.ndarray, k: int, hnsw: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """For each query, its `k` nearest `vectors`: rows and distances, as `VectorIndex.nearest` gives them."""
    return VectorIndex.build(vectors, hnsw).nearest(queries, k)


def _faiss() -> ModuleType:
    with needing("study"):
        import faiss
    return faiss
