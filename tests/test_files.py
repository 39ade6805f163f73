import os
from pathlib import Path

import pytest

from surveyfa import SurveyError, read
from surveyfa.core.files import check_destination, expand_home, write_files_atomically

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs links, pipes and permission bits")


@posix_only
def test_a_link_is_followed_and_permissions_are_kept(tmp_path):
    (tmp_path / "real.html").touch(0o600)
    (tmp_path / "link.html").symlink_to("real.html")
    write_files_atomically({tmp_path / "link.html": b"new"})
    assert (tmp_path / "link.html").is_symlink()
    assert (tmp_path / "real.html").read_bytes() == b"new"
    assert (tmp_path / "real.html").stat().st_mode & 0o777 == 0o600
    with pytest.raises(SurveyError, match="input"):
        check_destination(tmp_path / "link.html", [tmp_path / "real.html"])


@posix_only
def test_a_fifo_or_a_directory_is_rejected_as_destination(tmp_path):
    os.mkfifo(tmp_path / "pipe.html")
    for path in (tmp_path / "pipe.html", tmp_path):
        with pytest.raises(SurveyError, match="directory or a device"):
            check_destination(path, [])


def test_a_write_protected_file_is_refused(tmp_path, monkeypatch):
    (tmp_path / "r.html").touch()
    monkeypatch.setattr(os, "access", lambda *_: False)  # to root, nothing is write-protected
    with pytest.raises(SurveyError, match="write-protected"):
        check_destination(tmp_path / "r.html", [])


def test_an_overlong_file_name_raises_survey_error(tmp_path):
    path = tmp_path / ("x" * 300 + ".html")
    check_destination(path, [])
    with pytest.raises(SurveyError, match="Could not write"):
        write_files_atomically({path: b"new"})
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("locked", ["a.html", "c.xlsx", "d.docx"])
def test_a_locked_file_rolls_back_every_write(locked, tmp_path, monkeypatch):
    old_contents = {"a.html": b"a", "c.xlsx": b"c", "d.docx": b"d"}
    for name, content in old_contents.items():
        (tmp_path / name).write_bytes(content)
    new_contents = {tmp_path / name: b"new" for name in ("a.html", "b.pdf", "c.xlsx", "d.docx")}
    replace = Path.replace

    def replace_unless_locked(source, target):
        if locked in (source.name, target.name):
            raise PermissionError(13, "Access is denied")
        return replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", replace_unless_locked)
        with pytest.raises(SurveyError, match=f"{locked}.*close it"):
            write_files_atomically(new_contents)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == old_contents
    write_files_atomically(new_contents)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == new_contents


@posix_only
def test_a_tilde_expands_to_the_home_directory():
    assert expand_home("~/a.csv") == Path.home() / "a.csv"
    with pytest.raises(SurveyError, match="no home directory ~no-such-user"):
        read("~no-such-user/a.csv")


@pytest.mark.parametrize("interrupted_move", [1, 2, 3])
@pytest.mark.parametrize("is_after_move", [False, True])
def test_an_interrupt_at_any_move_restores_every_file(interrupted_move, is_after_move, tmp_path, monkeypatch):
    expected = {"a.html": b"a", "c.xlsx": b"c"}
    for name, content in expected.items():
        (tmp_path / name).write_bytes(content)
    replace, moves = Path.replace, []

    def interrupt_move(source, target):
        assert all((tmp_path / name).exists() for name in expected)
        moves.append(target)
        if len(moves) != interrupted_move or is_after_move:
            replace(source, target)
        if len(moves) == interrupted_move:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", interrupt_move)
    with pytest.raises(KeyboardInterrupt):
        write_files_atomically({tmp_path / name: b"new" for name in ("a.html", "b.pdf", "c.xlsx")})
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == expected
