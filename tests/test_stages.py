"""Re-runs, the cache, progress reporting, cancellation, and side effects on process state."""

import csv
import gc
import inspect
import os
import pydoc
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import matplotlib
import numpy as np
import pandas as pd
import pytest
from support import (
    BFI_CSV,
    BFI_FACTOR_NAMES,
    BFI_ITEMS,
    MARKET_SETTINGS,
    load_bfi,
    render_report,
    simulate_likert,
    simulate_market,
)
from threadpoolctl import OpenBLASController, threadpool_info, threadpool_limits

from surveyfa import Cancelled, Pipeline, SurveyError, clear_cache, read
from surveyfa.core import cache
from surveyfa.core.settings import Settings, get_setting_help
from surveyfa.writers.results_json import serialize_results

FAST_SETTINGS = {"items": BFI_ITEMS, "draws": 20, "bootstrap": 50, "factors": 5}
SETTING_CHANGES = [
    {"names": BFI_FACTOR_NAMES},
    {"rotation": "promax"}, {"factors": 2}, {"extraction": "ml"}, {"conventions": "spss"},
    {"seed": 3}, {"draws": 30}, {"percentile": 50}, {"variance_target": 0.3}, {"scoring": "bartlett"},
    {"min_answered": 1}, {"missing": "listwise"}, {"correlation": "spearman"}, {"pca_matrix": "covariance"},
    {"bootstrap": 60}, {"reverse": "A1"}, {"weight": "age"}, {"group": "gender"}, {"preference": "education"},
    {"codebook": {"A1": "Another wording"}}, {"items": "A1:E5"}, {"scale": (0, 6)}, {"title": "Another"},
    {"holdout": 0.5}, {"style": "manuscript"}, {"scales": {"N": ["N*"]}},
    {"where": {"age": {"min": 20}}}, {"exclude": "outliers"}, {"drop": "auto"}, {"drop": "O4"},
    {"criteria": "age"}, {"compare": "gender"},
    {"compare": "gender", "group_names": {"gender": {1: "Men"}}},
    {"segments": 3},
]  # fmt: skip


def collect_executed_tasks(source, **settings):
    task_names = set()
    Pipeline(**settings).run(source, progress=lambda task, done, total: task_names.add(task))
    return task_names


def run_and_serialize(source, **settings):
    analysis = Pipeline(**settings).run(source)
    return serialize_results(analysis, "en"), analysis.scores.to_csv()


def assert_not_stale(source, **settings):
    cached_output = run_and_serialize(source, **settings)
    clear_cache()
    assert cached_output == run_and_serialize(source, **settings)


def test_rerun_recomputes_only_stages_affected_by_a_change():
    frame, slow_tasks = (
        load_bfi().head(400),
        {"Reading the data", "Computing Pearson correlations", "Parallel analysis", "Bootstrap"},
    )
    assert slow_tasks <= collect_executed_tasks(frame, **FAST_SETTINGS)
    assert collect_executed_tasks(frame.copy(), **FAST_SETTINGS, title="Another", lang="ja") == set()
    tasks_after_naming = collect_executed_tasks(frame, **FAST_SETTINGS, names=BFI_FACTOR_NAMES)
    assert "Ordering and naming factors" in tasks_after_naming
    assert not tasks_after_naming & {*slow_tasks, "Rotating factors"}
    assert collect_executed_tasks(frame, **FAST_SETTINGS, rotation="varimax") & slow_tasks == {"Bootstrap"}
    assert collect_executed_tasks(frame, **FAST_SETTINGS | {"factors": 4}) & slow_tasks == {"Bootstrap"}


@pytest.mark.parametrize("change", SETTING_CHANGES, ids=lambda change: next(iter(change)))
def test_changed_setting_matches_an_uncached_run(change):
    frame = load_bfi().head(300)
    run_and_serialize(frame, **FAST_SETTINGS)
    assert_not_stale(frame, **FAST_SETTINGS | change)


@pytest.mark.parametrize(
    "change",
    [{"focus": "B1"}, {"center": False}, {"best": "low"}, {"keep_brands": "B0,B1,B2"}, {"names": {}}],
)
def test_changed_brand_setting_matches_an_uncached_run(change):
    run_and_serialize(simulate_market(), **MARKET_SETTINGS)
    assert_not_stale(simulate_market(), **MARKET_SETTINGS | change)


@pytest.mark.parametrize(
    "change", [{"wave": "half"}, {"external_preference": True}], ids=["wave", "external"]
)
def test_changed_design_matches_an_uncached_run(change):
    frame = simulate_market().assign(half=lambda rows: rows["id"] % 2)
    run_and_serialize(frame, **MARKET_SETTINGS)
    assert_not_stale(frame, **MARKET_SETTINGS | change)


def test_modified_file_with_unchanged_mtime_is_read_again(tmp_path):
    data, codebook = tmp_path / "data.csv", tmp_path / "codebook.csv"
    simulate_likert(0).astype(int).to_csv(data, index=False)
    codebook.write_text("name,wording\nq0,Calm\n", encoding="utf-8")
    for path, old, new in [(data, b"\n3", b"\n4"), (codebook, b"Calm", b"Kind")]:
        first_output, file_stat = run_and_serialize(data, codebook=codebook, draws=20), path.stat()
        path.write_bytes(path.read_bytes().replace(old, new))
        os.utime(path, ns=(file_stat.st_atime_ns, file_stat.st_mtime_ns))
        assert run_and_serialize(data, codebook=codebook, draws=20) != first_output


def test_file_modified_during_reading_is_not_cached(tmp_path):
    data = tmp_path / "data.csv"
    original_bytes, modified_bytes = (simulate_likert(seed).to_csv(index=False).encode() for seed in range(2))
    data.write_bytes(original_bytes)
    Pipeline(draws=20).run(data, progress=lambda *_: data.write_bytes(modified_bytes))
    data.write_bytes(original_bytes)
    assert_not_stale(data, draws=20)


def test_mutating_a_frames_backing_array_does_not_corrupt_the_cache():
    values = np.column_stack(
        [simulate_likert(0), np.linspace(0.5, 2, 300), np.random.default_rng(0).normal(size=300)]
    )
    frame = pd.DataFrame(values, columns=[*simulate_likert(0).columns, "w", "y"], copy=False)
    frame_copy, settings = (
        pd.DataFrame(values.copy(), columns=frame.columns, copy=False),
        {"items": "q*", "weight": "w", "preference": "y", "draws": 20},
    )
    first_output = run_and_serialize(frame, **settings)
    values[:150] = values[:149:-1] + (np.arange(14) >= 12)
    assert run_and_serialize(frame, **settings) != first_output
    assert_not_stale(frame_copy, **settings, missing="listwise")


def test_mutating_results_does_not_affect_later_runs():
    analysis = Pipeline(**MARKET_SETTINGS).run(simulate_market())
    tables = analysis.solution.loadings, analysis.responses.data, analysis.scores, analysis.correlation.matrix
    for table in (*tables, analysis.positioning.brands, analysis.preferences["liking"].coefficients):
        table.iloc[0, 0] = 99
        table["more"] = 1
    analysis.naming.clear()
    analysis.responses.wordings["a0"] = "Edited"
    assert_not_stale(simulate_market(), **MARKET_SETTINGS)


def test_cache_evicts_by_run_count_and_size(monkeypatch):
    first_run_reference = weakref.ref(Pipeline(draws=10).run(simulate_likert(0)).findings[0])
    for seed in range(1, cache.MAX_CACHED_RUNS + 1):
        gc.collect()
        assert first_run_reference() is not None
        Pipeline(draws=10).run(simulate_likert(seed))
    gc.collect()
    assert first_run_reference() is None
    monkeypatch.setattr(cache, "MAX_CACHED_BYTES", 2.5 * simulate_likert(0).to_numpy().nbytes)
    assert all(collect_executed_tasks(simulate_likert(seed), draws=20) for seed in range(3))
    assert [bool(collect_executed_tasks(simulate_likert(seed), draws=20)) for seed in (2, 1, 0)] == [
        False,
        False,
        True,
    ]
    assert all(collect_executed_tasks(simulate_likert(0, rows=900), draws=20) for _ in range(2))


def test_failed_run_caches_the_loaded_responses():
    with pytest.raises(SurveyError, match="at most"):
        Pipeline(factors=11).run(simulate_likert(0))
    assert "Reading the data" not in collect_executed_tasks(simulate_likert(0), draws=20)


def test_progress_reports_each_bootstrap_batch():
    events = []
    Pipeline(**FAST_SETTINGS | {"bootstrap": 200}).run(
        load_bfi().head(400), progress=lambda *event: events.append(event)
    )
    assert [event[1:] for event in events if event[0] == "Bootstrap"] == [
        (0, None),
        *((n, 4) for n in range(1, 5)),
    ]


@pytest.mark.parametrize("cancelled_task", ["Reading the data", "Parallel analysis", "Bootstrap"])
def test_cancelled_run_stops_at_the_current_task_and_leaves_a_valid_cache(cancelled_task):
    frame, cancel_event, task_names, thread_count = (
        load_bfi().head(400),
        threading.Event(),
        [],
        threading.active_count(),
    )

    def record_progress(task, completed_count, total_count):
        task_names.append(task)
        if task == cancelled_task and (completed_count or task == "Reading the data"):
            cancel_event.set()

    with pytest.raises(Cancelled):
        Pipeline(**FAST_SETTINGS | {"bootstrap": 100_000}).run(
            frame, progress=record_progress, cancel=cancel_event
        )
    assert task_names[-1] == cancelled_task
    assert threading.active_count() == thread_count
    assert_not_stale(frame, **FAST_SETTINGS)


def test_concurrent_runs_restore_global_state():
    def get_global_state():
        font_count = len(matplotlib.font_manager.fontManager.ttflist)
        return (
            [pool_info["num_threads"] for pool_info in threadpool_info()],
            repr(matplotlib.rcParams),
            font_count,
            csv.field_size_limit(),
        )

    def render_html(seed, progress=None):
        return render_report(
            Pipeline(draws=20).run(simulate_likert(seed), progress=progress), [".html"], "en"
        )

    expected, second_started, first_finished = (
        [render_html(0), render_html(1)],
        threading.Event(),
        threading.Event(),
    )
    clear_cache()
    # The first run in is the first out, which is the order that nested restoring gets wrong.
    with threadpool_limits(2), ThreadPoolExecutor(2) as pool:
        OpenBLASController.clear_controlling_thread()  # or the runs could change nothing anyway
        initial_state, first_started = get_global_state(), threading.Event()

        def make_blocking_callback(started_event, resume_event):
            return lambda task, *_: (
                task == "Applying retention rules" and (started_event.set(), resume_event.wait(30))
            )

        first_future = pool.submit(render_html, 0, make_blocking_callback(first_started, second_started))
        first_started.wait(30)
        second_future = pool.submit(render_html, 1, make_blocking_callback(second_started, first_finished))
        first_future.add_done_callback(lambda _: first_finished.set())
        assert [first_future.result(), second_future.result()] == expected
        assert list(pool.map(render_html, [0, 1, 0, 1])) == expected * 2
        assert get_global_state() == initial_state


def test_a_table_and_a_workbook_need_no_matplotlib(tmp_path):
    script = (
        "import sys, surveyfa; sys.modules['matplotlib'] = None;"
        "a = surveyfa.Pipeline(draws=10).run(sys.argv[1]); a.save(sys.argv[2]);"
        "print(a.table('loadings').shape)"
    )
    process = subprocess.run(
        [sys.executable, "-c", script, BFI_CSV, tmp_path / "a.xlsx"], capture_output=True, check=True
    )
    assert process.stdout.strip() == b"(28, 8)"


def test_help_shows_every_setting():
    help_text = " ".join(pydoc.render_doc(Pipeline, renderer=pydoc.plaintext).replace("|", " ").split())
    assert list(inspect.signature(Pipeline).parameters) == list(Settings.model_fields)
    assert [
        name
        for name in Settings.model_fields
        if f"{name} :" not in help_text or get_setting_help(name)[:25] not in help_text
    ] == []
    assert all(field.description for field in Settings.model_fields.values())


def test_reading_a_long_cell_restores_the_csv_field_size_limit(write_file):
    rows = [
        ["a", "b", "c", "comment"],
        *([n % 5 + 1, n % 4 + 1, n % 3 + 1, "x"] for n in range(60)),
        [1, 2, 3, "long " * 40_000],
    ]
    assert len(read(write_file(rows), items="a:c").data) == 61
    assert csv.field_size_limit() == 131_072
