"""Thread-based parallelism.

NumPy releases the GIL in matrix products and stacked LAPACK calls, so threads are sufficient. Many small
problems run faster concurrently than sequentially on BLAS's threads. Work is split by its size and never by
the number of cores, so results are the same on any machine.
"""

import os
import sys
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from threading import Lock
from typing import Any

from threadpoolctl import OpenBLASController, ThreadpoolController

from surveyfa.numerics.progress import CURRENT_MONITOR, iter_with_progress

MAX_WORKERS = 8
MIN_PARALLEL_ROWS = 20_000
"""From this many rows, the work on one column outweighs the overhead of a thread."""

_worker_count: ContextVar[int] = ContextVar("workers", default=1)


def make_slices(total: int, size: int) -> list[slice]:
    """Return consecutive slices of length `size` (at least 1) that cover range(`total`)."""
    size = max(size, 1)
    return [slice(start, min(start + size, total)) for start in range(0, total, size)]


class _BlasState:
    """BLAS's process-wide thread limit, which the first run to enter sets and the last to exit restores."""

    lock, active_run_count, original_thread_count = Lock(), 0, 1
    limiter: Any = None


@contextmanager
def allocate_worker_threads() -> Iterator[None]:
    """Limit BLAS to one thread in this context, and give its thread count to `map_parallel`.

    That count follows OMP_NUM_THREADS, up to `MAX_WORKERS`.
    """
    with _BlasState.lock:
        if not _BlasState.active_run_count:
            _BlasState.original_thread_count = max(
                (library["num_threads"] for library in _get_blas_controller().info()),
                default=os.cpu_count() or 1,
            )
            _BlasState.limiter = _get_blas_controller().limit(limits=1)
            OpenBLASController.clear_controlling_thread()  # lets any thread restore the limit
        _BlasState.active_run_count += 1
    token = _worker_count.set(min(_BlasState.original_thread_count, MAX_WORKERS))
    try:
        yield
    finally:
        _worker_count.reset(token)
        with _BlasState.lock:
            _BlasState.active_run_count -= 1
            if not _BlasState.active_run_count:
                _BlasState.limiter.restore_original_limits()
                OpenBLASController.clear_controlling_thread()


def map_parallel[Part, Result](
    function: Callable[[Part], Result], parts: Collection[Part], task: str = "", is_serial: bool = False
) -> Iterator[Result]:
    """Yield `function(part)` for each of `parts`, in order, computed on the worker threads.

    Progress is reported under the name `task`. `is_serial` keeps the work on the calling thread, for parts so
    small that threads would only contend for the GIL.
    """
    worker_count = 1 if is_serial else min(_worker_count.get(), len(parts))
    if worker_count <= 1:
        yield from iter_with_progress(map(function, parts), len(parts), task)
        return
    pool = ThreadPoolExecutor(
        worker_count,
        initializer=CURRENT_MONITOR.set,
        initargs=(CURRENT_MONITOR.get()._replace(progress=None),),
    )
    try:
        yield from iter_with_progress(pool.map(function, parts), len(parts), task)
    finally:
        pool.shutdown(wait=not isinstance(sys.exception(), KeyboardInterrupt), cancel_futures=True)


@cache
def _get_blas_controller() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
