"""A reference implementation of brand positions, shares and diagnostics, computed from raw rows."""

from functools import cached_property

import numpy as np
import pandas as pd
import reference_formulas as formulas
from reference_factors import FactorReference
from scipy import optimize, special


class BrandReference(FactorReference):
    """The expected results of a brand study."""

    def __init__(self, frame, settings, target):
        super().__init__(frame, settings, target)
        self.brand, self.focus = self.rows["brand"], settings.get("focus")
        self.brands = pd.Index(sorted(self.brand.unique()))
        self.ratings = self.rows[self.items].groupby(self.brand).agg(self.compute_weighted_mean)

    def count_raters(self, rows):
        """Return each brand's rater count and rounded Kish effective sample size."""
        weights = self.w[rows].groupby(self.brand)
        return weights.size(), weights.agg(formulas.compute_kish_n).round()

    @cached_property
    def variance_shares(self):
        """The shares of rating variance between respondents' means and between brands' means."""

        def sum_squares(table):
            return (
                ((table - self.keyed.apply(self.compute_weighted_mean)) ** 2).mul(self.w, axis=0).sum().sum()
            )

        def compute_group_means(grouping):
            weights = self.keyed.notna().mul(self.w, axis=0)
            totals = (self.keyed * weights).groupby(grouping).transform("sum")
            return (totals / weights.groupby(grouping).transform("sum")).where(self.keyed.notna())

        return [
            sum_squares(compute_group_means(by)) / sum_squares(self.keyed)
            for by in (self.respondent_index, self.brand)
        ]

    @cached_property
    def position_estimates(self):
        """Positions, respondent influences, rater counts and effective sample sizes.

        The model is score = respondent + brand, by least squares, at the mean respondent effect.
        """
        scores = self.scores.dropna()
        rows, dummies = scores.index, pd.get_dummies(self.brand[scores.index], dtype=float)
        x, y = (table.to_numpy() for table in (dummies, scores))
        x_within = (dummies - dummies.groupby(self.respondent_index).transform("mean")).to_numpy()[:, 1:]
        rows_per_respondent = (
            self.respondent_index[rows].map(self.respondent_index[rows].value_counts()).to_numpy()
        )

        def estimate_positions(w):
            effects = np.linalg.solve(x_within.T * w @ x_within, x_within.T * w @ y)
            effects = np.vstack([np.zeros(self.k), effects])
            return effects + np.average(y - x @ effects, axis=0, weights=w / rows_per_respondent)

        positions = pd.DataFrame(estimate_positions(self.w[rows].to_numpy()), self.brands, self.names)
        return (
            positions,
            formulas.compute_influence(estimate_positions, self.w[rows], self.respondent_index[rows]),
            *self.count_raters(rows),
        )

    @cached_property
    def positions(self):
        return self.position_estimates[0]

    @cached_property
    def _liking_influence(self):
        liking = self.liking.dropna()
        dummies = pd.get_dummies(self.brand[liking.index], dtype=float).to_numpy()
        weights, respondent_index = self.w[liking.index], self.respondent_index[liking.index]
        return formulas.compute_influence(
            lambda w: w * liking.to_numpy() @ dummies / (w @ dummies), weights, respondent_index
        )

    @cached_property
    def scorecard(self):
        """Each brand's mean preference and 95% interval, in the original units, best first."""
        means = self.rows[self.settings["preference"]].groupby(self.brand).agg(self.compute_weighted_mean)
        rater_counts, effective_n = self.count_raters(self.liking.dropna().index)
        margin = formulas.compute_margin(self._liking_influence, effective_n)
        table = pd.DataFrame(
            {"estimate": means, "lower": means - margin, "upper": means + margin, "n": rater_counts}
        )
        return table.sort_values("estimate", ascending=self.settings["best"] == "low")

    @cached_property
    def mean_liking(self):
        return self.liking.groupby(self.brand).agg(self.compute_weighted_mean)

    @cached_property
    def gaps(self):
        gaps = self.mean_liking[self.focus] - self.mean_liking
        effective_n = self.count_raters(self.liking.dropna().index)[1]
        influence = self._liking_influence - self._liking_influence[:, self.brands == self.focus]
        margin = formulas.compute_margin(influence, effective_n.clip(upper=effective_n[self.focus]))
        position_differences = self.positions.loc[self.focus] - self.positions
        contributions = position_differences * self.slopes["estimate"]
        distance = np.sqrt(
            (position_differences @ np.linalg.inv(self.phi) * position_differences.to_numpy()).sum(axis=1)
        )
        table = contributions.assign(gap=gaps, lower=gaps - margin, upper=gaps + margin, distance=distance)
        return (
            table.assign(Unexplained=gaps - contributions.sum(axis=1))
            .drop(self.focus)
            .sort_values("distance")
        )

    @cached_property
    def brand_r_squared(self):
        residuals = self.mean_liking - self.positions @ self.slopes["estimate"]
        return max(1 - residuals.var() / self.mean_liking.var(), 0)

    @cached_property
    def uncentred(self):
        scores = self.compute_regression_scores(
            self.keyed, self.keyed.mul(self.w, axis=0).sum() / self.keyed.notna().mul(self.w, axis=0).sum()
        )
        return self.fit_preference_regression(
            scores.assign(liking=self.liking).loc[self.regression_data.index]
        )[0]

    @cached_property
    def _quadratic_design(self):
        scores = self.scores.loc[self.regression_data.index]
        squares = (scores @ np.linalg.inv(self.phi) * scores.to_numpy()).sum(axis=1)
        table = self.center_within_respondent(scores.assign(squares=squares, liking=self.liking))
        table.insert(0, "one", 1.0)
        return table.mul(np.sqrt(self.w[table.index]), axis=0)

    def compute_held_out_rmse(self, terms):
        table, squared_error = self._quadratic_design, 0
        for _, held_out in table.groupby(self.brand):
            training = table.drop(held_out.index)
            slopes = np.linalg.lstsq(training[terms], training["liking"])[0]
            squared_error += ((held_out["liking"] - held_out[terms] @ slopes) ** 2).sum()
        return np.sqrt(squared_error / self.w[table.index].sum())

    @cached_property
    def held_out_errors(self):
        return [
            self.compute_held_out_rmse(["one", *self.names, *extra_terms])
            for extra_terms in ([], ["squares"])
        ]

    @cached_property
    def ideal_point(self):
        _, *slopes, quadratic_coefficient = np.linalg.lstsq(
            self._quadratic_design.drop(columns="liking"), self._quadratic_design["liking"]
        )[0]
        return self.phi @ np.array(slopes) / (-2 * quadratic_coefficient)

    @cached_property
    def _choice_data(self):
        """Each respondent's weight, brand indices, scores, individual slopes and first choices."""
        pooled = self.slopes["estimate"].to_numpy()
        respondents = [
            (
                self.w[rows.index[0]],
                self.brands.get_indexer(self.brand[rows.index]),
                rows.to_numpy()[:, :-1],
                rows["liking"].to_numpy(),
            )
            for _, rows in self.regression_data.groupby(self.respondent_index)
        ]

        def fit_individual_slopes(x, y, penalty):
            x = x - x.mean(axis=0)
            return np.linalg.solve(x.T @ x + penalty * np.eye(self.k), x.T @ y + penalty * pooled)

        def compute_fold_error(x, y, is_training, penalty):
            predicted = (x[~is_training] - x[is_training].mean(axis=0)) @ fit_individual_slopes(
                x[is_training], y[is_training], penalty
            )
            return ((y[~is_training] - y[is_training].mean() - predicted) ** 2).sum()

        def compute_cross_validation_error(penalty):
            folds = (
                (w, x, y, is_training)
                for w, _, x, y in respondents
                for is_training in ~np.eye(len(y), dtype=bool)
            )
            return sum(w * compute_fold_error(x, y, is_training, penalty) for w, x, y, is_training in folds)

        penalty = min(2.0 ** np.arange(-2, 11), key=compute_cross_validation_error)
        return [
            (w, b, x, fit_individual_slopes(x, y, penalty), (y == y.max()) / sum(y == y.max()))
            for w, b, x, y in respondents
        ]

    @cached_property
    def _logit_scale(self):
        def compute_negative_log_likelihood(scale):
            return -sum(
                w * first_choice @ special.log_softmax(scale * x @ individual_slopes)
                for w, _, x, individual_slopes, first_choice in self._choice_data
            )

        return optimize.minimize_scalar(compute_negative_log_likelihood).x

    def _pool_probabilities(self, get_probabilities):
        total = np.zeros(len(self.brands))
        for w, brands, *choice_data in self._choice_data:
            total[brands] += w * get_probabilities(brands, *choice_data)
        return pd.Series(total / total.sum(), self.brands)

    def predict_shares_after_move(self, move):
        def compute_probabilities(brands, x, individual_slopes, _):
            moved = x + np.outer(self.brands[brands] == self.focus, move)
            return special.softmax(self._logit_scale * moved @ individual_slopes)

        return self._pool_probabilities(compute_probabilities)

    @cached_property
    def shares(self):
        return self.predict_shares_after_move(np.zeros(self.k))

    @cached_property
    def first_choices(self):
        return self._pool_probabilities(lambda brands, x, individual_slopes, first_choice: first_choice)

    @cached_property
    def moves(self):
        """The effect of a 0.25 SD step in the direction of each slope, capped at the furthest brand."""
        rows = {}
        for factor, sign in np.sign(self.slopes["estimate"]).items():
            step = min((sign * (self.positions[factor] - self.positions.loc[self.focus, factor])).max(), 0.25)
            change = self.predict_shares_after_move(sign * step * (self.names == factor)) - self.shares
            rivals = change.drop(self.focus)
            rows[factor] = step, change[self.focus], rivals.idxmin(), -rivals.min()
        return pd.DataFrame.from_dict(rows, "index", columns=["step", "gain", "loser", "loss"])
