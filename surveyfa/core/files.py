"""Path validation, and atomic writes that leave existing files intact on failure."""

import os
import secrets
import shutil
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from surveyfa.core.errors import SurveyError


def expand_home(path: str | os.PathLike[str]) -> Path:
    """Return `path` with a leading `~` or `~name` expanded. An unknown user raises `SurveyError`."""
    unexpanded_path = Path(path)
    try:
        return unexpanded_path.expanduser()
    except RuntimeError:
        raise SurveyError(
            f"There is no home directory {unexpanded_path.parts[0]}, so {unexpanded_path} cannot be found. "
            "Write the path in full."
        ) from None


def check_destination(path: Path, inputs: Iterable[Path]) -> None:
    """Raise `SurveyError` if `path` exists and is not a writable file, or is one of the `inputs`."""
    target = os.path.realpath(path)
    if not os.path.lexists(target):
        return
    if not Path(target).is_file():
        raise SurveyError(f"{path} is a directory or a device. Give the name of a file to write.")
    if any(source.exists() and source.samefile(target) for source in inputs):
        raise SurveyError(
            f"{path} is an input of this analysis, so it is not overwritten. Choose another name."
        )
    if not os.access(target, os.W_OK):
        raise SurveyError(f"{path} is write-protected, so it is left as it is. Choose another name.")


def check_inside_directory(path: Path, directory: Path) -> None:
    """Raise `SurveyError` if `path` exists and resolves outside the study file's `directory`."""
    if os.path.exists(path) and not is_inside_directory(path, directory):  # noqa: PTH110 (never raises)
        raise SurveyError(
            f"The study file would replace {os.path.realpath(path)}, which is outside its directory. Add "
            "--overwrite to replace that file, or change `output`."
        )


def is_inside_directory(path: Path, directory: Path) -> bool:
    """Return whether `path` lies under `directory` once all symbolic links are resolved."""
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(directory))


def check_template_path(path: Path, directory: Path) -> None:
    """Raise `SurveyError` if a template file links outside `directory`, since reports embed it."""
    if path.is_file() and not is_inside_directory(path, directory):
        raise SurveyError(
            f"{path.relative_to(directory)} in `templates` is a link to a file outside that directory, whose "
            "content would be embedded in the report. Copy the file into the directory."
        )


def write_files_atomically(contents: Mapping[Path, bytes]) -> None:
    """Write all files or none. Each destination always has either its old or its new content."""
    temporary_paths: dict[Path, Path] = {}
    backups: dict[Path, Path] = {}
    try:
        for path, content in contents.items():
            path = path.resolve()  # a symbolic link is followed, not replaced
            path.parent.mkdir(parents=True, exist_ok=True)
            if path not in temporary_paths:
                temporary_paths[path] = _make_temporary_path(path)
                _write_temporary_file(temporary_paths[path], content, path)
                if len(contents) > 1 and path.is_file():
                    backups[path] = _make_temporary_path(path)
                    shutil.copy2(path, backups[path])
        with ExitStack() as rollback:
            for path, temporary_path in temporary_paths.items():
                if len(contents) > 1:  # registered first, so that an interrupt cannot come between the two
                    rollback.callback(_restore_file, path, temporary_path, backups.get(path))
                temporary_path.replace(path)
            rollback.pop_all()
    except OSError as error:
        advice = " If it is open in another program, close it." if isinstance(error, PermissionError) else ""
        raise SurveyError(f"Could not write {path}: {error.strerror}.{advice}") from None
    finally:
        _remove_files([*temporary_paths.values(), *backups.values()])


def _restore_file(path: Path, temporary_path: Path, backup: Path | None) -> None:
    """Undo the move of `temporary_path` to `path`, if it occurred."""
    if temporary_path.exists():
        return
    if backup:
        backup.replace(path)
    else:
        path.unlink()


def _make_temporary_path(path: Path) -> Path:
    """Return a random hidden path in the same directory as `path`."""
    return path.with_name(f".surveyfa-{secrets.token_hex(6)}")


def _remove_files(paths: Iterable[Path]) -> None:
    for path in paths:
        with suppress(OSError):
            path.unlink()


def _write_temporary_file(temporary_path: Path, content: bytes, destination: Path) -> None:
    """Write and fsync a new file, with the permissions of `destination` if that exists."""
    with temporary_path.open("xb") as file:
        if destination.exists():
            shutil.copymode(destination, temporary_path)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
