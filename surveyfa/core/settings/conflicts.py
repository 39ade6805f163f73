"""Detection of settings that are incompatible, or that have no effect without another."""

from collections.abc import Iterator, Mapping
from typing import Any

ROW_LEVEL_SETTINGS = (
    "respondent weight group bootstrap holdout compare criteria where exclude preference segments brand wide "
    "pca_matrix"
)
"""The settings that need respondent-level data, and so cannot apply to a correlation matrix."""


def iter_conflicts(settings: Mapping[str, Any]) -> Iterator[str]:
    """Yield an error message for each conflict in `settings`, which holds the non-default values."""

    def find_first_set(names: str) -> str | None:
        return next((name for name in names.split() if name in settings), None)

    has_brands = find_first_set("brand wide")
    if "brand" in settings and "wide" in settings:
        yield "Set `brand` (a row for each respondent and brand) or `wide`, not both."
    if not has_brands and find_first_set("focus keep_brands"):
        yield "`focus` and `keep_brands` apply only to a brand study: set `brand` or `wide` too."
    if "competitors" in settings and "focus" not in settings:
        yield "`competitors` requires a focus brand: set `focus` too."
    if "less_is_better" in settings and ("preference" not in settings or "external_preference" in settings):
        yield (
            "`less_is_better` requires a `preference` from the same respondents as the ratings: set "
            "`preference`, without `external_preference`."
        )
    if has_brands and settings.get("style") == "manuscript":
        yield "`style='manuscript'` applies only to a questionnaire. A brand study gets a deck."
    if has_brands and "criteria" in settings:
        yield "`criteria` applies only to a questionnaire. In a brand study, set `preference`."
    if "wave" in settings and not has_brands:
        yield (
            "`wave` tracks brands, so it needs `brand` or `wide`. To compare a questionnaire's waves, set "
            "`group` to that column."
        )
    if has_brands and "compare" in settings and "segments" not in settings:
        yield (
            "In a brand study, `compare` shows who is in the found `segments`. Set `segments` too or, to "
            "compare predefined groups, set `group`."
        )
    if "external_preference" in settings and (
        find_first_set("wave segments") or not (has_brands and "preference" in settings)
    ):
        yield (
            "`external_preference` needs a `preference`, and `brand` or `wide`. It cannot be combined with "
            "`wave` or `segments`."
        )
    if settings.get("missing") == "em" and settings.get("correlation") in ("spearman", "polychoric"):
        yield (
            "`missing='em'` estimates Pearson correlations, so it cannot be combined with "
            f"`correlation={settings['correlation']!r}`. Change `missing` or `correlation`."
        )
    row_level_setting = find_first_set(ROW_LEVEL_SETTINGS) or (
        settings.get("estimator") in ("mlr", "wlsmv") and "estimator"
    )
    if "sample_size" in settings and row_level_setting:
        yield (
            f"`{row_level_setting}` needs respondent-level data, but `sample_size={settings['sample_size']}` "
            "declares that the source is a correlation matrix. Remove one of the two."
        )
    has_confirmatory_model = find_first_set("scales holdout") or ("group" in settings and not has_brands)
    if (
        model_setting := find_first_set("correlated_errors structure estimator")
    ) and not has_confirmatory_model:
        yield f"`{model_setting}` applies only to a confirmatory model: set `scales` or `holdout` too."
