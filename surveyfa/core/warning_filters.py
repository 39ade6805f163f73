"""Thread-safe suppression of warnings from libraries."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock

_FILTER_LOCK = Lock()


@contextmanager
def suppress_warnings(pattern: str = "") -> Iterator[None]:
    """Ignore the warnings that match `pattern`, holding a lock since the filters are process-wide."""
    with _FILTER_LOCK, warnings.catch_warnings():
        warnings.filterwarnings("ignore", pattern)
        yield
