"""Run times of `surveyfa.confirm` and lavaan, with fit indices, standard errors and modification indices.

    python benchmarks/confirmation.py [bfi|spi|simulated...]

It needs `Rscript` on the PATH, with lavaan and semTools. With a group, both also test invariance.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from confirmation_simulations import simulate_responses
from timing import measure_median_seconds, print_header, print_machine, print_row

import surveyfa

BENCHMARK_DIRECTORY = Path(__file__).resolve().parent
REVERSED_ITEMS = ["A1", "C4", "C5", "E1", "E2", "O2", "O5"]


def iter_bfi_jobs():
    """Yield the (frame, estimator, group) jobs on bfi."""
    frame = pd.read_csv(BENCHMARK_DIRECTORY.parent / "examples" / "personality" / "bfi.csv")
    frame[REVERSED_ITEMS] = 7 - frame[REVERSED_ITEMS]
    items = (
        frame.loc[:, "A1":"O5"].rename(columns=lambda item: f"{item[0]}_{item[1]}").assign(g=frame["gender"])
    )
    for group in (None, "g"):
        yield from ((items.dropna(), estimator, group) for estimator in ("ml", "wlsmv"))
        yield items, "mlr", group


def iter_spi_jobs():
    """Yield the job on spi, with its items assigned to five exploratory factors."""
    frame = pd.read_csv(BENCHMARK_DIRECTORY.parent / "tests" / "data" / "spi.csv").filter(like="q_")
    loadings = surveyfa.Pipeline(factors=5, draws=10).run(frame).solution.loadings
    frame = frame.mask(np.tile(loadings.max(axis=1) < -loadings.min(axis=1), (len(frame), 1)), 7 - frame)
    frame.columns = loadings.abs().idxmax(axis=1) + "_" + loadings.index.str.replace("_", "")
    yield frame, "ml", None


def iter_simulated_jobs():
    """Yield the jobs on 100,000 simulated rows."""
    frame = simulate_responses(np.random.default_rng(0), 100_000, "five points")
    for estimator in ("ml", "wlsmv"):
        yield frame.set_axis([f"S{j // 5}_{j}" for j in range(15)], axis=1), estimator, None


def compare_with_lavaan(name, frame, estimator, group, directory):
    scales = {item.split("_")[0]: [item.split("_")[0] + "_*"] for item in frame.columns if "_" in item}
    surveyfa_seconds, model = measure_median_seconds(
        lambda: surveyfa.confirm(frame, scales=scales, estimator=estimator, group=group)
    )
    frame.to_csv(directory / "data.csv", index=False)
    command_line = [
        "Rscript",
        BENCHMARK_DIRECTORY / "confirmation.R",
        directory / "data.csv",
        estimator,
        *filter(None, [group]),
    ]
    lavaan_seconds, lavaan_chi_square = map(
        float, subprocess.run(command_line, stdout=subprocess.PIPE, check=True).stdout.split()
    )
    surveyfa_chi_square = model.invariance.table["chi_square"].iloc[3] if group else model.fit.chi_square
    job = estimator + ", missing answers" * bool(frame.isna().any(axis=None)) + ", invariance" * bool(group)
    print_row(
        name,
        job,
        surveyfa_seconds,
        lavaan_seconds,
        lavaan_seconds / surveyfa_seconds,
        f"{abs(surveyfa_chi_square / lavaan_chi_square - 1):.0e}",
    )


JOB_GENERATORS = {"bfi": iter_bfi_jobs, "spi": iter_spi_jobs, "simulated": iter_simulated_jobs}
"""Each data set's jobs, by its name on the command line."""

if __name__ == "__main__":
    print_machine()
    print_header("data", "job", "ours, s", "lavaan, s", "ratio", "χ² differs by")
    with tempfile.TemporaryDirectory() as temporary_directory:
        for data_name, iter_jobs in JOB_GENERATORS.items():
            if data_name in (sys.argv[1:] or JOB_GENERATORS):
                for job in iter_jobs():
                    compare_with_lavaan(data_name, *job, Path(temporary_directory))
