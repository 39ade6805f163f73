"""Simulated accuracy of the retention rules, type I error of the tests, and bootstrap coverage."""

from itertools import product

import numpy as np
import pandas as pd
from timing import map_over_seeds, print_header, print_row

from surveyfa import Pipeline

THRESHOLDS = {2: [0.0], 3: [-0.7, 0.5], 5: [-1.4, -0.6, 0.2, 1.1]}
RULES = ["auto", "parallel", "ekc", "map", "kaiser"]
DESIGNS = list(product([2, 3, 5], [4, 8], [0, 0.3, 0.5], [150, 300, 1000]))


def make_population_matrix(rng, factor_count, items_per_factor, phi, has_minor_factors, min_loading=0.45):
    """Return a correlation matrix with loadings up to .80.

    With `has_minor_factors`, 20 minor factors account for 10% of the variance.
    """
    pattern = np.eye(factor_count).repeat(items_per_factor, axis=0)
    p = len(pattern)
    pattern *= rng.uniform(min_loading, 0.8, (p, 1))
    matrix = pattern @ (phi + (1 - phi) * np.eye(factor_count)) @ pattern.T
    if has_minor_factors:
        minor_loadings = rng.normal(size=(p, 20)) * 0.9 ** np.arange(20)
        minor_loadings *= np.sqrt(0.1) / np.linalg.norm(minor_loadings, axis=1, keepdims=True)
        matrix += minor_loadings @ minor_loadings.T
    np.fill_diagonal(matrix, 1)
    return matrix


def simulate_responses(rng, matrix, row_count, category_count=5):
    latent = rng.normal(size=(row_count, len(matrix))) @ np.linalg.cholesky(matrix).T
    return pd.DataFrame(np.searchsorted(THRESHOLDS[category_count], latent) + 1.0).add_prefix("q")


def simulate_typical_design(seed, has_minor_factors):
    factor_count, items_per_factor, phi, row_count = DESIGNS[seed % len(DESIGNS)]
    rng = np.random.default_rng([seed, has_minor_factors])
    matrix = make_population_matrix(rng, factor_count, items_per_factor, phi, has_minor_factors)
    return evaluate_rules(simulate_responses(rng, matrix, row_count), factor_count)


def simulate_one_factor_design(seed):
    rng = np.random.default_rng([seed, 2])
    matrix = make_population_matrix(rng, 1, rng.integers(4, 13), 0, has_minor_factors=seed % 2)
    return evaluate_rules(simulate_responses(rng, matrix, rng.choice([150, 300, 1000])), 1)


def simulate_difficult_design(seed):
    rng = np.random.default_rng([seed, 3])
    factor_count, phi = rng.integers(1, 8), rng.choice([0, 0.3, 0.5, 0.6, 0.7])
    matrix = make_population_matrix(
        rng, factor_count, rng.integers(3, 10, factor_count), phi, seed % 2, min_loading=0.35
    )
    frame = simulate_responses(rng, matrix, rng.choice([150, 300, 500, 1000]), rng.choice([5, 5, 5, 3, 2]))
    return evaluate_rules(frame, factor_count)


def evaluate_rules(frame, factor_count):
    """Return whether each rule recovers `factor_count`, and whether `rules-disagree` is a warning."""
    analysis = Pipeline(items="q*").run(frame)
    has_warning = any(f.code == "rules-disagree" and f.level == "warning" for f in analysis.findings)
    return [*(analysis.retention.counts[rule] == factor_count for rule in RULES), has_warning]


def print_retention_accuracy():
    print_header("design", "data sets", *RULES, "doubted when right", "doubted when wrong")
    for name, *job in [
        ("usual", simulate_typical_design, 20 * len(DESIGNS), False),
        ("usual, with minor factors", simulate_typical_design, 20 * len(DESIGNS), True),
        ("one factor", simulate_one_factor_design, 500),
        ("hard", simulate_difficult_design, 1000),
    ]:
        outcomes = map_over_seeds(*job)
        is_correct, has_warning = outcomes[:, 0] == 1, outcomes[:, -1]
        warning_counts = [
            f"{has_warning[row_mask].sum():.0f} of {row_mask.sum()}" for row_mask in (is_correct, ~is_correct)
        ]
        print_row(
            name, len(outcomes), *(f"{share:.1%}" for share in outcomes[:, :-1].mean(axis=0)), *warning_counts
        )


def simulate_noise(rng, design, row_count, item_count):
    binary = rng.random((row_count, item_count)) < np.linspace(0.2, 0.8, item_count)
    frame = pd.DataFrame(
        binary if design == "binary" else rng.integers(1, 6, (row_count, item_count)), dtype=float
    )
    frame = frame.mask(rng.random(frame.shape) < 0.3 * ("missing" in design)).add_prefix("q")
    return frame.assign(w=rng.lognormal(0, 0.7 * (design == "weighted"), row_count))


def print_type_i_error_rates(rng, repeat_count=1000):
    sizes = [(600, 12), (300, 24)]
    print_header(
        "noise",
        *(
            f"{test}, {row_count} x {item_count}"
            for row_count, item_count in sizes
            for test in ("parallel", "Bartlett")
        ),
    )
    for design in ("complete", "30% missing", "30% missing, EM", "weighted", "binary"):
        rates = []
        for row_count, item_count in sizes:
            settings = {"items": "q*", "weight": "w", "missing": "em" if "EM" in design else "pairwise"}
            rejections = []
            for seed in range(repeat_count):
                frame = simulate_noise(rng, design, row_count, item_count)
                analysis = Pipeline(seed=seed, draws=200, **settings).run(frame)
                has_factor = analysis.retention.counts["parallel"] > 0
                rejections.append((has_factor, analysis.adequacy.bartlett.calibrated_p_value < 0.05))
            rates.extend(np.mean(rejections, axis=0))
        print_row(design, *(f"{rate:.1%}" for rate in rates))


def print_bootstrap_coverage(rng, repeat_count=200):
    print_header("design", "samples", "loadings covered", "factor correlations covered")
    pairs = np.triu_indices(3, 1)
    names = {f"Factor {f}": [f"q{4 * f + i}" for i in range(4)] for f in range(3)}
    for row_count, category_count, factor_correlation in [
        (300, 5, 0.3),
        (1000, 5, 0.3),
        (500, 5, 0.5),
        (500, 3, 0.3),
    ]:
        matrix = make_population_matrix(rng, 3, 4, factor_correlation, has_minor_factors=False)
        settings = {"items": "q*", "factors": 3, "names": names, "draws": 10}
        population_solution = (
            Pipeline(**settings).run(simulate_responses(rng, matrix, 2_000_000, category_count)).solution
        )
        loadings = population_solution.loadings.to_numpy()
        phi = population_solution.factor_correlations.to_numpy()
        covered = []
        for seed in range(repeat_count):
            analysis = Pipeline(bootstrap=500, seed=seed, **settings).run(
                simulate_responses(rng, matrix, row_count, category_count)
            )
            stability = analysis.stability
            is_correlation_covered = (
                (stability.correlations_lower <= phi) & (phi <= stability.correlations_upper)
            ).to_numpy()[pairs]
            is_loading_covered = ((stability.lower <= loadings) & (loadings <= stability.upper)).to_numpy()
            covered.append([is_loading_covered.mean(), is_correlation_covered.mean()])
        design = (
            f"{row_count} people, {category_count} categories, {analysis.correlation.method}, factors at "
            f"{factor_correlation}"
        )
        print_row(design, repeat_count, *(f"{share:.1%}" for share in np.mean(covered, axis=0)))


if __name__ == "__main__":
    print_retention_accuracy()
    for print_table in (print_type_i_error_rates, print_bootstrap_coverage):
        print_table(np.random.default_rng(0))
