"""How the hot loops are compiled and spread over the cores."""

import gc
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import wraps
from typing import Any

import numba
import numpy as np
import polars as pl
from numba.extending import overload

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
# While `compile_for` runs its work: the calls that Python has made. A call that a kernel makes goes to a list below.
_rehearsals: list[list[tuple[Any, tuple]]] = []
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
        if _rehearsals:
            return _rehearsed(compiled, arguments, named)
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


def compile_for(work: Callable[[], object]) -> None:
    """Compiles and saves the kernels that `work` calls, the last first, for a run that is compiling the first.

    To learn their types, the work is done uncompiled. So it must be tiny, and no other thread may call a kernel.
    """
    _rehearsals.append([])
    try:
        with np.errstate(all="ignore"):
            work()
    finally:
        calls = _rehearsals.pop()
    with without_garbage_collection():
        for compiled, types in reversed(dict.fromkeys(calls)):
            if compiled.stats.cache_path:
                compiled.compile(types)


def _rehearsed(compiled: Any, arguments: tuple, named: dict[str, Any]) -> Any:
    if len(_rehearsals) == 1:
        _rehearsals[0].append((compiled, tuple(map(numba.typeof, (*arguments, *named.values())))))
    _rehearsals.append([])
    try:
        return compiled.py_func(*map(_with_attributes, arguments), **named)
    finally:
        _rehearsals.pop()


def _with_attributes(argument: Any) -> Any:
    """Compiled code reads a record's fields as attributes."""
    return argument.view(np.recarray) if isinstance(argument, np.ndarray) and argument.dtype.names else argument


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
