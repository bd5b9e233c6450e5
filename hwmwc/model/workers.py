"""Sharing work among the cores.

Kernels release the GIL and run on threads that last for one call. Unlike Numba's own thread pool,
that is safe to enter from several threads at once and to fork afterwards.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from numba import config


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
