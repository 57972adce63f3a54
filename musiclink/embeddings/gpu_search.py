"""Exact search by torch. FAISS's GPU build installs the same module as its CPU build, and exists only for x86."""

import numpy as np
import torch

# A gigabyte of distances at a time.
DISTANCES_PER_BATCH = 2**28


class TorchIndex:
    """Answers as FAISS's IndexFlatL2 does."""

    def __init__(self, vectors: np.ndarray, device: torch.device) -> None:
        self.vectors = torch.tensor(vectors, dtype=torch.float32, device=device)
        self.squared_lengths = self.vectors.square().sum(1)

    def search(self, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Squared distances, and rows. A place left empty has the row -1."""
        squares, rows = np.zeros((len(queries), k), np.float32), np.full((len(queries), k), -1)
        found, step = min(k, len(self.vectors)), max(DISTANCES_PER_BATCH // max(len(self.vectors), 1), 1)
        for start in range(0, len(queries), step):
            batch = torch.tensor(queries[start : start + step], device=self.vectors.device)
            # A query's own length does not change the order, so it is added afterwards.
            best = torch.addmm(self.squared_lengths, batch, self.vectors.T, alpha=-2).topk(found, largest=False)
            squares[start : start + step, :found] = (best.values + batch.square().sum(1, keepdim=True)).cpu().numpy()
            rows[start : start + step, :found] = best.indices.cpu().numpy()
        return squares, rows
