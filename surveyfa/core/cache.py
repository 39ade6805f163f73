"""An in-memory cache of recent runs' stage results, so that a re-run recomputes only what changed."""

import pickle
from collections import ChainMap
from collections.abc import Hashable, Mapping
from dataclasses import is_dataclass
from os import PathLike
from threading import Lock
from types import SimpleNamespace
from typing import Any

import pandas as pd
from xxhash import xxh3_128

from surveyfa.core.files import expand_home
from surveyfa.core.stages import StageResult

MAX_CACHED_RUNS = 8
MAX_CACHED_BYTES = 256 * 2**20
"""The limit on the float64 responses of all cached runs. A run uses about three times their size."""

_IMMUTABLE_TYPES = str, int, float, tuple, type(None)
_runs: list[tuple[dict[Hashable, StageResult], int]] = []
_lock = Lock()


def get_cached_stages() -> Mapping[Hashable, StageResult]:
    """Return the stage results of all cached runs, by cache key."""
    with _lock:
        return ChainMap(*(stage_results for stage_results, _ in _runs))


def store_run(stage_results: dict[Hashable, StageResult], size_bytes: int) -> None:
    """Cache a run's stage results, and evict the oldest runs beyond the count and size limits.

    `size_bytes` is the size of its responses. A run above `MAX_CACHED_BYTES` is not cached.
    """
    if size_bytes > MAX_CACHED_BYTES:
        return
    with _lock:
        older_runs = [run for run in _runs if run[0] != stage_results]
        _runs[:] = [(stage_results, size_bytes), *older_runs[: MAX_CACHED_RUNS - 1]]
        while sum(size_bytes for _, size_bytes in _runs) > MAX_CACHED_BYTES:
            _runs.pop()


def clear_cache() -> None:
    """Remove all cached runs, and the response data that they hold, from memory.

    The last eight runs are cached, up to 256 MB of responses in total, so that a re-run recomputes only
    the stages that a change affects. Existing `Analysis` objects remain valid. Edited data are detected by
    their content, so clearing the cache is never needed for correct results.

    Examples
    --------
    >>> import surveyfa
    >>> analysis = surveyfa.Pipeline(items="A1:O5", factors=5).run("examples/personality/bfi.csv")
    >>> surveyfa.clear_cache()
    >>> analysis.solution.loadings.shape
    (25, 5)
    """
    with _lock:
        _runs.clear()


def compute_fingerprint(source: Any) -> Hashable:
    """Return a hashable key that is equal only for sources with the same content.

    A source that is unreadable, or too large to cache, gets a unique object that equals no other key.
    """
    digest = xxh3_128()
    try:
        if isinstance(source, str | PathLike):
            path = expand_home(source).absolute()
            if path.is_file() and path.stat().st_size <= MAX_CACHED_BYTES:
                return path, xxh3_128(path.read_bytes()).digest()
        elif 8 * getattr(source, "size", 0) <= MAX_CACHED_BYTES:
            pickle.dump(source, SimpleNamespace(write=digest.update), protocol=5)
            return digest.digest()
    except OSError, pickle.PickleError, AttributeError, TypeError:
        pass
    return object()


def copy_result(value: Any) -> Any:
    """Return a recursive copy of `value`, so that edits to its tables cannot alter the cache."""
    if isinstance(value, _IMMUTABLE_TYPES):
        return value
    if isinstance(value, pd.DataFrame | pd.Series):
        return value.copy(deep=False)  # pandas copies on write
    if isinstance(value, dict):
        return {key: copy_result(entry) for key, entry in value.items()}
    if not is_dataclass(value):
        return value.copy() if hasattr(value, "shape") else value
    duplicate = object.__new__(type(value))
    vars(duplicate).update(
        {
            name: attribute if name[0] == "_" else copy_result(attribute)
            for name, attribute in vars(value).items()
        }
    )
    return duplicate
