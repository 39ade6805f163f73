"""Principal components."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from surveyfa.core.errors import SurveyError
from surveyfa.core.series import FloatSeries
from surveyfa.numerics.arrays import Floats


@dataclass(frozen=True, eq=False)
class Components:
    """The eigenvalues, weights, loadings, variance shares and scores of all unrotated components."""

    eigenvalues: FloatSeries
    weights: pd.DataFrame
    """Items by components: the unit-length eigenvectors."""
    loadings: pd.DataFrame
    """`weights` times the square root of each eigenvalue."""
    variance: pd.DataFrame
    """`eigenvalue`, `share` and `cumulative` for each component."""
    _responses: pd.DataFrame = field(repr=False)
    _is_scored: np.ndarray = field(repr=False)
    _means: Floats = field(repr=False)
    _divisors: Floats = field(repr=False)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """Component scores for each source row. Within `min_answered`, missing values take the item mean."""
        if self._responses.empty:
            raise SurveyError(
                "The source is a correlation matrix, which has no rows to score. Analyse the raw responses."
            )
        scores = self._compute_scores(slice(None))
        scores[~self._is_scored] = np.nan
        return pd.DataFrame(scores, self._responses.index, self.weights.columns, copy=False)

    def compute_biplot_scores(self, max_rows: int = 2000) -> Floats:
        """Return the first two components' unit-variance scores for up to `max_rows` evenly spaced rows."""
        rows = np.flatnonzero(self._is_scored)
        scores = self._compute_scores(rows[:: len(rows) // max_rows + 1])[:, :2]
        return scores / np.sqrt(self.eigenvalues.to_numpy()[:2].clip(1e-12))

    def _compute_scores(self, rows: np.ndarray | slice) -> Floats:
        standardised = np.nan_to_num(
            (self._responses.to_numpy()[rows] - self._means) / self._divisors, copy=False
        )
        return standardised @ self.weights.to_numpy()

    def reconstruct(self, components: int) -> pd.DataFrame:
        """Approximate the responses from the leading principal components.

        Parameters
        ----------
        components : int
            The number of leading components to use, from 0 to the number of items. With 0, every
            response is its item's mean. With all of them, the observed responses are reproduced.

        Returns
        -------
        pandas.DataFrame
            A row for each source row and a column for each item, in the units that were analysed: after
            reverse-keying and any centring within respondent. With one component or more, a row is NaN
            if it has no `scores`.

        Raises
        ------
        SurveyError
            If `components` is out of range, or if the source is a correlation matrix.

        Examples
        --------
        >>> import surveyfa
        >>> analysis = surveyfa.Pipeline(items="A1:O5", factors=5).run("examples/personality/bfi.csv")
        >>> analysis.pca.reconstruct(5).shape
        (2800, 25)

        All 25 components reproduce the first respondent's answers.

        >>> analysis.pca.reconstruct(25).iloc[0, :5].round(6).tolist()
        [2.0, 4.0, 3.0, 4.0, 4.0]
        """
        if not 0 <= components <= len(self.eigenvalues):
            raise SurveyError(f"`components` must be from 0 to {len(self.eigenvalues)}, not {components}.")
        approximation = self.scores.to_numpy()[:, :components] @ self.weights.to_numpy()[:, :components].T
        return pd.DataFrame(
            approximation * self._divisors + self._means, self._responses.index, self.weights.index
        )
