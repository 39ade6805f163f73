"""Shares of preference, from ridge-shrunk individual slopes and a multinomial logit choice rule."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special
lazy from scipy.optimize import brentq

from surveyfa.numerics.arrays import Floats, Ints

FINITE_DIFFERENCE_STEP = 1e-6
RIDGE_PENALTIES = 2.0 ** np.arange(-2, 11)


@dataclass(frozen=True, eq=False)
class ChoiceSets:
    """The brands that each respondent chooses among: one row each, with a respondent's rows adjacent."""

    brand_index: Ints
    """Each row's brand, numbered from 0."""
    brand_count: int
    sizes: Ints
    """Each respondent's number of rows, which is at least 2."""

    @cached_property
    def _start_indices(self) -> Ints:
        return self.sizes.cumsum() - self.sizes

    def expand_to_rows(self, values: Floats | Ints) -> Floats:
        """Repeat each respondent's value for each of their rows."""
        return np.repeat(values, self.sizes, axis=0)

    def sum_by_respondent(self, values: Floats) -> Floats:
        """Return the sum of `values` over each respondent's rows."""
        return np.add.reduceat(values, self._start_indices)

    def subtract_maximum(self, values: Floats) -> Floats:
        """Return `values` minus their maximum in each choice set."""
        return values - self.expand_to_rows(np.maximum.reduceat(values, self._start_indices))

    def normalise_values(self, values: Floats) -> Floats:
        """Return `values` divided by their sum in each choice set."""
        return values / self.expand_to_rows(self.sum_by_respondent(values))

    def compute_probabilities(self, utilities: Floats) -> Floats:
        """Return each row's logit choice probability: the softmax of `utilities` in its choice set."""
        return self.normalise_values(np.exp(self.subtract_maximum(utilities)))

    def aggregate_shares(self, probabilities: Floats, weights: Floats) -> Floats:
        """Return each brand's sum of `probabilities`, weighted by the respondents' `weights`."""
        return np.bincount(
            self.brand_index, self.expand_to_rows(weights) * probabilities, self.brand_count
        ).astype(float)


@dataclass(frozen=True, eq=False)
class ChoiceModel:
    """A fitted multinomial logit model of first choices, with individual slopes on the factors."""

    choice_sets: ChoiceSets
    utilities: Floats
    """For each row, on the logit scale."""
    slopes: Floats
    """(respondents, factors), on the logit scale."""
    weights: Floats
    first_choices: Floats
    """For each row, 1 for the respondent's first choice and 0 otherwise. Ties share the 1 equally."""
    scores: Floats
    """(rows, factors), centred within each respondent."""
    pooling_jacobian: Floats
    """(respondents, factors, factors): the Jacobian of each respondent's `slopes` in the pooled slopes."""

    @property
    def observed_shares(self) -> Floats:
        """Each brand's weighted share of first choices."""
        return self.choice_sets.aggregate_shares(self.first_choices, self.weights)

    def predict_shares(self, brand_index: int = 0, shift: Floats | None = None) -> Floats:
        """Return each brand's predicted share, after adding `shift` to one brand's factor scores.

        `shift` is (factors,), and the result is (brands,).
        """
        choice_sets = self.choice_sets
        utility_changes = (
            0
            if shift is None
            else choice_sets.expand_to_rows(self.slopes @ shift) * (choice_sets.brand_index == brand_index)
        )
        return choice_sets.aggregate_shares(
            choice_sets.compute_probabilities(self.utilities + utility_changes), self.weights
        )

    def compute_gain_influence(self, brand_index: int, changes: Floats) -> tuple[Floats, Floats]:
        """Return the infinitesimal jackknife terms of a brand's share gains.

        Gain j is from moving the brand by `changes[j]` on factor j alone. The first result is each
        respondent's influence on the gains, directly and through the logit scale, as (respondents, moves).
        The second is the gains' derivatives in the pooled slopes, as (factors, moves).
        """
        choice_sets, is_moved = self.choice_sets, self.choice_sets.brand_index == brand_index

        def compute_terms(scale: float, pooled_shift: Floats) -> Floats:
            """Return each respondent's likelihood score for the logit scale, and then their gains."""
            individual_shifts = self.pooling_jacobian @ pooled_shift
            utilities = self.utilities + _compute_row_dot_products(
                self.scores, choice_sets.expand_to_rows(individual_shifts)
            )
            probabilities = choice_sets.compute_probabilities(scale * utilities)
            score = choice_sets.sum_by_respondent((self.first_choices - probabilities) * utilities)
            before = choice_sets.sum_by_respondent(probabilities * is_moved)[:, None]
            after = special.expit(special.logit(before) + scale * (self.slopes + individual_shifts) * changes)
            return np.column_stack([score, after - before])

        zeros = np.zeros(len(changes))
        respondent_terms = compute_terms(1, zeros)
        total_terms = self.weights @ respondent_terms
        scale_derivatives = (
            self.weights @ compute_terms(1 + FINITE_DIFFERENCE_STEP, zeros) - total_terms
        ) / FINITE_DIFFERENCE_STEP
        # A change in the slopes also changes the maximum likelihood logit scale.
        scale_adjustment = (
            scale_derivatives[1:] / scale_derivatives[0] if scale_derivatives[0] < -1e-9 else zeros
        )
        step = (
            FINITE_DIFFERENCE_STEP * abs(self.slopes).max() / max(abs(self.pooling_jacobian).max(), 1e-300)
            or FINITE_DIFFERENCE_STEP
        )
        shifted_totals = [self.weights @ compute_terms(1, shift) for shift in step * np.eye(len(zeros))]
        slope_derivatives = (np.array(shifted_totals) - total_terms) / step
        direct_influence = self.weights[:, None] * (
            respondent_terms[:, 1:] - total_terms[1:] - respondent_terms[:, :1] * scale_adjustment
        )
        return direct_influence, slope_derivatives[:, 1:] - slope_derivatives[:, :1] * scale_adjustment


def fit_choice_model(
    choice_sets: ChoiceSets,
    scores: Floats,
    preference: Floats,
    weights: Floats,
    pooled_slopes: Floats,
    use_individual_slopes: bool = True,
) -> ChoiceModel:
    """Fit the logit choice model to the rows' factor `scores` and `preference`.

    Without `use_individual_slopes`, every respondent has the `pooled_slopes`. `scores` is (rows, k),
    `preference` (rows,), `weights` (respondents,) and `pooled_slopes` (k,). See McFadden (1974) for the logit
    model, and Hoerl and Kennard (1970) for ridge regression.
    """
    weights, k = weights / weights.sum(), len(pooled_slopes)
    data = np.column_stack([scores, preference])
    data -= choice_sets.expand_to_rows(choice_sets.sum_by_respondent(data) / choice_sets.sizes[:, None])
    centred = np.ascontiguousarray(data[:, :-1])
    if use_individual_slopes:
        deviations, pooling_jacobian = _estimate_ridge_deviations(
            choice_sets, centred, data[:, -1] - centred @ pooled_slopes, weights
        )
    else:
        deviations, pooling_jacobian = np.zeros((len(weights), k)), np.tile(np.eye(k), (len(weights), 1, 1))
    slopes = pooled_slopes + deviations
    utilities = _compute_row_dot_products(centred, choice_sets.expand_to_rows(slopes))
    first_choices = choice_sets.normalise_values(1.0 * (choice_sets.subtract_maximum(preference) == 0))
    alpha = _estimate_logit_scale(choice_sets, utilities, first_choices, choice_sets.expand_to_rows(weights))
    return ChoiceModel(
        choice_sets,
        alpha * utilities,
        alpha * slopes,
        weights,
        first_choices,
        centred,
        alpha * pooling_jacobian,
    )


def _compute_row_dot_products(left: Floats, right: Floats) -> Floats:
    return np.einsum("ik,ik->i", left, right)


def _estimate_ridge_deviations(
    choice_sets: ChoiceSets, scores: Floats, residuals: Floats, weights: Floats
) -> tuple[Floats, Floats]:
    """Return individual ridge deviations from the pooled slopes, and the pooling Jacobian.

    The penalty is the one in RIDGE_PENALTIES with the least leave-one-brand-out error.
    """
    eigenvalues, eigenvectors = np.linalg.eigh(
        np.stack(
            [choice_sets.sum_by_respondent(scores * score_column[:, None]) for score_column in scores.T],
            axis=1,
        )
    )
    rotated_scores = np.column_stack(
        [
            _compute_row_dot_products(scores, choice_sets.expand_to_rows(eigenvector))
            for eigenvector in np.moveaxis(eigenvectors, 2, 0)
        ]
    )
    cross_products = choice_sets.sum_by_respondent(rotated_scores * residuals[:, None])
    # The respondent's mean is also estimated, which adds 1 / size to each row's leverage.
    centring_complement = choice_sets.expand_to_rows(1 - 1 / choice_sets.sizes)
    row_weights = choice_sets.expand_to_rows(weights)
    fitted, squared = rotated_scores * choice_sets.expand_to_rows(cross_products), rotated_scores**2

    def compute_held_out_error(penalty: float) -> float:
        shrinkage = choice_sets.expand_to_rows(1 / (eigenvalues + penalty))
        fit_residuals = residuals - _compute_row_dot_products(fitted, shrinkage)
        leverage_complement = centring_complement - _compute_row_dot_products(squared, shrinkage)
        return float(row_weights @ (fit_residuals / leverage_complement) ** 2)

    penalty = min(RIDGE_PENALTIES, key=compute_held_out_error)
    inverses = (eigenvectors / (eigenvalues + penalty)[:, None, :]) @ eigenvectors.mT
    return np.einsum("ijk,ik->ij", eigenvectors, cross_products / (eigenvalues + penalty)), penalty * inverses


def _estimate_logit_scale(
    choice_sets: ChoiceSets, utilities: Floats, first_choices: Floats, weights: Floats
) -> float:
    """Return the maximum likelihood logit scale alpha ≥ 0. The log-likelihood is concave in it."""
    weighted, relative_utilities = weights * utilities, choice_sets.subtract_maximum(utilities)

    def compute_gradient(alpha: float) -> float:
        return float(
            weighted @ (first_choices - choice_sets.normalise_values(np.exp(alpha * relative_utilities)))
        )

    utility_scale = float(np.sqrt(weighted @ utilities / choice_sets.brand_count))
    if utility_scale < 1e-12 or compute_gradient(0) <= 0:
        return 0.0
    # Under perfect separation the likelihood has no finite maximum, so alpha is bounded.
    max_alpha = 50 / utility_scale
    if compute_gradient(max_alpha) >= 0:
        return max_alpha
    return brentq(compute_gradient, 0, max_alpha, xtol=1e-12 / utility_scale)
