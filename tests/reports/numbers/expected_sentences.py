"""The expected numbers of each sentence, in reading order, keyed by a phrase of its template.

Each entry is a function of the reference calculation, the package's results, and the message's
`values`, which identify its subject.
"""

import reference_drivers
import reference_formulas as formulas
from printed import find_factor
from scipy import stats


def get_sample_base(reference, results, values):
    return (
        [reference.respondent_index.nunique(), len(reference.rows)]
        if reference.centred
        else [len(reference.rows)]
    )


def select_rows_with_preference(reference):
    return reference.rows.dropna(subset=reference.settings["preference"])


def get_slide_base(reference, results, values):
    """Return the base of the sample or, on a slide of slopes, that of the regression."""
    if reference.centred and f"{len(reference.rows):,} sets" not in values["size"].render_text():
        return [
            reference.respondent_index[reference.regression_data.index].nunique(),
            len(reference.regression_data),
        ]
    return get_sample_base(reference, results, values)


def compute_bartlett_test(reference, results, values):
    statistic, df = formulas.compute_bartlett_statistic(reference.r, reference.n)
    return [df, statistic, stats.chi2.sf(statistic, df)]


def get_response_range(reference, results, values):
    low = reference.frame[reference.items].min(axis=None)
    high = reference.frame[reference.items].max(axis=None)
    same_range_preferences = [name for name in results.preferences if reference.frame[name].max() == high]
    if values["columns"] in results.preferences:
        return [1, min(reference.frame[values["columns"]].min(), 1), reference.frame[values["columns"]].max()]
    return [len(reference.items) + len(same_range_preferences), low, high]


def unpack_f_test(test):
    return [test.df, test.residual_df, test.statistic, test.p_value]


def get_preference_result(reference, results):
    return results.preferences[reference.settings["preference"]]


def get_fit_indices(reference, results, values):
    return reference.fits.loc[str(reference.k), ["df", "χ²", "p", "RMSEA", "TLI", "CFI", "RMSR"]]


def get_parallel_count(reference, results):
    return reference.count_factors_by_rule(results.retention)["Parallel analysis"]


def list_rule_counts(reference, results, values):
    return list(reference.count_factors_by_rule(results.retention).values())[:5]


def count_straight_liners(reference, results, values):
    responses = reference.rows[reference.items]
    count = ((responses.nunique(axis=1) == 1) & (responses.count(axis=1) > reference.p / 2)).sum()
    return [count, count / len(reference.rows)]


def get_band_numbers(reference, results, values):
    factor_number = values["heading"].values["n"]
    return [factor_number, reference.alphas.iloc[factor_number - 1]]


def get_focus_and_rival_means(reference, results, values):
    means = reference.scorecard["estimate"]
    focus = reference.focus or means.index[0]
    return [means[focus], means.drop(focus).iloc[0]]


def get_best_move_numbers(reference, results, values):
    factor = reference.moves["gain"].idxmax()
    step, gain = reference.moves.loc[factor, ["step", "gain"]]
    return [
        step,
        100 * gain,
        reference.shares[reference.focus],
        *100 * get_preference_result(reference, results).moves.loc[factor, ["lower", "upper"]],
    ]


def get_absolute_slope(reference, results, values):
    return [abs(reference.slopes["estimate"][find_factor(values["way"].render_text(), results)])]


def get_rival_loss(reference, results, values):
    """Return the rival's loss in share points, for the move whose loss is nearest `values["loss"]`."""
    moves = get_preference_result(reference, results).moves
    return [100 * reference.moves["loss"][(100 * moves["loss"] - values["loss"]).abs().idxmin()]]


EXPECTED_SENTENCES = {
    **reference_drivers.DRIVER_SENTENCES,
    "{n} items.": lambda reference, results, values: [reference.p],
    "Base: ": get_slide_base,
    "Small base": lambda reference, results, values: [
        reference.respondent_index[
            reference.rows[reference.settings["group"]] == message.values["name"]
        ].nunique()
        for message in values["bases"]
    ],
    "Raters per brand": lambda reference, results, values: reference.brand.value_counts().agg(["min", "max"]),
    "” per brand": lambda reference, results, values: (
        select_rows_with_preference(reference)["brand"].value_counts().agg(["min", "max"])
    ),
    "Rows read": lambda reference, results, values: [
        len(reference.frame),
        len(reference.frame) - len(reference.rows),
        len(reference.rows),
        len(reference.keyed.dropna()),
    ],
    "Rows left out": lambda reference, results, values: [
        len(reference.frame) - len(reference.rows),
        len(reference.frame),
    ],
    "read on a scale": get_response_range,
    "read as a count or a measure": lambda reference, results, values: [1],
    "answers no item": lambda reference, results, values: [len(reference.frame) - len(reference.rows)],
    "straight-liners": count_straight_liners,
    "in no group": lambda reference, results, values: [
        reference.rows[reference.settings["group"]].isna().sum()
    ],
    "too few items for a score": lambda reference, results, values: [
        reference.scores.isna().any(axis=1).sum(),
        0.5,
    ],
    "A score needed": lambda reference, results, values: [0.5],
    "We analysed": lambda reference, results, values: [
        reference.p,
        *get_sample_base(reference, results, values),
    ],
    "effective sample size": lambda reference, results, values: [reference.n],
    "(KMO = ": lambda reference, results, values: [
        reference.kmo,
        compute_bartlett_test(reference, results, values)[2],
    ],
    "was {kmo": lambda reference, results, values: [reference.kmo],
    "{test} gave": compute_bartlett_test,
    "KMO runs from": lambda reference, results, values: [reference.msa.min(), reference.msa.max()],
    "parallel analysis suggests": lambda reference, results, values: [
        reference.k,
        get_parallel_count(reference, results),
    ],
    "parallel analysis agrees": lambda reference, results, values: [get_parallel_count(reference, results)],
    ": {listed}": list_rule_counts,
    "(percentile": lambda reference, results, values: [95],
    "above percentile": lambda reference, results, values: [95, reference.settings["draws"]],
    "quantile of": lambda reference, results, values: [
        95,
        reference.settings["draws"],
        get_parallel_count(reference, results),
    ],
    "Components that hold": lambda reference, results, values: [0.8],
    "components of {source}": lambda reference, results, values: [6, reference.p],
    "Each with": lambda reference, results, values: [reference.k],
    "We retained": lambda reference, results, values: [reference.k],
    "starts of the rotation": lambda reference, results, values: [results.solution.starts],
    "The solution account": lambda reference, results, values: [reference.explained_share],
    "Model fit": get_fit_indices,
    "R² = {value": lambda reference, results, values: [reference.r_squared],
    "test of all slopes": lambda reference, results, values: unpack_f_test(
        get_preference_result(reference, results).test
    ),
    "poorly (": lambda reference, results, values: [
        reference.k,
        *reference.fits.loc[str(reference.k), ["RMSEA", "CFI"]],
        0.08,
        0.9,
    ],
    "model fits poorly.": lambda reference, results, values: [reference.k],
    "residual correlations": lambda reference, results, values: [(abs(reference.residuals) > 0.05).mean()],
    "No loading reaches": lambda reference, results, values: [0.3],
    "(α = ": get_band_numbers,
    "Alpha is under": lambda reference, results, values: [0.7, *reference.alphas[reference.alphas < 0.695]],
    "Alpha ranged": lambda reference, results, values: [reference.alphas.min(), reference.alphas.max()],
    "resamples": lambda reference, results, values: [len(reference.resamples[0])],
    "random seed": lambda reference, results, values: [reference.settings["seed"]],
    "rows from {people}": lambda reference, results, values: [
        len(reference.regression_data),
        reference.respondent_index[reference.regression_data.index].nunique(),
    ],
    "analysed rows": lambda reference, results, values: [len(reference.regression_data), len(reference.rows)],
    "slopes are equal": lambda reference, results, values: unpack_f_test(
        get_preference_result(reference, results).segment_test
    ),
    "averages {own": get_focus_and_rival_means,
    "is number": lambda reference, results, values: [
        reference.scorecard.index.get_loc(reference.focus) + 1,
        len(reference.brands),
    ],
    "scores best of": lambda reference, results, values: [len(reference.brands)],
    "tell the brands apart": lambda reference, results, values: [reference.k],
    "The dimensions explain": lambda reference, results, values: [
        reference.r_squared,
        1 - reference.r_squared,
    ],
    "One SD": get_absolute_slope,
    "A step of": get_best_move_numbers,
    "{loss": get_rival_loss,
    "largest modelled share": lambda reference, results, values: [reference.shares.max()],
    "between people's own": lambda reference, results, values: reference.variance_shares,
    "positions predict": lambda reference, results, values: [reference.brand_r_squared],
    "held out of the fit": lambda reference, results, values: reference.held_out_errors,
}
PROVENANCE_PREFIXES = ("Settings: ", "Versions: ", "SHA-256")
