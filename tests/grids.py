"""Simulated rating grids: numeric, with missing-value codes, or with response labels."""

import numpy as np
import pandas as pd

AGREEMENT_LABELS = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]


def simulate_grid(name_template, low=1, high=5, items=5, rows=300, seed=0, shift=0.0):
    """Return one-factor responses from `low` to `high`, discretised from a normal distribution."""
    rng = np.random.default_rng([seed, items, high])
    latent = 0.75 * rng.normal(size=(rows, 1)) + 0.66 * rng.normal(size=(rows, items)) + shift
    values = np.clip(np.round((low + high) / 2 + latent * (high - low) / 3.5), low, high)
    return pd.DataFrame(values, columns=[name_template.format(number) for number in range(1, items + 1)])


def insert_missing_code(frame, code, share, seed=1):
    """Return two copies of `frame`, with the same random `share` of cells set to `code` and to NaN."""
    is_missing = np.random.default_rng(seed).random(frame.shape) < share
    return frame.mask(is_missing, code), frame.mask(is_missing)


def label_responses(frame, labels):
    """Replace each response k with `labels[k - 1]`."""
    return frame.map(lambda value: labels[int(value) - 1])
