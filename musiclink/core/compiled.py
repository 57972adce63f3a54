"""How the hot loops are compiled and spread over the cores."""

import gc
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import wraps
from typing import Any

import numba
import polars as pl
from numba.extending import overload

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
# A lean kernel cannot return a slice, but it can have the slicing copied into it.
inlined: Callable[[Any], Any] = numba.njit(inline="always")


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Compiles the function when it is first called, by Python or by another kernel."""
    chosen: Any = _OPTIONS | options
    try:
        compiled = numba.njit(function, cache=True, **chosen)
    except RuntimeError:
        # Neither the installation nor the home folder can be written, so each process compiles for itself.
        compiled = numba.njit(function, **chosen)

    @wraps(function)
    def call(*arguments: Any, **named: Any) -> Any:
        try:
            with nullcontext() if compiled.overloads else without_garbage_collection():
                return compiled(*arguments, **named)
        except OSError:
            # It was compiled, but could not be saved, as on a full disk. Kernels themselves touch no file.
            return compiled(*arguments, **named)

    # Other kernels get a copy without the code that unpacks Python's objects, which is slow to compile.
    overload(call, jit_options=chosen, strict=False)(lambda *_, **__: function)
    call.py_func = function  # type: ignore[attr-defined]
    return call


def lean_kernel(function: Callable[..., Any]) -> Any:
    """For loops that allocate nothing. Without numba's runtime, passing an array costs no atomic reference count."""
    return kernel(function, _nrt=False)


@contextmanager
def without_garbage_collection() -> Iterator[None]:
    """For work that makes millions of objects, which the collector would go through again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def in_parallel[T](work: Callable[[int, int], T], count: int, step: int) -> list[T]:
    """Calls `work(start, stop)` for each slice of `range(count)`, on as many threads as Polars uses."""
    if count <= step:
        return [work(0, count)]
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        return list(pool.map(lambda start: work(start, min(start + step, count)), range(0, count, step)))
