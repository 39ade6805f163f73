"""Run time and memory on large inputs, by row count, and for every feature. The data are simulated.

python benchmarks/scale.py [million | growth | brands | wide | breadth]...
"""

import subprocess
import sys
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
from timing import measure_median_seconds, print_header, print_machine, print_row, time_cold_run

import surveyfa
from surveyfa import Pipeline


def simulate_questionnaire(row_count, item_count, factor_count, category_count=5, missing_share=0.0):
    rng = np.random.default_rng(0)
    traits = 0.9 * rng.normal(size=(factor_count, row_count)) + 0.4 * rng.normal(size=row_count)
    thresholds = np.linspace(-1.8, 1.8, category_count + 1)[1:-1]
    values = np.empty((item_count, row_count))
    for j, column in enumerate(values):
        latent = rng.uniform(0.5, 0.8) * traits[j % factor_count] + rng.normal(0, 0.7, row_count)
        column[:] = np.searchsorted(thresholds, latent) + 1
        column[rng.random(row_count) < missing_share] = np.nan
    return pd.DataFrame(values.T, columns=[f"q{j}" for j in range(item_count)], copy=False)


def add_role_columns(frame):
    rng = np.random.default_rng(1)
    liking = frame.iloc[:, :3].mean(axis=1) + rng.normal(size=len(frame))
    return frame.assign(w=rng.lognormal(0, 0.5, len(frame)), g=rng.integers(0, 4, len(frame)), liking=liking)


def simulate_brand_study(respondent_count, brand_count):
    frame = add_role_columns(simulate_questionnaire(respondent_count * brand_count, 20, 4))
    respondent_index = np.arange(respondent_count).repeat(brand_count)
    return frame.assign(
        id=respondent_index,
        g=respondent_index % 4,
        brand=np.tile([f"B{b}" for b in range(brand_count)], respondent_count),
    )


BRAND_STUDY_SETTINGS = {
    "respondent": "id",
    "brand": "brand",
    "preference": "liking",
    "group": "g",
    "focus": "B0",
}


def time_million_rows(directory):
    """Print the run time and peak memory for a million rows by 100 items, by file format."""
    frame = simulate_questionnaire(1_000_000, 100, 10, missing_share=0.03)
    frame_bytes, corr_seconds = frame.memory_usage().sum(), time_cold_run(frame.corr)[0]
    print(f"\nA million rows by 100 items, 3% missing. pandas' corr() alone: {corr_seconds:.1f} s")
    print_header("source", "reading, s", "whole run, s", "times as fast as corr()", "peak memory ÷ 800 MB")
    frame.astype("Int8").to_csv(directory / "million.csv", index=False)
    frame.to_parquet(directory / "million.parquet")
    pyreadstat.write_sav(frame, str(directory / "million.sav"))
    for source in (frame, *sorted(directory.glob("million.*"))):
        read_seconds = time_cold_run(lambda s=source: surveyfa.read(s))[0]
        total_seconds = time_cold_run(lambda s=source: Pipeline().run(s))[0]
        if source is frame:
            tracemalloc.start()
            Pipeline().run(source)
            peak_bytes = frame_bytes + tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
        else:
            peak_bytes = measure_peak_memory(source)
        print_row(
            getattr(source, "suffix", "DataFrame"),
            read_seconds,
            total_seconds,
            corr_seconds / total_seconds,
            peak_bytes / frame_bytes,
        )


def measure_peak_memory(path, settings=()):
    """Return the peak resident memory, in bytes, of a new process that analyses `path`. Linux only."""
    script = (
        f"import sys, surveyfa; surveyfa.Pipeline(**{dict(settings)}).run(sys.argv[1]); "
        "print(open('/proc/self/status').read())"
    )
    status = subprocess.run(
        [sys.executable, "-c", script, path], capture_output=True, text=True, check=False
    ).stdout
    return next(
        (1024 * int(line.split()[1]) for line in status.splitlines() if line.startswith("VmHWM")), np.nan
    )


def measure_brand_study_memory(directory):
    """Print the peak memory for 100,000 respondents who each rate 3 of 200 brands."""
    rng, frame = np.random.default_rng(2), simulate_brand_study(100_000, 3)
    steps = rng.integers(1, 66, (100_000, 3)).cumsum(axis=1) + rng.integers(200, size=(100_000, 1))
    frame.assign(brand=[f"B{b}" for b in steps.ravel() % 200]).to_csv(directory / "brands.csv", index=False)
    peak_bytes = measure_peak_memory(directory / "brands.csv", BRAND_STUDY_SETTINGS | {"items": "q*"})
    print(f"\n100,000 people who each rate 3 of 200 brands: {peak_bytes / 1e6:.0f} MB at the peak")


def time_row_scaling(directory):
    """Print the ratio of run times when the row count is multiplied by ten."""
    print_header("job", "rows", "s", "ten times the rows, s", "ratio")
    jobs = {
        "default analysis": (lambda n: simulate_questionnaire(n, 40, 5, missing_share=0.03), {}, 50_000),
        "polychoric": (lambda n: simulate_questionnaire(n, 40, 5, 4, 0.03), {}, 50_000),
        "EM": (lambda n: simulate_questionnaire(n, 40, 5, missing_share=0.03), {"missing": "em"}, 50_000),
        "1,000 bootstrap fits": (
            lambda n: simulate_questionnaire(n, 25, 5, missing_share=0.03),
            {"bootstrap": 1000},
            10_000,
        ),
        "brand study, 15 brands": (lambda n: simulate_brand_study(n // 15, 15), BRAND_STUDY_SETTINGS, 30_000),
    }
    for name, (simulate, settings, row_count) in jobs.items():
        pipeline = Pipeline(items="q*", **settings)
        small_seconds, large_seconds = (
            measure_median_seconds(partial(pipeline.run, simulate(n)))[0] for n in (row_count, 10 * row_count)
        )
        print_row(name, f"{row_count:,}", small_seconds, large_seconds, large_seconds / small_seconds)


def time_many_items(directory):
    """Print the run time for 500 items by 20,000 rows."""
    frame = simulate_questionnaire(20_000, 500, 25, missing_share=0.03)
    print(f"\n500 items by 20,000 rows, 25 factors: {time_cold_run(lambda: Pipeline().run(frame))[0]:.1f} s")


def time_all_features(directory):
    """Print the run time of every feature and output format, on a small and a large input."""
    small = add_role_columns(simulate_questionnaire(300, 20, 4))
    large = add_role_columns(simulate_questionnaire(5000, 135, 27))
    variants = {
        "default": (lambda f: f, {}),
        "binary items": (lambda f: f.assign(**(f.filter(like="q") > 2).astype(int)), {}),
        "40% missing": (add_missing_values, {}),
        "40% missing, EM": (add_missing_values, {"missing": "em"}),
        "40% missing, Spearman": (add_missing_values, {"correlation": "spearman"}),
        "40% missing, ten Berge scores": (add_missing_values, {"scoring": "tenberge"}),
        "weights, polychoric": (lambda f: f, {"weight": "w", "correlation": "polychoric"}),
        "ML and geomin": (lambda f: f, {"extraction": "ml", "rotation": "geomin"}),
        "SPSS's paf and promax": (
            lambda f: f,
            {"extraction": "paf", "rotation": "promax", "conventions": "spss"},
        ),
        "key drivers": (lambda f: f, {"preference": "liking"}),
        "segments": (lambda f: f, {"segments": "auto"}),
        "item analysis, norms, group tests": (lambda f: f, {"compare": "g", "criteria": "liking"}),
        "drop and confirm on a holdout": (lambda f: f, {"drop": "auto", "holdout": 0.5}),
        "groups, with invariance": (lambda f: f, {"group": "g"}),
        "200 bootstrap fits": (lambda f: f, {"bootstrap": 200}),
    }
    print_header("seconds", "300 x 20, Python", "command to JSON", "5,000 x 135, Python", "command to JSON")
    for name, (transform, settings) in variants.items():
        frames = [transform(frame) for frame in (small, large)]
        timings = [time_api_and_cli(frame, settings, directory, ".json") for frame in frames]
        print_row(name, *timings[0], *timings[1])
    print_header(
        "seconds to save", "300 x 20, Python", "whole command", "5,000 x 135, Python", "whole command"
    )
    for suffix in (".json", ".csv", ".html", ".xlsx", ".docx", ".pptx", ".pdf"):
        timings = [
            time_api_and_cli(frame, {}, directory, suffix, should_save=True) for frame in (small, large)
        ]
        print_row(suffix, *timings[0], *timings[1])


def add_missing_values(frame):
    items = frame.filter(like="q")
    return frame.assign(**items.mask(np.random.default_rng(2).random(items.shape) < 0.4))


def time_api_and_cli(frame, settings, directory, suffix, should_save=False):
    """Return the seconds for the Python call (`save` if `should_save`, else `run`) and the command."""
    pipeline = Pipeline(items="q*", **settings)
    data_path = directory / "data.csv"
    output_path = directory / f"out{suffix}"
    frame.to_csv(data_path, index=False)
    analysis = pipeline.run(frame)
    flags = [part for name, value in settings.items() for part in (f"--{name}", str(value))]
    arguments = [data_path, "--items", "q*", "-o", output_path, *flags]
    command_line = [sys.executable, "-m", "surveyfa", "run", *arguments]
    cli_seconds = time_cold_run(lambda: subprocess.run(command_line, capture_output=True, check=True))[0]
    job = (lambda: analysis.save(output_path)) if should_save else (lambda: pipeline.run(frame))
    return measure_median_seconds(job, budget_seconds=0.5)[0], cli_seconds


BENCHMARKS = {
    "million": time_million_rows,
    "growth": time_row_scaling,
    "brands": measure_brand_study_memory,
    "wide": time_many_items,
    "breadth": time_all_features,
}
"""Each job's function, by its name on the command line."""

if __name__ == "__main__":
    print_machine()
    with tempfile.TemporaryDirectory() as temporary_directory:
        for name in sys.argv[1:] or BENCHMARKS:
            BENCHMARKS[name](Path(temporary_directory))
