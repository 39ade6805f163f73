"""Findings on the reliability of a key-driver analysis."""

from collections.abc import Iterator

from surveyfa.analyses.market.drivers.result import KeyDrivers
from surveyfa.core.findings import Finding
from surveyfa.core.messages import make_message

MAX_PLAUSIBLE_R_SQUARED = 0.95
MIN_ROWS_PER_ITEM = 5


def check_key_drivers(
    preference_name: str, summary: KeyDrivers, r_squared: float, item_count: int
) -> Iterator[Finding]:
    """Yield findings for a non-significant association, too few rows per item, or an implausible R²."""
    if not summary.linked:
        message = make_message(
            "The items' association with “{preference}” is not statistically significant ({p:p}), so their "
            "order of importance may be noise.",
            preference=preference_name,
            p=summary.p_value,
        )
        yield Finding("no-key-drivers", message, (preference_name,))
    elif summary.rows < MIN_ROWS_PER_ITEM * item_count:
        message = make_message(
            "With {rows} rows for {items} items, overfitting substantially inflates the variance of "
            "“{preference}” that they seem to explain.",
            rows=summary.rows,
            items=item_count,
            preference=preference_name,
        )
        yield Finding("drivers-inflated", message, (preference_name,))
    if summary.linked and r_squared > MAX_PLAUSIBLE_R_SQUARED:
        message = make_message(
            "The items explain nearly all the variance of “{preference}”. If it was calculated from them, "
            "their importance only repeats that formula.",
            preference=preference_name,
        )
        yield Finding("drivers-inflated", message, (preference_name,))
