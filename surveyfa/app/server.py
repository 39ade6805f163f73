"""The app's HTTP server, whose temporary directory is deleted on exit."""

import gc
import logging
import secrets
import signal
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread
from typing import Any

import click
from waitress.server import create_server

from surveyfa.app.routes import create_app
from surveyfa.app.runs import RunRegistry
from surveyfa.app.workspace import Workspace
from surveyfa.core.errors import SurveyError

LOOPBACK_ADDRESS = "127.0.0.1"


def serve_app(source: Path | None, port: int, *, open_browser: bool) -> None:
    """Print the app's URL and serve it until a termination signal. A `port` of 0 picks a free one."""
    with open_server(source, port) as (server, url, run_registry):

        def stop_server(*_: object) -> None:
            run_registry.is_stopping = True
            raise KeyboardInterrupt

        for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"):
            if hasattr(signal, name):
                signal.signal(getattr(signal, name), stop_server)
        gc.freeze()  # keeps the imported modules out of garbage collections, which would delay requests
        with suppress(KeyboardInterrupt):
            click.echo(f"surveyfa is at {url}\nKeep this window open while you work. Ctrl-C stops it.")
            if open_browser:
                Thread(target=webbrowser.open, args=[url], daemon=True).start()
            server.run()


@contextmanager
def open_server(source: Path | None, port: int) -> Iterator[tuple[Any, str, RunRegistry]]:
    """Yield a server bound to the loopback interface, its URL with the token, and its run registry."""
    if source and not source.is_file():
        raise SurveyError(f"The file {source} does not exist.")
    token, run_registry = secrets.token_urlsafe(24), RunRegistry()
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    with TemporaryDirectory(prefix="surveyfa-", ignore_cleanup_errors=True) as directory:
        workspace = Workspace(Path(directory))
        app = create_app(workspace, token, run_registry, source)
        try:
            server: Any = create_server(
                app,
                host=LOOPBACK_ADDRESS,
                port=port,
                threads=12,
                max_request_body_size=workspace.max_upload_bytes + 1,
                channel_request_lookahead=1,  # lets a run detect that its client has disconnected
            )
        except OSError as error:
            raise SurveyError(
                f"Could not listen on port {port}: {error.strerror}. Omit --port to use a free one."
            ) from None
        yield server, f"http://{LOOPBACK_ADDRESS}:{server.effective_port}/{token}/", run_registry
