"""Run times and results of surveyfa and each installed R peer, on the same jobs.

    python benchmarks/peers.py [PEER...]

The peers are EFAtools, psych and lavaan, found through `Rscript` on the PATH (with jsonlite). Each job
runs in a separate process, once with every tool's default threads and once on one core.
"""

import compileall
import json
import os
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from timing import measure_median_seconds, print_header, print_machine, print_row

import surveyfa
from surveyfa.numerics.correlation.categories import compute_cross_tables, make_item_categories
from surveyfa.numerics.correlation.polychoric import estimate_polychoric
from surveyfa.numerics.efa.conventions import Conventions
from surveyfa.numerics.efa.extraction import extract_factors
from surveyfa.numerics.efa.resampling import find_factor_alignment
from surveyfa.numerics.efa.rotation import compute_transformation, find_best_rotation, screen_starts
from surveyfa.numerics.efa.rotation_criteria import make_rotations
from surveyfa.numerics.threads import allocate_worker_threads

BENCHMARK_DIRECTORY = Path(__file__).resolve().parent
FACTOR_COUNTS = {"bfi": 5, "spi": 27}
# psych is excluded from spi's larger jobs, on which it takes many minutes.
JOBS = {
    "analysis": ("Default analysis, 1,000 draws", {"bfi": ["EFAtools", "psych"], "spi": ["EFAtools"]}),
    "bootstrap": ("1,000 bootstrap fits", {"bfi": ["EFAtools"]}),
    "polychoric": (
        "Polychoric matrix",
        {"bfi": ["EFAtools", "psych", "lavaan"], "spi": ["EFAtools", "lavaan"]},
    ),
    "fit": ("Minres and oblimin", {"bfi": ["EFAtools", "psych"], "spi": ["EFAtools", "psych"]}),
}
SINGLE_THREAD_ENVIRONMENT = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MC_CORES": "1"}
TOLERANCES = {"kmo": 1e-6, "matrix": 1e-3, "loadings": 0.01}


def make_surveyfa_job(name, frame, factor_count):
    matrix = frame.corr().to_numpy()

    def run_default_analysis():
        result = surveyfa.Pipeline().run(frame)
        return {"kmo": result.adequacy.kmo, "loadings": result.solution.loadings}

    def run_bootstrap():
        result = surveyfa.Pipeline(factors=factor_count, bootstrap=1000).run(frame)
        width = np.median(result.stability.upper - result.stability.lower)
        return {"loadings": result.solution.loadings, "width": width}

    def compute_polychoric_matrix():
        with allocate_worker_threads():
            weights = np.ones(len(frame))
            items = [make_item_categories(column, weights) for column in frame.to_numpy(float).T]
            return {"matrix": estimate_polychoric(compute_cross_tables(items, weights))[0]}

    def extract_and_rotate():
        with allocate_worker_threads():
            unrotated = extract_factors(matrix[None], factor_count, "minres", Conventions()).loadings[0]
            oblimin = make_rotations(len(matrix), factor_count, Conventions())["oblimin"]
            rotation_matrix = find_best_rotation(
                unrotated, oblimin, screen_starts(unrotated, oblimin, 0)
            ).rotation_matrix
            return {"loadings": unrotated @ compute_transformation(unrotated, rotation_matrix, oblimin)}

    jobs = {
        "analysis": run_default_analysis,
        "bootstrap": run_bootstrap,
        "polychoric": compute_polychoric_matrix,
        "fit": extract_and_rotate,
    }
    return jobs[name]


def run_surveyfa_job(name, data_path, factor_count):
    seconds, results = measure_median_seconds(
        make_surveyfa_job(name, pd.read_csv(data_path), int(factor_count))
    )
    print(
        json.dumps({"seconds": seconds} | {key: np.asarray(value).tolist() for key, value in results.items()})
    )


def run_command(command_line, environment=None):
    process = subprocess.run(
        list(map(str, command_line)),
        env=os.environ | (environment or {}),
        stdout=subprocess.PIPE,
        check=True,
    )
    return process.stdout


def measure_job(tool, job, data_path, environment):
    program = (
        [sys.executable, __file__, "--run-job"]
        if tool == "surveyfa"
        else ["Rscript", BENCHMARK_DIRECTORY / "peers.R", tool]
    )
    return json.loads(run_command([*program, job, data_path, FACTOR_COUNTS[data_path.stem]], environment))


def describe_agreement(surveyfa_result, peer_result):
    """Describe the largest difference in the results, or the criteria of different local optima."""
    differences = {}
    for key in TOLERANCES.keys() & peer_result.keys():
        surveyfa_value, peer_value = np.array(surveyfa_result[key]), np.array(peer_result[key])
        if surveyfa_value.shape != peer_value.shape:
            return f"DIFFERENT: {surveyfa_value.shape[1]} against {peer_value.shape[1]} factors"
        if key == "loadings":
            surveyfa_value = surveyfa_value @ find_factor_alignment(surveyfa_value[None], peer_value)[0]
        differences[key] = abs(surveyfa_value - peer_value).max()
    if all(difference <= TOLERANCES[key] for key, difference in differences.items()):
        # The widths differ: EFAtools target-rotates each resample, whereas surveyfa repeats the rotation.
        widths = (
            f"; median width {surveyfa_result['width']:.3f} against {peer_result['width']:.3f}"
            if "width" in surveyfa_result
            else ""
        )
        return f"equal within {max(differences.values()):.0e}{widths}"
    if "loadings" in differences:
        quartimin = make_rotations(1, 1, Conventions())["oblimin"].criterion
        surveyfa_value, peer_value = (
            quartimin(np.array(result["loadings"]))[0] for result in (surveyfa_result, peer_result)
        )
        return f"DIFFERENT optimum: criterion {surveyfa_value:.5f} against {peer_value:.5f} (lower is better)"
    return f"DIFFERENT by {max(differences.values()):.0e}"


def is_installed(peer):
    command_line = ["Rscript", "-e", f"library(jsonlite); library({peer})"]
    return (
        shutil.which("Rscript")
        and subprocess.run(command_line, capture_output=True, check=False).returncode == 0
    )


def write_data(directory):
    """Write the items' complete cases as CSV, so that every tool does the same work."""
    bfi = pd.read_csv(BENCHMARK_DIRECTORY.parent / "examples" / "personality" / "bfi.csv").loc[:, "A1":"O5"]
    spi = pd.read_csv(BENCHMARK_DIRECTORY.parent / "tests" / "data" / "spi.csv").filter(like="q_")
    for name, frame in {"bfi": bfi, "spi": spi}.items():
        frame.dropna().astype(int).to_csv(directory / f"{name}.csv", index=False)


def compare_jobs(peers, directory):
    print_header("job", "data", "peer", "peer, s", "ours, s", "ratio", "ratio on one core", "results")
    for job, (title, peers_by_data) in JOBS.items():
        for name, supporting_peers in peers_by_data.items():
            tools = ["surveyfa", *(peer for peer in supporting_peers if peer in peers)]
            runs_by_tool = {
                tool: [
                    measure_job(tool, job, directory / f"{name}.csv", environment)
                    for environment in ({}, SINGLE_THREAD_ENVIRONMENT)
                ]
                for tool in tools
            }
            surveyfa_runs = runs_by_tool.pop("surveyfa")
            for peer, peer_runs in runs_by_tool.items():
                ratios = [
                    peer_run["seconds"] / surveyfa_run["seconds"]
                    for surveyfa_run, peer_run in zip(surveyfa_runs, peer_runs, strict=True)
                ]
                print_row(
                    title,
                    name,
                    peer,
                    peer_runs[0]["seconds"],
                    surveyfa_runs[0]["seconds"],
                    *ratios,
                    describe_agreement(surveyfa_runs[0], peer_runs[0]),
                )
            if not runs_by_tool:
                print_row(title, name, "none", "", surveyfa_runs[0]["seconds"], "", "", "")


def time_command(command_line, budget_seconds=2.0):
    """Return the median seconds for `command_line` with the default threads, and with one thread."""
    return [
        measure_median_seconds(partial(run_command, command_line, environment), budget_seconds)[0]
        for environment in ({}, SINGLE_THREAD_ENVIRONMENT)
    ]


def compare_commands(peers, directory):
    peer = next((peer for peer in ("EFAtools", "psych") if peer in peers), None)
    data_path = directory / "bfi.csv"
    script = ["Rscript", BENCHMARK_DIRECTORY / "peers.R", peer, "analysis", data_path, 5, "once"]
    peer_seconds = time_command(script) if peer else [np.nan, np.nan]
    compileall.compile_dir(Path(surveyfa.__file__).parent, quiet=1)  # precompile, as an installer does
    print_header("whole process, bfi to", f"{peer}'s script, s", "ours, s", "ratio", "ratio on one core")
    for suffix in ("json", "html", "pdf"):
        command_line = [
            sys.executable,
            "-m",
            "surveyfa",
            "run",
            data_path,
            "-o",
            directory / f"report.{suffix}",
        ]
        surveyfa_seconds = time_command(command_line, budget_seconds=6)
        print_row(
            suffix.upper(),
            peer_seconds[0],
            surveyfa_seconds[0],
            peer_seconds[0] / surveyfa_seconds[0],
            peer_seconds[1] / surveyfa_seconds[1],
        )


def main(requested_peers):
    print_machine()
    peers = [peer for peer in requested_peers if is_installed(peer)]
    for peer in sorted(set(requested_peers) - set(peers)):
        print(f"{peer} is not installed, so it is left out.")
    with tempfile.TemporaryDirectory() as temporary_directory:
        write_data(Path(temporary_directory))
        compare_jobs(peers, Path(temporary_directory))
        compare_commands(peers, Path(temporary_directory))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--run-job"]:
        run_surveyfa_job(*sys.argv[2:])
    else:
        main(sys.argv[1:] or ["EFAtools", "psych", "lavaan"])
