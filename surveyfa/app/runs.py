"""Tracking of active runs. A run is cancelled when its client disconnects or the server stops."""

from collections.abc import Callable
from threading import Event

from surveyfa.analysis import Analysis
from surveyfa.app.workspace import AnalysisJob


class _CallbackEvent(Event):
    """An event whose state comes from polling a callback."""

    def __init__(self, should_cancel: Callable[[], bool]) -> None:
        super().__init__()
        self._should_cancel = should_cancel

    def is_set(self) -> bool:
        return self._should_cancel()


class RunRegistry:
    """The (task, completed, total) progress of each active run, and the server's shutdown flag."""

    def __init__(self) -> None:
        self.progress: dict[str, tuple[str, int, int | None]] = {}
        self.is_stopping = False

    def run_job(self, job: AnalysisJob, run_id: str, is_disconnected: Callable[[], bool]) -> Analysis:
        """Run `job` and return its analysis, recording its progress under `run_id`.

        Raises `Cancelled` if the client disconnects or the server is stopping.
        """

        def record_progress(task: str, completed: int, total: int | None) -> None:
            self.progress[run_id] = task, completed, total

        try:
            cancel = _CallbackEvent(lambda: self.is_stopping or is_disconnected())
            return job.pipeline.run(job.data, progress=record_progress, cancel=cancel)
        finally:
            self.progress.pop(run_id, None)
