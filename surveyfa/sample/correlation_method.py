"""The choice between Pearson, Spearman and polychoric correlations."""

from surveyfa.core.errors import SurveyError
from surveyfa.core.findings import Finding
from surveyfa.core.messages import Message, format_list, make_message
from surveyfa.core.settings import CorrelationMethod, Settings
from surveyfa.numerics.correlation.categories import MAX_CATEGORY_COUNT, ItemCategories, compute_skew_contrast
from surveyfa.sample.cases import Cases
from surveyfa.sample.pearson import PearsonMoments

MAX_POLYCHORIC_CATEGORIES = 4
"""`correlation='auto'` chooses polychoric if most items have at most this many categories."""
SKEW_CONTRAST_THRESHOLD = 0.7
"""Eight public questionnaires have .28 to .55, and simulated difficulty factors appear from about 1."""
MAX_TOTAL_CATEGORIES = 8000
"""A limit on items times categories. The contingency tables take memory in the square of this."""
SPARSE_DATA_REASON = make_message(
    "Pearson correlations are used because the data are too sparse for polychoric ones."
)


def choose_correlation_method(
    cases: Cases, pearson: PearsonMoments, settings: Settings, findings: list[Finding]
) -> tuple[CorrelationMethod, Message]:
    """Return the correlation method for the settings and data, and a sentence that gives the reason."""
    requested = settings.correlation
    if settings.sample_size:
        return "pearson" if requested == "auto" else requested, make_message(
            "The correlations were given as a matrix."
        )
    if cases.is_centred:
        reason = make_message(
            "Ratings centred within respondent are not categories, so their correlations are Pearson's."
        )
        if requested not in ("auto", "pearson"):
            findings.append(Finding("pearson-instead", reason))
        return "pearson", reason
    if requested == "polychoric":
        _require_categories(cases)
    if requested != "auto":
        return requested, make_message("The kind of correlation was chosen by the analyst.")
    if settings.missing == "em":
        return "pearson", make_message("The EM algorithm for missing values estimates Pearson correlations.")
    return _choose_automatic_method(get_all_categories(cases), pearson)


def _choose_automatic_method(
    items: list[ItemCategories], pearson: PearsonMoments
) -> tuple[CorrelationMethod, Message]:
    """Return the method and reason for `correlation='auto'`, from the items' categories and skews."""
    if not items or not all(item.has_integer_levels for item in items):
        return "pearson", make_message(
            "Pearson correlations are used because not all items are short rating scales."
        )
    has_few_categories = 2 * sum(len(item.levels) <= MAX_POLYCHORIC_CATEGORIES for item in items) > len(items)
    if (
        not has_few_categories
        and compute_skew_contrast(items, pearson.correlations) < SKEW_CONTRAST_THRESHOLD
    ):
        return "pearson", make_message(
            "Pearson correlations are used because at least half of the items have five or more categories, "
            "where they usually differ little from polychoric ones."
        )
    if pearson.is_singular:
        return "pearson", SPARSE_DATA_REASON
    if not has_few_categories:
        return "polychoric", make_message(
            "Polychoric correlations are used because related items differ widely in skew, where Pearson "
            "correlations can show a spurious $factor of item difficulty."
        )
    return "polychoric", make_message(
        "Polychoric correlations are used because most items have four categories or fewer, where Pearson "
        "correlations are attenuated and can show spurious $factors."
    )


def report_pearson_fallback(findings: list[Finding]) -> Message:
    """Add a finding that Pearson correlations replace polychoric ones, and return the reason."""
    message = make_message(
        "The items call for polychoric correlations, but their matrix is not positive definite, as happens "
        "in small samples, so Pearson correlations are used and the loadings are somewhat attenuated. Set "
        "`correlation` to polychoric to smooth them instead."
    )
    findings.append(Finding("pearson-instead", message))
    return SPARSE_DATA_REASON


def get_all_categories(cases: Cases) -> list[ItemCategories]:
    """Return every item's categories, or an empty list if they are too many to cross-tabulate."""
    items = [item for item in cases.categories if item] if cases.row_count else []
    are_all_categorical = len(items) == len(cases.items)
    return (
        items
        if are_all_categorical
        and len(items) * max(len(item.levels) for item in items) <= MAX_TOTAL_CATEGORIES
        else []
    )


def _require_categories(cases: Cases) -> None:
    """Raise `SurveyError` if the items have too many categories for polychoric correlations."""
    if continuous_items := cases.get_item_names([j for j, item in enumerate(cases.categories) if not item]):
        raise SurveyError(
            f"`correlation='polychoric'` needs items with at most {MAX_CATEGORY_COUNT} response categories, "
            f"unlike {format_list(continuous_items)}. Use `'pearson'` or `'spearman'`."
        )
    if not get_all_categories(cases):
        raise SurveyError(
            "With `correlation='polychoric'`, the number of items times the number of categories can be at "
            f"most {MAX_TOTAL_CATEGORIES:,}. Use fewer `items`, or `correlation='pearson'`."
        )
