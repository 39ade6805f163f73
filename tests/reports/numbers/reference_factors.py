"""A reference implementation of a study's factor analysis, computed from its raw rows."""

from functools import cached_property

import numpy as np
import pandas as pd
import reference_formulas as formulas
from scipy import linalg, stats

from surveyfa.numerics.efa.resampling import draw_resamples


class FactorReference:
    """The expected factor analysis results of a study."""

    def __init__(self, frame, settings, target):
        """`target` is the package's pattern matrix. It sets only the factors' labels, order and signs."""
        self.frame, self.settings, self.items, self.names = frame, settings, target.index, target.columns
        self.rows = rows = frame.dropna(subset=self.items, how="all")
        self.w, self.respondent_index, self.centred = rows["w"], rows["id"], "brand" in settings
        self.item_signs = pd.Series(np.where(self.items.isin(settings["reverse"]), -1, 1), self.items)
        self.keyed = rows[self.items] * self.item_signs + sum(settings["scale"]) * (self.item_signs < 0)
        self.values = self.center_within_respondent(self.keyed)
        self.r = formulas.compute_pairwise(self.values, self.w, formulas.compute_correlation)
        self.covariances = formulas.compute_pairwise(
            self.values, self.w, lambda x, w: np.cov(x, aweights=w)[0, 1]
        )
        self.n = self.compute_effective_n(self.items)
        self.p, self.k = target.shape
        self.eigenvalues, self.components = formulas.compute_components(self.r)
        self.unrotated = formulas.fit_principal_axes(self.r, self.k)
        self.oblique = settings["rotation"] == "oblimin"
        pattern, phi = (formulas.rotate_oblimin if self.oblique else formulas.rotate_varimax)(
            self.unrotated, target.to_numpy()
        )
        self.pattern = pd.DataFrame(pattern, self.items, self.names)
        self.phi = pd.DataFrame(phi, self.names, self.names)
        self.structure = self.pattern @ self.phi
        self.communalities = (self.pattern * self.structure).sum(axis=1)
        self.variances = (self.pattern * self.structure).sum()
        self.explained_share = self.communalities.mean()
        self.primary_factor = self.pattern.abs().idxmax(axis=1)
        is_salient = self.pattern.abs().max(axis=1) >= 0.3
        self.scales = {name: self.items[is_salient & (self.primary_factor == name)] for name in self.names}
        self.kmo, self.msa = formulas.compute_kmo(self.r)
        self.residuals = formulas.compute_residuals(self.r, self.unrotated)
        self.score_weights = pd.DataFrame(np.linalg.solve(self.r, self.structure), self.items, self.names)

    @staticmethod
    def _compute_pair_kish_n(_, weights):
        return formulas.compute_kish_n(weights)

    def compute_effective_n(self, items):
        pair_counts = (
            self._count_centred_pairs()
            if self.centred
            else formulas.compute_pairwise(self.values, self.w, self._compute_pair_kish_n)
        )
        return stats.hmean(formulas.get_upper_triangle(pair_counts.loc[items, items]))

    def _count_centred_pairs(self):
        """Return Satterthwaite's degrees of freedom of the respondents' sums of squares, plus one."""
        squares = (self.values**2).mul(self.w, axis=0).groupby(self.respondent_index).sum()
        cross_products = squares.T @ squares.div(self.respondent_index.value_counts() - 1, axis=0)
        observed_share = formulas.compute_pairwise(self.values, self.w, lambda _, w: w.sum()) / self.w.sum()
        return 1 + np.outer(*[squares.sum()] * 2) / cross_products * observed_share

    def center_within_respondent(self, table):
        if not self.centred:
            return table
        by_respondent = table.groupby(self.respondent_index)
        return (table - by_respondent.transform("mean")).where(by_respondent.transform("count") > 1)

    def compute_weighted_mean(self, column):
        return np.average(column.dropna(), weights=self.w[column.dropna().index])

    def select_primary_entries(self, table):
        """Return each item's entry in the column of its primary factor."""
        return pd.Series({item: table.loc[item, factor] for item, factor in self.primary_factor.items()})

    def compute_regression_scores(self, values, means):
        """Return regression scores from the observed items, or NaN if under half a scale is observed."""
        z = ((values - means) / np.sqrt(np.diag(self.covariances))).to_numpy()
        r, structure = self.r.to_numpy(), self.structure.to_numpy()
        pairs = zip(z, ~np.isnan(z), strict=True)
        scores = [
            row[is_observed] @ np.linalg.solve(r[is_observed][:, is_observed], structure[is_observed])
            for row, is_observed in pairs
        ]
        is_scorable = {
            name: values[scale_items].notna().mean(axis=1) >= 0.5 for name, scale_items in self.scales.items()
        }
        return pd.DataFrame(scores, values.index, self.names).where(pd.DataFrame(is_scorable))

    @cached_property
    def scores(self):
        return self.compute_regression_scores(self.values, self.values.apply(self.compute_weighted_mean))

    def select_scale_block(self, matrix, factor):
        """Return the block of `matrix` for the items of `factor`, with negatively loading items reflected."""
        signs = np.sign(self.pattern.loc[self.scales[factor], factor])
        return matrix.loc[signs.index, signs.index] * np.outer(signs, signs)

    @cached_property
    def alphas(self):
        return pd.Series(
            {
                name: formulas.compute_alpha(self.select_scale_block(self.covariances, name))
                for name in self.names
            }
        )

    def compute_fit_indices(self, k):
        """Return the k-factor fit indices as psych defines them, with χ² scaled for pairwise deletion."""
        r, p, n, loadings = self.r.to_numpy(), self.p, self.n, formulas.fit_principal_axes(self.r, k)
        uniquenesses = 1 - (loadings**2).sum(axis=1)
        ratio = np.linalg.solve(loadings @ loadings.T + np.diag(uniquenesses), r)
        multiplier, df = n - 1 - (2 * p + 5) / 6 - 2 * k / 3, ((p - k) ** 2 - p - k) / 2
        chi_square = (
            multiplier
            * (np.trace(ratio) - np.log(np.linalg.det(ratio)) - p)
            / self._compute_pairwise_scaling(uniquenesses)
        )
        null_chi_square, null_df = formulas.compute_bartlett_statistic(r, n)
        null_ratio = -multiplier * np.log(np.linalg.det(r)) / null_df
        return {
            "χ²": chi_square,
            "df": df,
            "p": stats.chi2.sf(chi_square, df),
            "RMSEA": np.sqrt(max(chi_square / (df * n) - 1 / (n - 1), 0)),
            "TLI": (null_ratio - chi_square / df) / (null_ratio - 1),
            "CFI": 1 - max(chi_square - df, 0) / (null_chi_square - null_df),
            "BIC": chi_square - df * np.log(n),
            "RMSR": formulas.compute_rms(formulas.compute_residuals(r, loadings)),
        }

    def _compute_pairwise_scaling(self, uniquenesses):
        r = self.r.to_numpy()
        pair_weights = formulas.compute_pairwise(self.values, self.w, lambda _, w: w.sum()).to_numpy()
        bounded_uniquenesses = np.maximum(uniquenesses, 0.5 / np.diag(np.linalg.inv(r)))

        def compute_inflation(i, j):
            common_variance = max(
                1 - bounded_uniquenesses[j] - r[i, j] ** 2 * (1 + bounded_uniquenesses[i] / 2), 0
            )
            return 1 + common_variance / bounded_uniquenesses[j] * (
                1 - pair_weights[i, j] / pair_weights[i, i]
            )

        return np.mean(
            [compute_inflation(i, j) * compute_inflation(j, i) for i in range(self.p) for j in range(i)]
        )

    @cached_property
    def fits(self):
        return pd.DataFrame({str(k): self.compute_fit_indices(k) for k in (self.k - 1, self.k, self.k + 1)}).T

    @cached_property
    def empirical_kaiser(self):
        remaining_means = [self.eigenvalues[j:].mean() for j in range(self.p)]
        return np.maximum((1 + np.sqrt(self.p / self.n)) ** 2 * np.array(remaining_means), 1)

    @cached_property
    def average_partials(self):
        """Velicer's mean squared partial correlation after removing 0, 1, 2... components."""
        residual_matrices = [
            self.r - self.components[:, :m] @ self.components[:, :m].T for m in range(self.p - 1)
        ]
        return np.array(
            [
                formulas.get_upper_triangle(c**2 / np.outer(np.diag(c), np.diag(c))).mean()
                for c in residual_matrices
            ]
        )

    def count_factors_by_rule(self, retention):
        """Return each rule's count. The simulated thresholds and default rule are tested elsewhere."""
        return {
            "Default rule": retention.counts["auto"],
            "Parallel analysis": np.argmin(self.eigenvalues > retention.table["threshold"].to_numpy()),
            "Minimum average partial (MAP)": self.average_partials.argmin(),
            "Empirical Kaiser criterion": np.argmin(self.eigenvalues > self.empirical_kaiser),
            "Kaiser rule": (self.eigenvalues > 1).sum(),
            "Cumulative variance": (self.eigenvalues.cumsum() < 0.8 * self.p).sum() + 1,
        }

    @cached_property
    def resamples(self):
        """Bootstrap patterns and factor correlations, refitted on the same resamples as the package draws."""
        rng, row_indices = np.random.default_rng([self.settings["seed"], 1, 0]), np.arange(len(self.frame))
        draws = draw_resamples(rng, 50, row_indices, self.draw_order)[:, self.rows.index]
        matrices = (
            formulas.compute_pairwise(self.values, self.w * multiplicities, formulas.compute_correlation)
            for multiplicities in draws
        )
        # Start from the full sample's communalities, since a resample may have a second local optimum.
        unrotated = (formulas.fit_principal_axes(r, self.k, 1e-7, self.communalities) for r in matrices)
        fits = [formulas.rotate_oblimin(loadings, self.pattern.to_numpy()) for loadings in unrotated]
        return tuple(map(np.array, zip(*fits, strict=True)))

    @cached_property
    def same_factor_share(self):
        primary_indices = self.names.get_indexer(self.primary_factor)
        return pd.Series((abs(self.resamples[0]).argmax(axis=2) == primary_indices).mean(axis=0), self.items)

    @cached_property
    def groups(self):
        return self.rows.groupby(self.settings["group"]).groups

    @cached_property
    def congruence(self):
        def compute_congruence(rows):
            r = formulas.compute_pairwise(self.values.loc[rows], self.w[rows], formulas.compute_correlation)
            group_loadings = formulas.fit_principal_axes(r, self.k)
            group_loadings = group_loadings @ linalg.orthogonal_procrustes(group_loadings, self.unrotated)[0]
            group_loadings = group_loadings @ np.linalg.lstsq(self.unrotated, self.pattern)[0]
            return (group_loadings * self.pattern).sum() / np.sqrt(
                (group_loadings**2).sum(axis=0) * (self.pattern**2).sum()
            )

        return pd.DataFrame({group: compute_congruence(rows) for group, rows in self.groups.items()}).T

    @cached_property
    def group_means(self):
        def estimate_mean(scores):
            w, mean = self.w[scores.index], self.compute_weighted_mean(scores)
            margin = formulas.compute_margin(w * (scores - mean) / w.sum(), len(scores))
            return {"estimate": mean, "lower": mean - margin, "upper": mean + margin}

        return {
            group: pd.DataFrame({f: estimate_mean(self.scores.loc[rows, f].dropna()) for f in self.names}).T
            for group, rows in self.groups.items()
        }

    @cached_property
    def liking(self):
        """The preference, signed so that higher is better."""
        return self.rows[self.settings["preference"]] * (-1 if self.settings["best"] == "low" else 1)

    @cached_property
    def regression_data(self):
        return self.center_within_respondent(self.scores.assign(liking=self.liking).dropna()).dropna()

    def fit_preference_regression(self, table):
        rows = table.index
        return formulas.fit_clustered_regression(
            table[self.names], table["liking"], self.w[rows], self.respondent_index[rows]
        )

    @cached_property
    def slopes(self):
        return self.fit_preference_regression(self.regression_data)[0]

    @cached_property
    def r_squared(self):
        return self.fit_preference_regression(self.regression_data)[2]

    @cached_property
    def importance(self):
        table = self.regression_data
        return formulas.compute_shapley_shares(table[self.names], table["liking"], self.w[table.index])

    @cached_property
    def segments(self):
        return {
            g: self.fit_preference_regression(self.regression_data.filter(rows, axis=0))[0]
            for g, rows in self.groups.items()
        }
