"""The app's registered files. The client refers to each by a random key, never by its path."""

import json
import re
import secrets
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from pydantic import ConfigDict, TypeAdapter

from surveyfa.core.errors import SurveyError
from surveyfa.core.settings import Settings
from surveyfa.core.settings.field_types import flatten_annotation
from surveyfa.core.study_file import PATH_KEYS, load_study
from surveyfa.pipeline import Pipeline

MAX_UPLOAD_BYTES = 500 * 2**20
STORAGE_LIMIT_MULTIPLE = 4
"""The limit on the total size of uploads, as a multiple of the limit for one."""
PATH_SETTINGS = [
    name
    for name, field in Settings.model_fields.items()
    if name in PATH_KEYS or any(kind in (Path, Any) for kind in flatten_annotation(field.annotation))
]
_JSON_ADAPTER = TypeAdapter[Any](Any, config=ConfigDict(ser_json_inf_nan="strings"))


@dataclass(frozen=True)
class AnalysisJob:
    """A study from the client, with its file keys resolved to paths."""

    data: Path
    settings: dict[str, Any]

    @property
    def pipeline(self) -> Pipeline:
        """The validated `Pipeline` for `settings`. Raises `SurveyError` if no item is selected."""
        if self.settings.get("items") is False:
            raise SurveyError("No items are selected. Select the items to analyse on the Data screen.")
        return Pipeline(**self.settings)


class Workspace:
    """Stores uploads in `directory`, and maps the client's file keys to paths."""

    def __init__(self, directory: Path, max_upload_bytes: int = MAX_UPLOAD_BYTES) -> None:
        self.directory, self.max_upload_bytes = directory, max_upload_bytes
        self._paths: dict[str, Path] = {}
        self._stored_bytes = 0

    def register_file(self, path: Path) -> dict[str, str]:
        """Register `path` under a new random key, and return the key and the file name."""
        key = secrets.token_hex(8)
        self._paths[key] = path.absolute()
        return {"key": key, "name": path.name}

    def store_upload(self, name: str, content: IO[bytes], size_bytes: int = 0) -> Path:
        """Write an upload to a new subdirectory, so that it replaces no file, and return its path."""
        if self._stored_bytes + size_bytes > STORAGE_LIMIT_MULTIPLE * self.max_upload_bytes:
            raise SurveyError(
                "The uploads exceed the app's storage limit. Save your study and restart the app."
            )
        self._stored_bytes += size_bytes
        path = self.directory / secrets.token_hex(8) / _sanitize_file_name(name)
        try:
            path.parent.mkdir()
            with path.open("xb") as file:
                shutil.copyfileobj(content, file)
        except OSError as error:
            raise SurveyError(f"Could not store the upload {path.name}: {error.strerror}.") from None
        return path

    def open_source(self, path: Path, *, trusted: bool) -> dict[str, Any]:
        """Return the client's study state for a data file or a study file.

        Unless `trusted`, the files that a study names are listed under "missingFiles" and not registered.
        """
        if path.suffix.lower() != ".toml":
            return {"files": {"data": self.register_file(path)}, "settings": {}, "missingFiles": {}}
        study = load_study(path)
        paths = {"data": study.data} | {
            name: value for name, value in study.settings.items() if isinstance(value, Path)
        }
        settings = {name: value for name, value in study.settings.items() if name not in paths}
        if unknown_names := settings.keys() - Settings.model_fields.keys():
            # Raise the validation error now, since the page has no control that could remove these names.
            Settings(**dict.fromkeys(unknown_names))
        # Only the JSON text has infinities as strings. A bare `Infinity` is invalid for the page's parser.
        json_settings = json.loads(_JSON_ADAPTER.dump_json(settings))
        if trusted:
            files = {name: self.register_file(file_path) for name, file_path in paths.items()}
            return {"files": files, "settings": json_settings, "missingFiles": {}}
        missing_files = {name: file_path.name for name, file_path in paths.items()}
        return {"files": {}, "settings": json_settings, "missingFiles": missing_files}

    def parse_job(self, study: Any) -> AnalysisJob:
        """Return the job for a request's JSON body. A setting that contains a raw path is rejected."""
        body = study if isinstance(study, dict) else {}
        files, settings = body.get("files"), body.get("settings")
        if not (isinstance(files, dict) and isinstance(settings, dict) and "data" in files):
            raise SurveyError("Choose a data file first.")
        for name in PATH_SETTINGS:
            if name in settings and not isinstance(settings[name], Mapping):
                raise SurveyError(f"In the app, `{name}` cannot be a path. Upload the file instead.")
        paths = {
            name: self._resolve_file_key(files[name]) for name in ("data", *PATH_SETTINGS) if name in files
        }
        return AnalysisJob(paths.pop("data"), settings | paths)

    def strip_upload_directories(self, message: str) -> str:
        """Return `message` with each upload's path reduced to its file name."""
        return re.sub(rf"{re.escape(str(self.directory))}[\\/]\w+[\\/]", "", message)

    def _resolve_file_key(self, file: Any) -> Path:
        if not isinstance(file, dict) or (path := self._paths.get(str(file.get("key")))) is None:
            raise SurveyError("That file was not uploaded since the app started. Choose it again.")
        return path


def _sanitize_file_name(raw_name: str) -> str:
    """Return a file name without directory components or reserved characters, at most 200 bytes."""
    name = re.sub(r'[\x00-\x1f<>:"|?*]', "_", re.split(r"[\\/]", raw_name)[-1]).strip(". ")
    return name.encode(errors="replace")[-200:].decode(errors="ignore") or "data"
