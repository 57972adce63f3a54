"""What a study is asked to do, and how it keeps time."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from musiclink.embeddings import MODELS, ModelSpec

BM25 = "BM25"
CLOCKS = {"wall": time.perf_counter, "processor": time.process_time}


@dataclass(frozen=True)
class Plan:
    models: tuple[ModelSpec, ...] = tuple(MODELS.values())
    fast: bool = False
    clock: str = "wall"
    # For supervised matching.
    seeds: int = 1
    epochs: int = 15
    length: int = 256

    def timed[T](self, work: Callable[..., T], *arguments: object) -> tuple[T, float]:
        started = CLOCKS[self.clock]()
        return work(*arguments), CLOCKS[self.clock]() - started
