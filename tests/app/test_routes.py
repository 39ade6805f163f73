"""Access control, file access limits and responses of the app's routes."""

import os
import re
import runpy
import signal
import zipfile
from io import BytesIO

import pytest
from app_driver import start_app
from support import ROOT, load_bfi

from surveyfa import Pipeline
from surveyfa.app.controls import build_controls
from surveyfa.app.interface_text import translate_interface_text
from surveyfa.app.routes import create_app
from surveyfa.app.runs import RunRegistry
from surveyfa.app.workspace import Workspace
from surveyfa.core.settings import Settings
from surveyfa.core.study_file import load_study

BASE_URL = "http://127.0.0.1:8123"
TOKEN = "the-token"
MAX_UPLOAD_BYTES = 20_000
CSV_CONTENT = load_bfi().head(200).filter(regex="^[AN][1-5]$").to_csv(index=False).encode()


class AppClient:
    def __init__(self, directory, source=None):
        self.upload_directory = directory / "uploads"
        self.upload_directory.mkdir()
        self.flask_client = create_app(
            Workspace(self.upload_directory, MAX_UPLOAD_BYTES), TOKEN, RunRegistry(), source
        ).test_client()

    def get(self, path, **headers):
        return self.flask_client.get(f"/{TOKEN}/{path}", base_url=BASE_URL, headers=headers)

    def post(self, path, **options):
        return self.flask_client.post(
            f"/{TOKEN}/{path}", base_url=BASE_URL, **{"headers": {"Origin": BASE_URL}} | options
        )

    def upload(self, name="a.csv", content=CSV_CONTENT):
        return self.post("files", query_string={"name": name}, data=content)

    def make_study_payload(self, **settings):
        return self.upload().json | {"settings": settings}


@pytest.fixture
def client(tmp_path):
    return AppClient(tmp_path)


@pytest.mark.parametrize(
    "path", ["/", "/start", "/main.js", "/wrong/start", f"/{TOKEN}x/", "/é/", f"/x/{TOKEN}/"]
)
def test_nothing_is_served_without_the_token(client, path):
    response = client.flask_client.get(path, base_url=BASE_URL)
    assert response.status_code == 403
    assert TOKEN not in response.text


@pytest.mark.parametrize("host", ["other.test:8123", "127.0.0.1.other.test:8123", "127.0.0.1"])
def test_a_foreign_host_header_is_rejected(client, host):
    assert client.get("start", Host=host).status_code == 403
    assert client.get("start", Host="localhost:8123").status_code == 200


@pytest.mark.parametrize("origin", [None, "null", "http://other.test", "http://127.0.0.1:8124"])
def test_a_foreign_origin_header_is_rejected(client, origin):
    headers = {"Origin": origin} if origin else {}
    assert client.post("files", data=CSV_CONTENT, headers=headers).status_code == 403
    assert client.get("start", **headers).status_code == (403 if origin else 200)
    assert not list(client.upload_directory.iterdir())


def test_the_page_has_a_strict_content_security_policy_and_sends_no_referrer(client):
    headers = client.get("").headers
    assert headers["Content-Security-Policy"].startswith("default-src 'none'")
    assert "unsafe" not in headers["Content-Security-Policy"]
    assert (headers["Referrer-Policy"], "Set-Cookie" in headers) == ("no-referrer", False)


def test_upload_size_is_limited_per_file_and_in_total(client):
    assert client.upload(content=b"1" * (MAX_UPLOAD_BYTES + 1)).status_code == 413
    assert not list(client.upload_directory.iterdir())
    assert [client.upload(content=b"1" * MAX_UPLOAD_BYTES).status_code for _ in range(5)] == [200] * 4 + [422]


@pytest.mark.parametrize("name", ["../../a.csv", "..\\..\\a.csv", "..", "", "a\0.csv", "名" * 300 + ".csv"])
def test_an_upload_stays_in_the_upload_directory(client, tmp_path, name):
    assert client.upload(name).status_code == 200
    assert [path.parent.parent for path in tmp_path.rglob("*") if path.is_file()] == [client.upload_directory]


@pytest.fixture
def private_directory(tmp_path):
    (tmp_path / "codebook.csv").write_text("item,wording\nA1,Private words\nA2,More", "utf-8")
    (tmp_path / "data.csv").write_bytes(CSV_CONTENT)
    lines = [
        f"data = '{tmp_path / 'data.csv'}'",
        f"codebook = '{tmp_path / 'codebook.csv'}'",
        f"templates = '{tmp_path}'",
    ]
    (tmp_path / "study.toml").write_text("\n".join(lines), "utf-8")
    return tmp_path


@pytest.mark.parametrize("route", ["questions", "results/working", "save/html", "save/zip", "code"])
def test_file_system_paths_in_a_request_are_rejected(client, private_directory, route):
    codebook_path, study = str(private_directory / "codebook.csv"), client.make_study_payload()
    settings = [
        {"codebook": codebook_path},
        {"codebook": [codebook_path]},
        {"templates": str(private_directory)},
        {"data": codebook_path},
    ]
    files = [
        {"data": codebook_path},
        {"data": {"key": codebook_path}},
        study["files"] | {"codebook": {"name": codebook_path}},
    ]
    for payload in [
        *(study | {"settings": override} for override in settings),
        *(study | {"files": override} for override in files),
        [],
    ]:
        response = client.post(route, json=payload)
        assert response.json["problem"]["message"]
        assert "Private words" not in response.text


def test_an_uploaded_study_requests_its_files_without_reading_them(client, private_directory):
    response_body = client.upload("study.toml", (private_directory / "study.toml").read_bytes()).json
    assert (response_body["files"], response_body["settings"]) == ({}, {})
    assert response_body["missingFiles"] == {
        "data": "data.csv",
        "codebook": "codebook.csv",
        "templates": private_directory.name,
    }


def test_a_study_with_an_infinite_bound_is_valid_json(client):
    response = client.upload("study.toml", b'data = "a.csv"\nwhere = { age = { min = 18, max = inf } }')
    assert response.json["settings"]["where"] == {"age": {"min": 18, "max": "Infinity"}}


def test_a_study_on_the_command_line_may_reference_local_files(private_directory):
    client = AppClient(private_directory, private_directory / "study.toml")
    assert (
        "Private words" in client.post("results/working", json=client.get("start").json["initialStudy"]).text
    )


def test_the_bundle_reproduces_the_results_by_study_file_and_by_script(client, tmp_path, monkeypatch):
    settings = {"factors": "2", "where": {"N1": "1..5"}, "names": {'A "kind"': ["A2", "-A1"]}, "scale": "1,6"}
    study = client.make_study_payload(**settings)
    study["files"]["codebook"] = client.upload("b.csv", b"item,wording\nA1,One\nA2,Two").json["files"]["data"]
    zipfile.ZipFile(BytesIO(client.post("save/zip", json=study).data)).extractall(tmp_path / "extracted")
    monkeypatch.chdir(tmp_path / "extracted")
    expected = Pipeline(**settings).run("a.csv").solution.loadings
    loaded = load_study(tmp_path / "extracted" / "study.toml")
    for analysis in (Pipeline(**loaded.settings).run(loaded.data), runpy.run_path("study.py")["analysis"]):
        assert analysis.solution.loadings.equals(expected)
        assert analysis.responses.wordings["A1"] == "One"


def test_a_response_distribution_matches_the_value_counts_of_the_file(client):
    question = client.post("questions", json=client.make_study_payload()).json["questions"][0]
    counts = load_bfi().head(200)["A1"].value_counts()
    assert question["columns"][0] == {
        "name": "A1",
        "counts": [counts[int(value)] for value in question["cells"]],
    }


def test_every_setting_has_a_control():
    assert sorted(control["name"] for control in build_controls()) == sorted(Settings.model_fields)


def test_every_translation_key_in_the_scripts_exists():
    scripts = "".join(
        path.read_text("utf-8") for path in (ROOT / "surveyfa" / "templates" / "app").glob("*.js")
    )
    keys = set(re.findall(r'\b(?:translate|createDetails)\("([^"]+)"', scripts))
    assert keys
    assert keys <= translate_interface_text()["ja"].keys()


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot send Ctrl-C to one process")
def test_the_server_listens_on_loopback_and_sigint_deletes_temporary_files(tmp_path):
    with start_app(tmp_path) as (process, url):
        assert re.fullmatch(r"http://127\.0\.0\.1:\d+/[\w-]{32}/", url)
        assert list(tmp_path.iterdir())
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0
    assert not list(tmp_path.iterdir())


def test_wide_layout_patterns_are_suggested_with_their_brands(client):
    headers = [f"{item}, {brand}" for item in ("Fun", "Fast", "Fair") for brand in ("Ax", "Bo", "Cy")]
    table = load_bfi().head(200).iloc[:, :9].set_axis(headers, axis=1).to_csv(index=False).encode()
    layouts = client.post("questions", json=client.upload(content=table).json).json["layouts"]
    assert layouts == [["{item}, {brand}", "Ax, Bo, Cy"], ["{brand}, {item}", "Fun, Fast, Fair"]]


def test_an_error_identifies_the_invalid_setting_or_the_required_one(client):
    problem = client.post("results/working", json=client.make_study_payload(drop=["Z9"])).json["problem"]
    assert (problem["setting"], problem["suggestedSetting"]) == ("drop", None)
    matrix = client.upload(content=load_bfi().iloc[:, :9].corr().round(2).to_csv().encode()).json
    problem = client.post("questions", json=matrix).json["problem"]
    assert (problem["setting"], problem["suggestedSetting"]) == (None, "sample_size")


def test_http_errors_and_unhandled_exceptions_are_returned_as_json(client, monkeypatch):
    monkeypatch.setattr("surveyfa.app.routes.build_controls", lambda: 1 / 0)
    responses = [client.get("unknown"), client.get("files"), client.post("code"), client.get("start")]
    assert [response.status_code for response in responses] == [404, 405, 415, 500]
    assert all(response.json["problem"]["message"] for response in responses)
