"""The expected numeric columns of every table, by heading, from a study's reference calculation."""

from itertools import combinations

import numpy as np
import pandas as pd
import reference_drivers
import reference_formulas as formulas
from scipy import stats

EXPECTED_TABLES = {}


def register_table(tabulate):
    """Register `tabulate_<name>(reference, results)` as the expected columns of the table `<name>`."""
    EXPECTED_TABLES[tabulate.__name__.removeprefix("tabulate_").replace("_", "-")] = tabulate
    return tabulate


def make_interval_columns(lower, upper, span=""):
    heading = f"{span}: 95% CI" if span else "95% CI"
    return {f"{heading}, lower": lower, f"{heading}, upper": upper}


def add_span_prefix(span, columns):
    return {f"{span}: {heading}": column for heading, column in columns.items()}


def make_factor_columns(estimates_by_row, heading):
    """Return estimate and interval columns for each factor, with one row per key of `estimates_by_row`."""
    columns = {}
    for factor, rows in pd.concat(estimates_by_row).groupby(level=1):
        rows = rows.droplevel(1)
        columns |= add_span_prefix(
            factor, {heading: rows["estimate"], **make_interval_columns(rows["lower"], rows["upper"])}
        )
    return columns


def index_from_one(values):
    return pd.Series(values, [str(n + 1) for n in range(len(values))])


def count_scale_items(reference):
    return pd.Series({name: len(scale_items) for name, scale_items in reference.scales.items()})


@register_table
def tabulate_factors(reference, results):
    return {
        "Items": count_scale_items(reference),
        "Variance": reference.variances / reference.p,
        "α": reference.alphas,
    }


@register_table
def tabulate_items(reference, results):
    def describe_item(x):
        x = x.dropna()
        w, (low, high) = reference.w[x.index], reference.settings["scale"]
        n = formulas.compute_kish_n(w)
        (second_moment, third_moment) = (
            reference.compute_weighted_mean((x - reference.compute_weighted_mean(x)) ** power)
            for power in (2, 3)
        )
        excess_kurtosis = (
            reference.compute_weighted_mean((x - reference.compute_weighted_mean(x)) ** 4) / second_moment**2
            - 3
        )
        return {
            "n": len(x),
            "M": reference.compute_weighted_mean(x),
            "SD": np.sqrt(np.cov(x, aweights=w)),
            "Skew": third_moment / second_moment**1.5 * np.sqrt(n * (n - 1)) / (n - 2),
            "Kurtosis": ((n + 1) * excess_kurtosis + 6) * (n - 1) / ((n - 2) * (n - 3)),
            "Floor": reference.compute_weighted_mean(x == low),
            "Ceiling": reference.compute_weighted_mean(x == high),
            **{
                f"Answers (%): {response}": reference.compute_weighted_mean(x == response)
                for response in range(low, high + 1)
            },
        }

    return pd.DataFrame({item: describe_item(x) for item, x in reference.keyed.items()}).T.assign(
        KMO=reference.msa
    )


@register_table
def tabulate_correlations(reference, results):
    return reference.r


@register_table
def tabulate_rules(reference, results):
    return {"No. of factors": reference.count_factors_by_rule(results.retention)}


@register_table
def tabulate_fit(reference, results):
    return reference.fits


@register_table
def tabulate_eigenvalues(reference, results):
    partials = reference.average_partials[1 : reference.average_partials.argmin() + 11]
    return {
        "Eigenvalue": index_from_one(reference.eigenvalues),
        "Parallel analysis": index_from_one(results.retention.table["threshold"].to_numpy()),
        "Empirical Kaiser criterion": index_from_one(reference.empirical_kaiser),
        "MAP": index_from_one(partials),
    }


@register_table
def tabulate_components(reference, results):
    leading_eigenvalues = index_from_one(reference.eigenvalues[:6])
    return {
        "Eigenvalue": leading_eigenvalues,
        "Variance": leading_eigenvalues / reference.p,
        "Cumulative": leading_eigenvalues.cumsum() / reference.p,
    }


@register_table
def tabulate_pca_and_fa(reference, results):
    def make_row(loadings):
        residuals = formulas.compute_residuals(reference.r, loadings)
        share = (loadings**2).sum() / reference.p
        return {
            "Variance": share,
            "RMSR": formulas.compute_rms(residuals),
            "Largest residual": abs(residuals).max(),
        }

    rows = {
        "Principal components": make_row(reference.components[:, : reference.k]),
        "Factor analysis": make_row(reference.unrotated),
    }
    return pd.DataFrame(rows).T


@register_table
def tabulate_component_loadings(reference, results):
    signs = np.sign((reference.components * results.pca.loadings.to_numpy()).sum(axis=0))
    return pd.DataFrame(
        reference.components * signs, reference.items, [f"PC{n + 1}" for n in range(reference.p)]
    )


@register_table
def tabulate_variance(reference, results):
    return {
        "Variance of the factor" if reference.oblique else "Sum of squared loadings": reference.variances,
        "Variance explained": reference.variances / reference.p,
        "Cumulative variance explained": reference.variances.cumsum() / reference.p,
    }


@register_table
def tabulate_loadings(reference, results):
    body = pd.concat([reference.pattern, pd.DataFrame(tabulate_variance(reference, results)).T])
    return add_span_prefix("Factor loading", body) | {"Communality": reference.communalities}


@register_table
def tabulate_factor_correlations(reference, results):
    return reference.phi.where(np.tri(reference.k, k=-1, dtype=bool)).iloc[:, :-1]


@register_table
def tabulate_structure(reference, results):
    return reference.structure


def compute_loading_limits(reference):
    return [
        pd.DataFrame(limit, reference.items, reference.names)
        for limit in np.percentile(reference.resamples[0], [2.5, 97.5], axis=0)
    ]


@register_table
def tabulate_stability(reference, results):
    limits = make_interval_columns(*map(reference.select_primary_entries, compute_loading_limits(reference)))
    return {
        "Loading": reference.select_primary_entries(reference.pattern),
        **limits,
        "Same factor": reference.same_factor_share,
    }


@register_table
def tabulate_loading_intervals(reference, results):
    lower, upper = compute_loading_limits(reference)
    return pd.concat(
        [pd.DataFrame(make_interval_columns(lower[f], upper[f], f)) for f in reference.names], axis=1
    )


@register_table
def tabulate_correlation_intervals(reference, results):
    estimates = pd.Series(
        formulas.get_upper_triangle(reference.phi),
        [f"{a} & {b}" for a, b in combinations(reference.names, 2)],
    )
    low, high = np.percentile(
        [formulas.get_upper_triangle(phi) for phi in reference.resamples[1]], [2.5, 97.5], axis=0
    )
    margin = np.maximum(estimates - low, high - estimates)
    return {"Correlation": estimates, **make_interval_columns(estimates - margin, estimates + margin)}


@register_table
def tabulate_flagged_items(reference, results):
    ranked = pd.DataFrame(
        [sorted(row, key=abs, reverse=True) for row in reference.pattern.to_numpy()], reference.items
    )
    columns = {
        "Largest: Loading": ranked[0],
        "Next largest: Loading": ranked[1],
        "Communality": reference.communalities,
    }
    return pd.DataFrame(columns)[(ranked[0].abs() < 0.3) | (ranked[1].abs() >= 0.3) | (reference.msa < 0.495)]


@register_table
def tabulate_residuals(reference, results):
    all_residuals = pd.Series(
        reference.residuals, [f"{a} & {b}" for a, b in combinations(reference.items, 2)]
    )
    return {"Residual": all_residuals[all_residuals.abs().nlargest(5).index]}


@register_table
def tabulate_reliability(reference, results):
    def compute_omega(factor):
        loadings = formulas.fit_principal_axes(reference.select_scale_block(reference.r, factor), 1)
        return loadings.sum() ** 2 / (loadings.sum() ** 2 + (1 - loadings**2).sum())

    def compute_mean_score(factor):
        responses = reference.keyed[list(reference.scales[factor])]
        keyed = responses.where(
            np.tile(reference.pattern.loc[responses.columns, factor] > 0, (len(responses), 1)),
            sum(reference.settings["scale"]) - responses,
        )
        means = keyed.apply(reference.compute_weighted_mean)
        return ((keyed - means).mean(axis=1) + means.mean())[responses.notna().mean(axis=1) >= 0.5]

    scores = {factor: compute_mean_score(factor) for factor in reference.names}
    n = pd.Series({f: reference.compute_effective_n(list(reference.scales[f])) for f in reference.names})
    omega_limits = pd.DataFrame(
        {
            f: formulas.compute_omega_interval(reference.select_scale_block(reference.r, f).to_numpy(), n[f])
            for f in reference.names
        }
    ).T
    feldt = stats.f(n - 1, (n - 1) * (count_scale_items(reference) - 1))
    counts = pd.Series(map(len, scores.values()), list(scores))
    return {
        **({"n": counts} if (counts < len(reference.rows)).any() else {}),
        "Items": count_scale_items(reference),
        "M": pd.Series({factor: reference.compute_weighted_mean(x) for factor, x in scores.items()}),
        "SD": pd.Series(
            {factor: np.cov(x, aweights=reference.w[x.index]) ** 0.5 for factor, x in scores.items()}
        ),
        "95% CI of ω, lower": omega_limits[0],
        "95% CI of ω, upper": omega_limits[1],
        "Cronbach's α": reference.alphas,
        **make_interval_columns(
            1 - (1 - reference.alphas) * feldt.ppf(0.975), 1 - (1 - reference.alphas) * feldt.ppf(0.025)
        ),
        "McDonald's ω": pd.Series({factor: compute_omega(factor) for factor in reference.names}),
        "Determinacy": np.sqrt((reference.structure * reference.score_weights).sum()),
    }


@register_table
def tabulate_scoring_key(reference, results):
    rows = {}
    for factor, scale_items in reference.scales.items():
        scale = reference.select_scale_block(reference.covariances, factor)
        for item in scale_items:
            other_items = scale.drop(index=item, columns=item)
            item_total_correlation = scale[item].drop(item).sum() / np.sqrt(
                scale[item][item] * other_items.sum().sum()
            )
            rows[item] = {
                "Item–total correlation": item_total_correlation,
                "α if deleted": formulas.compute_alpha(other_items),
            }
    return pd.DataFrame(rows).T


@register_table
def tabulate_score_weights(reference, results):
    return reference.score_weights


@register_table
def tabulate_congruence(reference, results):
    return reference.congruence.assign(
        n=reference.respondent_index.groupby(reference.rows[reference.settings["group"]]).nunique()
    )


@register_table
def tabulate_group_means(reference, results):
    return make_factor_columns(reference.group_means, "M")


@register_table
def tabulate_slopes(reference, results):
    slope = reference.slopes["estimate"]
    return {
        "Slope": slope,
        "SE": reference.slopes["se"],
        **make_interval_columns(reference.slopes["lower"], reference.slopes["upper"]),
        "p": reference.slopes["p"],
        "Importance": reference.importance,
        "Ideal vector": slope / np.linalg.norm(slope),
    }


@register_table
def tabulate_segment_slopes(reference, results):
    return make_factor_columns(reference.segments, "Slope")


@register_table
def tabulate_positions(reference, results):
    positions, influence, rater_counts, effective_n = reference.position_estimates
    margin = formulas.compute_margin(influence, effective_n.to_numpy()[:, None])
    parts = {"estimate": positions, "lower": positions - margin, "upper": positions + margin}
    estimates_by_brand = {
        brand: pd.DataFrame({key: part.loc[brand] for key, part in parts.items()})
        for brand in reference.brands
    }
    return {"n": rater_counts, **make_factor_columns(estimates_by_brand, "M")}


@register_table
def tabulate_scorecard(reference, results):
    scorecard = reference.scorecard
    shares = {"Modelled": reference.shares, "Observed": reference.first_choices}
    means = {
        "n": scorecard["n"],
        "M": scorecard["estimate"],
        **make_interval_columns(scorecard["lower"], scorecard["upper"]),
    }
    return means | add_span_prefix("Share of preference", shares)


@register_table
def tabulate_ratings(reference, results):
    return reference.ratings.T


@register_table
def tabulate_bases(reference, results):
    return reference.rows[reference.items].groupby(reference.brand).count().T


@register_table
def tabulate_rivals(reference, results):
    lead = {
        "Lead": reference.gaps["gap"],
        **make_interval_columns(reference.gaps["lower"], reference.gaps["upper"]),
    }
    return {"Distance": reference.gaps["distance"], **add_span_prefix("Lead on “liking”", lead)}


@register_table
def tabulate_gaps(reference, results):
    return tabulate_rivals(reference, results) | add_span_prefix(
        "Where the lead comes from", reference.gaps[[*reference.names, "Unexplained"]]
    )


@register_table
def tabulate_moves(reference, results):
    """The intervals are the package's, and are tested elsewhere."""
    limits = results.preferences["liking"].moves
    return {
        "Step (SD)": reference.moves["step"],
        "Gain (points)": reference.moves["gain"],
    } | make_interval_columns(limits["lower"], limits["upper"])


@register_table
def tabulate_key_drivers(reference, results):
    limits = reference_drivers.get_importance_intervals(results)
    return dict(reference_drivers.compute_key_drivers(reference)[0]) | make_interval_columns(
        limits["lower"], limits["upper"]
    )
