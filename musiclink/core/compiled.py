"""How the hot loops are compiled and spread over the cores."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numba
import polars as pl

T = TypeVar("T")

_OPTIONS: dict[str, Any] = {"cache": True, "nogil": True, "error_model": "numpy"}
_WITHOUT_RUNTIME: dict[str, Any] = {"_nrt": False}
kernel: Callable[[Any], Any] = numba.njit(**_OPTIONS)
# For loops that allocate nothing. Without numba's runtime, passing an array costs no atomic reference count.
lean_kernel: Callable[[Any], Any] = numba.njit(**_OPTIONS, **_WITHOUT_RUNTIME)
# A lean kernel cannot return a slice, but it can have the slicing copied into it.
inlined: Callable[[Any], Any] = numba.njit(inline="always")


def in_parallel(work: Callable[[int, int], T], count: int, step: int) -> list[T]:
    """Calls `work(start, stop)` for each slice of `range(count)`, on as many threads as Polars uses."""
    if count <= step:
        return [work(0, count)]
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        return list(pool.map(lambda start: work(start, min(start + step, count)), range(0, count, step)))
