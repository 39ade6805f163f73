"""Progress reporting and cooperative cancellation."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

lazy from tqdm import tqdm

type ProgressCallback = Callable[[str, int, int | None], object]
"""Takes the task's name, the number of completed parts, and the total number of parts or None."""

PROGRESS_BAR_DELAY_SECONDS = 1.0


class Cancelled(Exception):
    """The run was stopped by its `cancel` event."""


class RunMonitor(NamedTuple):
    """The progress callback and the cancellation event of the current run."""

    progress: ProgressCallback | None = None
    cancel: threading.Event | None = None


CURRENT_MONITOR: ContextVar[RunMonitor] = ContextVar("run_monitor", default=RunMonitor())


@contextmanager
def set_run_monitor(progress: ProgressCallback | None, cancel: threading.Event | None) -> Iterator[None]:
    """Make `report_progress` call `progress` and check `cancel` within this context."""
    token = CURRENT_MONITOR.set(RunMonitor(progress, cancel))
    try:
        yield
    finally:
        CURRENT_MONITOR.reset(token)


def report_progress(task: str = "", completed_count: int = 0, total: int | None = None) -> None:
    """Report the progress of a named `task`, and raise `Cancelled` if the run has been cancelled.

    Every long loop calls it. Without `task`, it only checks for cancellation.
    """
    progress, cancel = CURRENT_MONITOR.get()
    if progress and task:
        progress(task, completed_count, total)
    if cancel and cancel.is_set():
        raise Cancelled


def iter_with_progress[Result](results: Iterable[Result], total: int | None, task: str) -> Iterator[Result]:
    """Yield `results`, reporting progress and checking for cancellation after each.

    Without a monitor, a terminal progress bar appears once the elapsed and the estimated remaining time both
    exceed `PROGRESS_BAR_DELAY_SECONDS`.
    """
    start_time, results = time.monotonic(), iter(results)
    has_bar = (
        task
        and CURRENT_MONITOR.get() == RunMonitor()
        and threading.current_thread() is threading.main_thread()
    )
    for completed_count, result in enumerate(results, 1):
        yield result
        report_progress(task, completed_count, total)
        elapsed_seconds = time.monotonic() - start_time
        remaining_count = (total or 2 * completed_count) - completed_count
        remaining_seconds = elapsed_seconds * remaining_count / completed_count
        if has_bar and min(elapsed_seconds, remaining_seconds) > PROGRESS_BAR_DELAY_SECONDS:
            bar_format = "{l_bar}{bar}| {remaining} left" if total else "{desc}: round {n}"
            yield from tqdm(
                results,
                task,
                total,
                leave=False,
                initial=completed_count,
                bar_format=bar_format,
                mininterval=0.5,
            )
