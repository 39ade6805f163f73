"""Two simulated studies to try. No person, brand or answer in them is real."""

from collections.abc import Callable
from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd

from surveyfa.app.workspace import Workspace

WORK = {
    "I look forward to my work": (0.8, 0, 0),
    "Time passes quickly when I work": (0.7, 0, 0),
    "I am proud of what I do": (0.7, 0.1, 0),
    "My work bores me": (-0.65, 0, 0.1),
    "My colleagues help me when I ask": (0, 0.8, 0),
    "My manager listens to me": (0.1, 0.7, 0),
    "I can speak freely in my team": (0, 0.7, 0),
    "I feel left out at work": (0, -0.6, 0.1),
    "I have too much to do": (0, 0, 0.8),
    "I work late to keep up": (0.1, 0, 0.7),
    "My deadlines are too tight": (0, 0, 0.7),
    "I have time for breaks": (0, 0.1, -0.6),
    "I like the canteen": (0.1, 0.1, 0),
}
CAFES = {
    "Rich coffee": (0.8, 0),
    "Fresh food": (0.7, 0),
    "Skilled staff": (0.7, 0.1),
    "A pleasant room": (0.65, -0.1),
    "Quick service": (0, 0.8),
    "Easy to find": (0, 0.7),
    "Low prices": (-0.1, 0.7),
    "Long hours": (0.1, 0.6),
}
BRANDS = {
    "Beanhaven": (0.4, -0.2),
    "Cupdash": (-0.5, 1.0),
    "Roastwick": (1.1, -0.8),
    "Mugford": (-0.9, -0.5),
    "Perkling": (0.3, 0.6),
}
Example = tuple[pd.DataFrame, dict[str, Any]]


def _answers(rng: np.random.Generator, traits: Any, loadings: dict[str, Any], points: int) -> pd.DataFrame:
    true = traits @ np.array(list(loadings.values())).T
    answers = (points + 1) / 2 + points / 5 * (true + rng.normal(0, 0.65, true.shape))
    return pd.DataFrame(answers.round().clip(1, points).astype(int), columns=list(loadings))


def _questionnaire(rng: np.random.Generator, people: int = 400) -> Example:
    traits = rng.multivariate_normal([0, 0, 0], [[1, 0.4, -0.2], [0.4, 1, -0.2], [-0.2, -0.2, 1]], people)
    answers = _answers(rng, traits, WORK, 5).set_axis([f"Q{n}" for n in range(1, len(WORK) + 1)], axis=1)
    about = pd.DataFrame({"id": np.arange(people) + 1, "site": rng.choice(["North", "South"], people)})
    wordings = dict(zip(answers, WORK, strict=True))
    return about.join(answers), {
        "title": "Life at work (simulated data)",
        "respondent": "id",
        "codebook": wordings,
    }


def _brands(rng: np.random.Generator, people: int = 200) -> Example:
    seen = np.tile(list(BRANDS.values()), (people, 1)) + rng.normal(0, 0.75, (people * len(BRANDS), 2))
    about = pd.DataFrame({"id": np.arange(people).repeat(len(BRANDS)) + 1, "brand": [*BRANDS] * people})
    ratings = _answers(rng, seen, CAFES | {"Liking": (0.7, 0.4)}, 7)
    roles = {"respondent": "id", "brand": "brand", "preference": ["Liking"], "focus": "Beanhaven"}
    return about.join(ratings), {"title": "Cafés (simulated data)", **roles}


EXAMPLES: dict[str, Callable[[np.random.Generator], Example]] = {
    "questionnaire": _questionnaire,
    "brands": _brands,
}


def open_example(name: str, workspace: Workspace) -> dict[str, Any]:
    table, settings = EXAMPLES[name](np.random.default_rng(1))
    path = workspace.store(f"simulated_{name}.csv", BytesIO(table.to_csv(index=False).encode()))
    return workspace.open(path, trusted=True) | {"settings": settings}
