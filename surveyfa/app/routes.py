"""The HTTP routes. Each request carries the entire study, so browser tabs share no study state."""

import json
from pathlib import Path
from typing import Any

from flask import Blueprint, Flask, Response, abort, request

from surveyfa.analysis import Analysis
from surveyfa.app import downloads
from surveyfa.app.access_control import FIGURE_SECURITY_POLICY, register_access_control
from surveyfa.app.controls import build_controls
from surveyfa.app.examples import EXAMPLE_GENERATORS, open_example
from surveyfa.app.interface_text import translate_interface_text
from surveyfa.app.preview import FigureCache, render_preview, render_template
from surveyfa.app.problems import serialize_error
from surveyfa.app.questions import describe_data_file
from surveyfa.app.runs import RunRegistry
from surveyfa.app.workspace import AnalysisJob, Workspace
from surveyfa.core.errors import SurveyError
from surveyfa.core.settings import Settings
from surveyfa.document.blocks import Document
from surveyfa.document.text import TextFormatter
from surveyfa.numerics.progress import Cancelled
from surveyfa.writers.html import BUILT_IN_DIRECTORY

SCRIPT_PATHS = {
    path.name: path
    for path in [*(BUILT_IN_DIRECTORY / "app").glob("*.js"), BUILT_IN_DIRECTORY / "copying.js"]
}


def create_app(
    workspace: Workspace, token: str, run_registry: RunRegistry, source: Path | None = None
) -> Flask:
    """Return the Flask app, with all routes under `token`.

    `source` comes from the command line, so it is trusted to refer to other local files.
    """
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = workspace.max_upload_bytes
    register_access_control(app, token)
    initial_study = workspace.open_source(source, trusted=True) if source else None
    for blueprint in (
        _make_page_blueprint(workspace, initial_study),
        _make_analysis_blueprint(workspace, run_registry),
    ):
        app.register_blueprint(blueprint, url_prefix=f"/{token}")

    @app.errorhandler(SurveyError)
    def handle_survey_error(error: SurveyError) -> Response:
        study = request.get_json(silent=True) if request.is_json else None
        current_settings = study.get("settings") if isinstance(study, dict) else None
        problem = serialize_error(error, current_settings if isinstance(current_settings, dict) else {})
        return _make_json_response({"problem": _strip_problem_paths(problem, workspace)}, 422)

    @app.errorhandler(Cancelled)
    def handle_cancellation(_: Cancelled) -> Response:
        return _make_json_response({"problem": {"message": "The run was cancelled."}}, 409)

    def handle_http_error(error: Any) -> Response:
        messages = {
            413: f"The file exceeds the upload limit of {workspace.max_upload_bytes / 2**20:g} MB.",
            500: "surveyfa had an internal error. The terminal that started the app shows the details.",
        }
        message = messages.get(error.code, error.description)
        return _make_json_response({"problem": {"message": message}}, error.code)

    for status_code in app.aborter.mapping:  # every HTTP error status that Flask can raise
        app.register_error_handler(status_code, handle_http_error)
    return app


def _make_page_blueprint(workspace: Workspace, initial_study: dict[str, Any] | None) -> Blueprint:
    """Return the routes for static assets, the initial state, uploads and examples."""
    blueprint = Blueprint("page", __name__)

    @blueprint.get("/")
    def serve_index() -> Response:
        return Response((BUILT_IN_DIRECTORY / "app" / "index.html").read_bytes(), mimetype="text/html")

    @blueprint.get("/<name>.js")
    def serve_script(name: str) -> Response:
        path = SCRIPT_PATHS.get(f"{name}.js") or abort(404)
        return Response(path.read_bytes(), mimetype="text/javascript")

    @blueprint.get("/<lang>.css")
    def serve_stylesheet(lang: str) -> Response:
        empty_document = Document("", "", [], TextFormatter(Settings(lang=lang).lang), [])
        return Response(render_template(empty_document, "app/app.css"), mimetype="text/css")

    @blueprint.get("/start")
    def get_initial_state() -> Response:
        configuration = {
            "controls": build_controls(),
            "translations": translate_interface_text(),
            "formats": downloads.DOWNLOAD_FORMATS,
            "initialStudy": initial_study,
            "maxUploadBytes": workspace.max_upload_bytes,
        }
        return _make_json_response(configuration)

    @blueprint.post("/files")
    def upload_file() -> Response:
        path = workspace.store_upload(
            request.args.get("name", ""), request.stream, request.content_length or 0
        )
        return _make_json_response(workspace.open_source(path, trusted=False))

    @blueprint.post("/examples/<name>")
    def load_example(name: str) -> Response:
        if name not in EXAMPLE_GENERATORS:
            abort(404)
        return _make_json_response(open_example(name, workspace))

    return blueprint


def _make_analysis_blueprint(workspace: Workspace, run_registry: RunRegistry) -> Blueprint:
    """Return the routes that read data, run analyses, report progress and serve downloads."""
    blueprint = Blueprint("analysis", __name__)
    figures = FigureCache()

    def get_job() -> AnalysisJob:
        return workspace.parse_job(request.get_json())

    def run_analysis() -> Analysis:
        is_disconnected = request.environ.get("waitress.client_disconnected", lambda: False)
        return run_registry.run_job(get_job(), request.args.get("run_id", ""), is_disconnected)

    @blueprint.post("/questions")
    def get_questions() -> Response:
        overview = describe_data_file(get_job())
        problem = _strip_problem_paths(overview.get("problem", {}), workspace)
        return _make_json_response(overview | {"problem": problem or None})

    @blueprint.post("/results/<any(working, saved):view>")
    def serve_results(view: str) -> Response:
        payloads = render_preview(
            run_analysis(), figures, request.args.getlist("visible"), as_saved=view == "saved"
        )
        return Response((f"{json.dumps(payload)}\n" for payload in payloads), mimetype="application/x-ndjson")

    @blueprint.get("/figures/<key>.svg")
    def serve_figure(key: str) -> Response:
        svg = figures.render_svg(key) or abort(404)
        return Response(
            svg, mimetype="image/svg+xml", headers={"Content-Security-Policy": FIGURE_SECURITY_POLICY}
        )

    @blueprint.get("/progress")
    def get_progress() -> Response:
        return _make_json_response({"progress": run_registry.progress.get(request.args.get("run_id", ""))})

    @blueprint.post("/code")
    def get_study_code() -> Response:
        job = get_job()
        return _make_json_response(
            {"toml": downloads.make_study_file(job), "python": downloads.make_python_script(job)}
        )

    @blueprint.post("/save/<extension>")
    def download_output(extension: str) -> Response:
        suffix = f".{extension}"
        if suffix == ".zip":
            content = downloads.make_study_archive(get_job())
        elif any(suffix in suffixes for suffixes in downloads.DOWNLOAD_FORMATS.values()):
            content = downloads.export_results(run_analysis(), suffix, workspace.directory)
        else:
            abort(404)
        return Response(content, mimetype="application/octet-stream")

    return blueprint


def _strip_problem_paths(problem: dict[str, Any], workspace: Workspace) -> dict[str, Any]:
    """Return the problem with the workspace's upload directories removed from its message."""
    if "message" not in problem:
        return problem
    return problem | {"message": workspace.strip_upload_directories(problem["message"])}


def _make_json_response(content: Any, status: int = 200) -> Response:
    return Response(json.dumps(content, default=str), status, mimetype="application/json")
