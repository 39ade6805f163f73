import csv

import numpy as np
import pandas as pd
import pytest
from support import BFI_CODEBOOK, BFI_FACTOR_NAMES, BFI_ITEMS, load_bfi

from surveyfa import Pipeline, clear_cache

INJECTION_WORDINGS = {
    "A2": "<script>alert(1)</script> & <b>bold</b>",
    "A3": '=HYPERLINK("x")',
    "C2": r"Costs $5 to $\frac{ {{ 7 * 7 }} {x} 100%",
}
"""Item wordings with HTML, spreadsheet formula, TeX and Jinja syntax, which outputs must escape."""


@pytest.fixture(autouse=True)
def _clear_stage_cache():
    clear_cache()


@pytest.fixture(scope="session")
def injection_wordings():
    return INJECTION_WORDINGS


@pytest.fixture(scope="session")
def questionnaire():
    """An analysis of bfi with every report section, and INJECTION_WORDINGS in its codebook."""
    wordings = dict(pd.read_csv(BFI_CODEBOOK).to_numpy()) | INJECTION_WORDINGS
    frame = load_bfi().head(900).assign(id=lambda rows: [f"person-{row}" for row in rows.index])
    roles = {"respondent": "id", "group": "gender", "preference": "age"}
    pipeline = Pipeline(
        items=BFI_ITEMS, codebook=wordings, names=BFI_FACTOR_NAMES, factors=5, bootstrap=50, draws=50, **roles
    )
    return pipeline.run(frame)


@pytest.fixture(scope="session")
def run_small_study():
    """A function that analyses five items and 300 rows, for tests that need a report quickly."""
    frame = load_bfi().head(300)
    return lambda **settings: Pipeline(**{"items": "N1:N5", "draws": 20} | settings).run(frame)


@pytest.fixture(scope="session")
def run_brand_study():
    """A function that analyses a simulated study. Rich drives liking, and the first brand is lowest on it."""

    def simulate_and_run(
        brands=("Alder", "Birch", "Cedar", "Elm", "Fir"), slopes=(1.0, 0.0), means=False, **settings
    ):
        rng, respondent_count, brand_count = np.random.default_rng(0), 80, len(brands)
        positions = np.column_stack([np.linspace(-1, 1, brand_count), rng.normal(0, 0.6, brand_count)])
        scores = np.tile(positions, (respondent_count, 1)) + rng.normal(
            0, 0.6, (respondent_count * brand_count, 2)
        )
        frame = pd.DataFrame(scores.repeat(3, axis=1) + rng.normal(4, 0.5, (len(scores), 6))).add_prefix("q")
        frame = frame.assign(
            id=np.repeat([f"person-{n}" for n in range(respondent_count)], brand_count),
            brand=list(brands) * respondent_count,
            liking=5 + scores @ slopes + rng.normal(size=len(scores)),
            buying=5 + scores[:, 1] + rng.normal(size=len(scores)),
            age=np.repeat(["young", "old"] * (respondent_count // 2), brand_count),
        )
        names = {"Rich": ["q0", "q1"], "Light": ["q3", "q4"]}
        defaults = {
            "items": "q*",
            "brand": "brand",
            "preference": "liking",
            "focus": brands[0],
            "names": names,
        }
        defaults |= {"factors": 2, "draws": 20, "respondent": None if means else "id"}
        source = frame.groupby("brand", as_index=False).mean(numeric_only=True) if means else frame
        return Pipeline(**defaults | settings).run(source)

    return simulate_and_run


@pytest.fixture
def write_file(tmp_path):
    """A function that writes CSV rows, or a string verbatim, to a file in `tmp_path` and returns its path."""

    def write_rows(rows, name="answers.csv", encoding="utf-8", **dialect):
        path = tmp_path / name
        with path.open("w", encoding=encoding, newline="") as file:
            if isinstance(rows, str):
                file.write(rows)
            else:
                csv.writer(file, **dialect).writerows(rows)
        return path

    return write_rows
