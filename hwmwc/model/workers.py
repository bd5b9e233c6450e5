"""Sharing work among the cores.

Kernels release the GIL and run on threads that last for one call. Unlike Numba's own thread pool,
that is safe to enter from several threads at once and to fork afterwards.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numba import config
from numpy.typing import NDArray


def thread_count() -> int:
    """Every core, unless NUMBA_NUM_THREADS says otherwise, as joblib does in its workers."""
    return config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]


def run_in_parts(work: Callable[[slice], None], total: int, size: int) -> None:
    """Call `work` on slices of at most `size` that cover `range(total)`, in no set order."""
    # A range's iterator hands each start to one thread only.
    starts = iter(range(0, total, size))

    def take_parts() -> None:
        try:
            for start in starts:
                work(slice(start, min(start + size, total)))
        finally:
            for _ in starts:  # After an error or an interrupt, leave the other threads nothing.
                pass

    helpers = min(thread_count(), -(-total // size)) - 1
    if helpers < 1:
        take_parts()
        return
    with ThreadPoolExecutor(helpers) as pool:
        others = [pool.submit(take_parts) for _ in range(helpers)]
        take_parts()
        for other in others:
            other.result()


def map_in_parts(function: Callable[[NDArray], NDArray], array: NDArray, size: int) -> NDArray:
    """`function(array)`, for a function that treats each row alone, `size` rows at a time."""
    if len(array) <= size:
        return np.ascontiguousarray(function(array))
    empty = function(array[:0])
    out = np.empty((len(array), *empty.shape[1:]), empty.dtype)

    def work(part: slice) -> None:
        out[part] = function(array[part])

    run_in_parts(work, len(array), size)
    return out
