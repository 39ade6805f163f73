"""Timers, parallel replication, and the Markdown tables that the benchmarks print."""

import os
import platform
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import repeat

import numpy as np
from threadpoolctl import threadpool_limits

import surveyfa


def measure_median_seconds(job, budget_seconds=2.0):
    """Return the median run time of `job`, and its first result.

    The first run is a warm-up, unless it exceeds five times `budget_seconds`; then it is the only run.
    """
    first_seconds, result = time_cold_run(job)
    if first_seconds > 5 * budget_seconds:
        return first_seconds, result
    repeat_count = max(3, min(25, int(budget_seconds / first_seconds)))
    return statistics.median(time_cold_run(job)[0] for _ in range(repeat_count)), result


def time_cold_run(job):
    """Clear surveyfa's cache, run `job`, and return the elapsed seconds and its result."""
    surveyfa.clear_cache()
    start_time = time.perf_counter()
    result = job()
    return time.perf_counter() - start_time, result


def map_over_seeds(job, repeat_count, *arguments):
    """Return an array with one row of `job(seed, *arguments)` per seed, using one process per core."""
    with ProcessPoolExecutor(initializer=threadpool_limits, initargs=(1,)) as pool:
        return np.array(
            list(pool.map(job, range(repeat_count), *map(repeat, arguments), chunksize=10)), float
        )


def print_header(*columns):
    print()
    print_row(*columns)
    print_row(*["---"] * len(columns))


def print_row(*cells):
    texts = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(texts), "|", flush=True)


def print_machine():
    print(
        os.cpu_count(), "cores,", platform.machine(), platform.system(), "Python", platform.python_version()
    )
