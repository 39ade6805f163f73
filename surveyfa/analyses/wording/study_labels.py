"""The report's type, title and text formatter."""

from surveyfa.analyses.results import Results
from surveyfa.core.messages import Message, make_message
from surveyfa.document.text import Text, TextFormatter


def make_formatter(results: Results) -> TextFormatter:
    """Return the text formatter for the report's language, extraction terminology and style."""
    return TextFormatter(
        results.settings.lang,
        results.settings.extraction == "principal",
        results.settings.style == "manuscript",
    )


def get_report_title(results: Results) -> Text:
    """Return the `title` setting, or else the source file's stem, or else the type of analysis."""
    path = results.responses.path
    return results.settings.title or (
        path.stem.replace("_", " ") if path else describe_analysis_type(results)
    )


def describe_analysis_type(results: Results) -> Message:
    """Return the name of the main analysis, such as "Exploratory factor analysis"."""
    if results.responses.is_brand_study:
        return make_message("Brand positioning study")
    if is_driver_study(results) and results.settings.style != "manuscript":
        return make_message("Key driver analysis")
    if results.confirmation and (results.settings.scales or results.holdout is not None):
        return (
            make_message("Confirmatory factor analysis")
            if results.holdout is None
            else make_message("Exploratory and confirmatory factor analysis")
        )
    if results.settings.extraction == "principal":
        return make_message("Principal component analysis")
    return make_message("Exploratory factor analysis")


def is_driver_study(results: Results) -> bool:
    """Return whether key drivers lead the report: there are some, and there is no brand positioning."""
    return results.positioning is None and any(result.key_drivers for result in results.preferences.values())


def is_deck(results: Results) -> bool:
    """Return whether the report is a slide deck, as for brand positioning or key drivers."""
    return results.positioning is not None or is_driver_study(results)


def collect_user_labels(results: Results) -> list[str]:
    """Return every user-supplied text that a chart may show, such as wordings and brand names."""
    return [
        *results.responses.wordings,
        *results.settings.scales,
        *results.responses.wordings.values(),
        *(f"{prompt.factor}{prompt.high_label}{prompt.low_label}" for prompt in results.naming.values()),
        *(results.grid.means.index if results.grid else ()),
        *(results.waves.sizes.index if results.waves else ()),
        *(results.groups.sizes.index if results.groups else ()),
    ]
