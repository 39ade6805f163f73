"""Direct, unoptimised implementations of the statistics, independent of the package."""

from itertools import combinations_with_replacement, permutations

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy import optimize, stats


def compute_kish_n(weights):
    """Return Kish's effective sample size."""
    return weights.sum() ** 2 / (weights**2).sum()


def get_upper_triangle(matrix):
    return np.asarray(matrix)[np.triu_indices(len(matrix), 1)]


def compute_pairwise(values, weights, statistic):
    """Return the matrix of `statistic(pair, weights)` over pairwise complete rows."""
    x, w = values.to_numpy(), np.asarray(weights)
    result = np.empty((x.shape[1],) * 2)
    for i, j in combinations_with_replacement(range(len(result)), 2):
        is_complete = ~np.isnan(x[:, i] + x[:, j])
        result[i, j] = result[j, i] = statistic(x[:, [i, j]][is_complete].T, w[is_complete])
    return pd.DataFrame(result, values.columns, values.columns)


def compute_correlation(pair, weights):
    covariances = np.cov(pair, aweights=weights)
    return covariances[0, 1] / np.sqrt(covariances[0, 0] * covariances[1, 1])


def compute_components(matrix):
    """Return the eigenvalues in descending order, and the (p, p) component loadings."""
    eigenvalues, eigenvectors = (part[..., ::-1] for part in np.linalg.eigh(matrix))
    return eigenvalues, eigenvectors * np.sqrt(eigenvalues.clip(0))


def fit_principal_axes(correlations, factor_count, tolerance=1e-8, start=None):
    """Return iterated principal-axis loadings. At convergence they are the minimum residual solution."""
    reduced = np.array(correlations)
    np.fill_diagonal(reduced, 1 - 1 / np.diag(np.linalg.inv(reduced)) if start is None else start)
    for _ in range(5000):
        loadings = compute_components(reduced)[1][:, :factor_count]
        communalities = (loadings**2).sum(axis=1)
        if abs(communalities - np.diag(reduced)).max() < tolerance:
            break
        np.fill_diagonal(reduced, communalities)
    return loadings


def rotate_varimax(unrotated, target):
    """Return Kaiser-normalised varimax loadings and phi. `target` sets only factor order and signs."""
    normalised = unrotated / np.linalg.norm(unrotated, axis=1, keepdims=True)
    gradient = unrotated.T @ target
    for _ in range(500):
        left, _, right = np.linalg.svd(gradient)
        rotated = normalised @ left @ right
        gradient = (
            normalised.T @ (rotated**3 - rotated * (rotated**2).mean(axis=0)) + 2 * normalised.T @ rotated
        )
    return unrotated @ left @ right, np.eye(len(left))


def rotate_oblimin(unrotated, target):
    """Return the direct quartimin pattern and phi, by least squares from a start near `target`."""
    k = target.shape[1]

    def compute_solution(parameters):
        rotation_matrix = parameters.reshape(k, k) / np.linalg.norm(parameters.reshape(k, k), axis=0)
        return unrotated @ np.linalg.inv(rotation_matrix).T, rotation_matrix.T @ rotation_matrix

    def compute_cross_products(parameters):
        pattern, (first, second) = compute_solution(parameters)[0], np.triu_indices(k, 1)
        column_norms = np.linalg.norm(parameters.reshape(k, k), axis=0)
        return np.append(pattern[:, first] * pattern[:, second], column_norms - 1)

    start = np.linalg.inv(np.linalg.lstsq(unrotated, target)[0]).T.ravel()
    return compute_solution(optimize.least_squares(compute_cross_products, start, ftol=1e-13, xtol=1e-10).x)


def compute_residuals(correlations, loadings):
    return get_upper_triangle(correlations - loadings @ loadings.T)


def compute_rms(values):
    return np.sqrt(np.mean(np.square(values)))


def compute_kmo(correlations):
    """Return the overall Kaiser-Meyer-Olkin measure, and that of each item."""
    inverse, identity = np.linalg.inv(correlations), np.eye(len(correlations))
    squared_correlations = correlations**2 - identity
    squared_partials = inverse**2 / np.outer(np.diag(inverse), np.diag(inverse)) - identity
    return squared_correlations.sum().sum() / (
        squared_correlations + squared_partials
    ).sum().sum(), squared_correlations.sum() / (squared_correlations + squared_partials).sum()


def compute_bartlett_statistic(correlations, n):
    """Return the chi-square and degrees of freedom of Bartlett's test of sphericity."""
    p = len(correlations)
    return -(n - 1 - (2 * p + 5) / 6) * np.log(np.linalg.det(correlations)), p * (p - 1) / 2


def compute_alpha(covariances):
    k = len(covariances)
    return k / (k - 1) * (1 - np.trace(covariances) / np.sum(np.asarray(covariances))) if k > 1 else np.nan


def fit_clustered_regression(scores, outcome, weights, respondent_index):
    """Return the WLS slopes with respondent-clustered standard errors, their covariance, and R²."""
    clusters = {"groups": pd.factorize(respondent_index)[0], "use_correction": False}
    fit = sm.WLS(outcome, sm.add_constant(scores), weights).fit(cov_type="cluster", cov_kwds=clusters)
    respondent_count = respondent_index.nunique()
    covariance = fit.cov_params().iloc[1:, 1:] * respondent_count / (respondent_count - 1)
    slopes = fit.params.iloc[1:]
    standard_errors = np.sqrt(np.diag(covariance))
    t = stats.t(respondent_count - len(fit.params))
    table = {"estimate": slopes, "se": standard_errors, "p": 2 * t.sf(abs(slopes) / standard_errors)}
    table |= {
        "lower": slopes - t.ppf(0.975) * standard_errors,
        "upper": slopes + t.ppf(0.975) * standard_errors,
    }
    return pd.DataFrame(table), covariance, fit.rsquared


def compute_shapley_shares(scores, outcome, weights):
    """Return each predictor's share of R², averaged over all orders of entry."""

    def compute_r_squared(names):
        return sm.WLS(outcome, sm.add_constant(scores[list(names)]), weights).fit().rsquared if names else 0

    gains = pd.Series(0.0, scores.columns)
    for order in permutations(scores.columns):
        gains[list(order)] += np.diff([compute_r_squared(order[:size]) for size in range(len(order) + 1)])
    return gains / gains.sum()


def compute_influence(estimate, weights, respondent_index):
    """Return the derivative of `estimate(weights)` in each respondent's weight (infinitesimal jackknife)."""
    weights, respondent_index = np.asarray(weights), np.asarray(respondent_index)
    baseline = estimate(weights)
    return (
        np.array(
            [
                estimate(weights * (1 + 1e-6 * (respondent_index == p))) - baseline
                for p in np.unique(respondent_index)
            ]
        )
        * 1e6
    )


def compute_margin(influences, respondent_count):
    """Return the half-width of the 95% t interval from per-respondent `influences`."""
    return stats.t.ppf(0.975, respondent_count - 1) * np.sqrt(
        (influences**2).sum(axis=0) * respondent_count / (respondent_count - 1)
    )


def compute_omega_interval(correlations, n, step=1e-4):
    """Return omega's 95% interval by the delta method on log(1 - omega), with central differences."""

    def compute_log_error_share(covariances):
        standard_deviations = np.sqrt(np.diag(covariances))
        loadings = fit_principal_axes(
            covariances / np.outer(standard_deviations, standard_deviations), 1, 1e-13
        )
        error_variance = (1 - loadings**2).sum()
        return np.log(error_variance / (error_variance + loadings.sum() ** 2))

    gradient = np.zeros_like(correlations)
    for i, j in zip(*np.triu_indices(len(correlations)), strict=True):
        perturbation = np.zeros_like(correlations)
        perturbation[i, j] = perturbation[j, i] = step
        change = compute_log_error_share(correlations + perturbation) - compute_log_error_share(
            correlations - perturbation
        )
        gradient[i, j] = gradient[j, i] = change / (2 * perturbation.sum())
    margin = 1.959964 * np.sqrt(2 * np.trace(gradient @ correlations @ gradient @ correlations) / (n - 1))
    return 1 - np.exp(compute_log_error_share(correlations) + np.array([margin, -margin]))
