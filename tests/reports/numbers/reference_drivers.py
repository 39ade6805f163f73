"""A reference implementation of the key driver analysis, computed from a study's raw rows."""

from functools import cache
from itertools import combinations
from math import comb

import numpy as np
import pandas as pd
import reference_formulas as formulas
from scipy import linalg


def compute_shapley_values(r):
    """Return the Shapley decomposition of R² from the correlation matrix `r`, with the outcome last."""
    p = len(r) - 1
    r_squared_by_subset = {(): 0.0}
    for subset in (subset for size in range(1, p + 1) for subset in combinations(range(p), size)):
        r_squared_by_subset[subset] = r[-1, subset] @ np.linalg.solve(
            r[np.ix_(subset, subset)], r[-1, subset]
        )
    return np.array(
        [
            sum(
                (r_squared_by_subset[tuple(sorted((*s, i)))] - r_squared_by_subset[s])
                / comb(p - 1, len(s))
                / p
                for s in r_squared_by_subset
                if i not in s
            )
            for i in range(p)
        ]
    )


def compute_relative_weights(r):
    """Return Johnson's relative weights from the correlation matrix `r`, with the outcome last."""
    root = linalg.sqrtm(r[:-1, :-1])
    return root**2 @ np.linalg.solve(root, r[-1, :-1]) ** 2


def compute_expectations(values, weights, means, covariances):
    """Return the rows with their conditional means filled in, and the mean conditional covariance."""
    filled, conditional = values.copy(), np.zeros_like(covariances)
    for missing in np.unique(np.isnan(values), axis=0):
        rows, observed = (np.isnan(values) == missing).all(axis=1), ~missing
        slopes = np.linalg.solve(covariances[observed][:, observed], covariances[observed][:, missing])
        filled[np.ix_(rows, missing)] = (
            means[missing] + (values[rows][:, observed] - means[observed]) @ slopes
        )
        unexplained = covariances[missing][:, missing] - covariances[missing][:, observed] @ slopes
        conditional[np.ix_(missing, missing)] += weights[rows].sum() / weights.sum() * unexplained
    return filled, conditional


def estimate_by_em(values, weights, independent_rows):
    """Return the EM covariances, and the bias in R² from missing predictors (docs/methods.md)."""
    means, covariances = np.nanmean(values, axis=0), np.diag(np.nanvar(values, axis=0))
    for _ in range(25):
        filled, conditional = compute_expectations(values, weights, means, covariances)
        means = np.average(filled, axis=0, weights=weights)
        covariances = np.cov(filled.T, aweights=weights, ddof=0) + conditional
    s, p = covariances[:-1, :-1], len(means) - 1
    conditional = compute_expectations(values[:, :-1], weights, means[:-1], s)[1]
    slopes = np.linalg.solve(s, covariances[-1, :-1])
    residual = covariances[-1, -1] - slopes @ s @ slopes
    bias = (residual + slopes @ conditional @ slopes) * np.trace(s @ np.linalg.inv(s - conditional))
    n = independent_rows * weights.mean() ** 2 / (weights**2).mean()
    return covariances, (bias - residual * p) / n / covariances[-1, -1]


@cache
def compute_key_drivers(reference):
    """Return the per-item table, the bias-corrected R², and the analysed rows."""
    name = reference.settings["preference"]
    rows = reference.rows.dropna(subset=name)
    rows = rows[rows["id"].duplicated(keep=False)] if reference.centred else rows
    values = rows[reference.items].assign(y=rows[name] * (-1 if reference.settings["best"] == "low" else 1))
    values = reference.center_within_respondent(values)
    pairwise = formulas.compute_pairwise(values, rows["w"], formulas.compute_correlation).to_numpy()
    independent_rows = len(rows) - reference.centred * rows["id"].nunique()
    covariances, excess = estimate_by_em(values.to_numpy(), rows["w"].to_numpy(), independent_rows)
    sd = np.sqrt(covariances.diagonal())
    r = covariances / np.outer(sd, sd)
    contributions = compute_shapley_values(r) if len(reference.items) <= 14 else compute_relative_weights(r)
    focus = reference.settings.get("focus")
    focus_rows = reference.rows[reference.rows["brand"] == focus] if focus else reference.rows
    table = {
        "Importance": contributions / contributions.sum(),
        "Correlation": pairwise[-1, :-1],
        "Slope": np.linalg.solve(r[:-1, :-1], r[-1, :-1]) * sd[-1] / sd[:-1],
        f"Mean for {focus}" if focus else "Mean": focus_rows[reference.items].apply(
            reference.compute_weighted_mean
        ),
    }
    return pd.DataFrame(table, reference.items), contributions.sum() - excess, rows


def get_importance_intervals(results):
    """Return the package's intervals, which are tested elsewhere."""
    return next(iter(results.preferences.values())).item_drivers[["lower", "upper"]]


def get_item_importance(reference, results, values):
    item = values["item"][0].values["name"]
    return [
        compute_key_drivers(reference)[0]["Importance"][item],
        *get_importance_intervals(results).loc[item],
    ]


def get_base_sizes(reference, results, values):
    rows = compute_key_drivers(reference)[2]
    return [rows["id"].nunique(), len(rows)] if reference.centred else [len(rows)]


DRIVER_SENTENCES = {
    "Together the items explain": lambda reference, results, values: [compute_key_drivers(reference)[1]],
    "of the importance for": lambda reference, results, values: [
        3,
        len(reference.items),
        compute_key_drivers(reference)[0]["Importance"].nlargest(3).sum(),
    ],
    "{item}: {share": get_item_importance,
    "The widest 95% interval": lambda reference, results, values: [
        100 * get_importance_intervals(results).diff(axis=1)["upper"].max()
    ],
    "link is beyond chance": lambda reference, results, values: [
        next(iter(results.preferences.values())).key_drivers.p_value
    ],
    "not clearly ahead of": lambda reference, results, values: [
        len(next(iter(results.preferences.values())).key_drivers.leaders) - 1
    ],
    "Base, with an answer to": get_base_sizes,
}
