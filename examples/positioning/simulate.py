"""Write ratings.csv, a simulated study of milk drinks. No brand, person or rating in it is real.

Each person sees a brand where it truly stands on three dimensions, give or take; rates it on twelve
attributes from a level of their own; and likes it according to their segment's tastes.
"""

from pathlib import Path

import numpy as np
import pandas as pd

PEOPLE = 360
BRANDS_EACH = 6

# The dimensions are taste, health and convenience.
BRANDS = {
    "Meadowbell": (0.5, 0.2, -0.3),
    "Cocoa Loop": (1.0, -1.0, 0.4),
    "Puralto": (-0.3, 1.1, -0.5),
    "Dailymoo": (-0.3, -0.2, 1.0),
    "Oatling": (-0.7, 0.7, -0.1),
    "Velvetta": (1.1, -0.3, -0.9),
    "Kefira": (0.2, 0.7, 0.3),
    "Thriftmilk": (-1.0, -0.8, 0.6),
}
LOADINGS = {
    "rich": (0.85, 0, 0),
    "tasty": (0.8, 0.05, 0.1),
    "treat": (0.7, -0.2, 0),
    "watery": (-0.65, 0.05, 0),
    "nutritious": (0.1, 0.85, 0),
    "natural": (0, 0.75, -0.1),
    "digestible": (0, 0.65, 0.05),
    "sugary": (0.2, -0.65, 0),
    "available": (0, 0, 0.8),
    "portable": (0.05, 0, 0.7),
    "value": (-0.1, 0, 0.7),
    "keeps": (0, -0.1, 0.6),
}
SLOPES = {"Students": (1.0, 0.05, 0.5), "Parents": (0.55, 0.7, 0.45), "Seniors": (0.35, 1.0, 0.1)}


def simulate(seed=7):
    rng = np.random.default_rng(seed)
    person = np.repeat(np.arange(PEOPLE), BRANDS_EACH)
    brand = np.sort(rng.random((PEOPLE, len(BRANDS))).argsort()[:, :BRANDS_EACH]).ravel()
    segment = rng.choice(len(SLOPES), PEOPLE, p=(0.35, 0.4, 0.25))[person]
    seen = np.array(list(BRANDS.values()))[brand] + rng.normal(0, 0.75, (len(person), 3))
    level = rng.normal(0, 0.6, PEOPLE)[person]
    ratings = 4.2 + level[:, None] + seen @ np.array(list(LOADINGS.values())).T
    ratings += rng.normal(0, 0.65, ratings.shape)
    tastes = np.array(list(SLOPES.values()))[segment] + rng.normal(0, 0.3, (PEOPLE, 3))[person]
    liking = 5.5 + 1.2 * level + (tastes * seen).sum(axis=1) + rng.normal(0, 1, len(person))
    items = pd.DataFrame(ratings.round().clip(1, 7), columns=list(LOADINGS)).astype("Int64")
    about = {
        "id": person + 1,
        "segment": np.array(list(SLOPES))[segment],
        "brand": np.array(list(BRANDS))[brand],
    }
    return (
        pd.DataFrame(about)
        .join(items.mask(rng.random(items.shape) < 0.01))
        .assign(liking=liking.round().clip(0, 10).astype(int))
    )


if __name__ == "__main__":
    simulate().to_csv(Path(__file__).with_name("ratings.csv"), index=False, lineterminator="\n")
