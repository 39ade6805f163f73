"""Every result of a run. The JSON has a key for each field, in this order."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import pandas as pd

from surveyfa.analyses.exploration.adequacy.result import Adequacy
from surveyfa.analyses.exploration.components.result import Components
from surveyfa.analyses.exploration.diagnostics.result import Diagnostics
from surveyfa.analyses.exploration.factors.result import FactorSolution
from surveyfa.analyses.exploration.retention.result import Retention
from surveyfa.analyses.exploration.stability.result import Stability
from surveyfa.analyses.market.brands.result import LoadingPlane, Positioning, compute_loading_plane
from surveyfa.analyses.market.drivers.result import Preference
from surveyfa.analyses.market.external.result import ExternalPreference
from surveyfa.analyses.market.grid.result import BrandGrid
from surveyfa.analyses.market.segments.result import Segments
from surveyfa.analyses.market.waves.result import Waves
from surveyfa.analyses.measurement.confirmation.result import Agreement, Confirmation
from surveyfa.analyses.measurement.groups.result import GroupSolutions
from surveyfa.analyses.measurement.items.result import SampleDescription
from surveyfa.analyses.measurement.scales.result import TotalScore
from surveyfa.analyses.relations.comparisons.result import GroupComparison
from surveyfa.core.errors import SurveyError
from surveyfa.core.findings import Finding
from surveyfa.core.messages import Language
from surveyfa.core.series import BoolSeries
from surveyfa.core.settings import Settings
from surveyfa.document.prompt import Prompt
from surveyfa.reading.result import Responses
from surveyfa.reading.waves.scorer import Scorer
from surveyfa.sample.correlation import Correlation


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Results:
    """Every result of a run. Those that need a factor are `None` or empty when none is retained."""

    settings: Settings
    """As resolved: the items listed, and no `auto` left."""
    findings: tuple[Finding, ...]
    responses: Responses
    holdout: BoolSeries | None
    """For each source row, whether it is in the holdout sample."""
    correlation: Correlation
    sample: SampleDescription | None
    """`None` when the source is a correlation matrix."""
    dropped: pd.DataFrame | None
    """With `drop`, for each item in order: `reason` (weak, cross-loading or listed), its absolute
    `loading` and `second_loading` when dropped, and the `items`, `share` of variance, `rmsr` and `rmsea`
    after it. The last three also with `_before`."""
    confirmation: Confirmation | None
    adequacy: Adequacy
    retention: Retention
    pca: Components
    solution: FactorSolution | None
    naming: Mapping[str, Prompt]
    reliability: pd.DataFrame | None
    """For each factor: `items` (a count), `alpha`, `alpha_lower`, `alpha_upper`, `omega`, `determinacy`,
    `omega_lower`, `omega_upper`, `ordinal_alpha`, and its scale score's `mean`, `sd` and `n`.
    Alpha is NaN under two items and omega under three. From a matrix, alpha is the standardised one."""
    scoring_key: pd.DataFrame | None
    """For each item on a scale, sorted by factor: `factor`, `key` (1, or -1 to reverse the answer as it
    was asked), `item_total` (corrected) and `alpha_if_deleted` (NaN where the scale is too short)."""
    diagnostics: Diagnostics | None
    scorer: Scorer | None
    scores: pd.DataFrame | None
    scale_scores: pd.DataFrame | None
    total: TotalScore | None
    item_analysis: pd.DataFrame | None
    structures: pd.DataFrame | None
    """For one factor and each structure that is identified: the fields of the fit, the test `against` another
    (`delta_chi_square`, `delta_df`, `delta_p_value`), and which proper ones are `best`."""
    agreement: Agreement | None
    scale_statistics: pd.DataFrame | None
    """For each scale, the total and each criterion: `n`, `mean`, `sd`."""
    scale_correlations: pd.DataFrame | None
    scale_pairs: pd.DataFrame | None
    """For each `first` and `second` of those: `n`, `r`, `lower`, `upper`, `p_value`, `significant`."""
    criteria: pd.DataFrame | None
    """The same for each `criterion` and `scale`."""
    comparisons: Mapping[str, GroupComparison]
    norms: pd.DataFrame | None
    """For each `scale` and `sum`: `percentile` and `t_score`."""
    stability: Stability | None
    groups: GroupSolutions | None
    waves: Waves | None
    external: Mapping[str, ExternalPreference]
    """With `external_preference`, this holds each preference, and `preferences` none."""
    grid: BrandGrid | None
    positioning: Positioning | None
    preferences: Mapping[str, Preference]
    segments: Segments | None

    @property
    def is_brand_means(self) -> bool:
        """Whether each row holds a brand's means rather than one respondent's answers."""
        return self.responses.is_brand_means

    def replace_language(self, lang: Language) -> Self:
        """Return a copy whose `settings.lang` is `lang`."""
        return replace(self, settings=self.settings.model_copy(update={"lang": lang}))

    def loading_plane(self, x: str, y: str) -> LoadingPlane:
        """Return the items' loadings on the factors `x` and `y`, with each preference's ideal vector."""
        if self.solution is None:
            raise SurveyError("No factor was retained, so there is no plane to draw.")
        return compute_loading_plane(self.solution, self.preferences, x, y)
