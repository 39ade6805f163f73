"""Warnings reworded for a client, without the analyst's settings and remedies."""

from dataclasses import replace

from surveyfa.analyses.results import Results
from surveyfa.analyses.wording import variable_labels
from surveyfa.analyses.wording.cautions import QUALITY_PROBLEM_SENTENCES, select_findings
from surveyfa.core.findings import Finding
from surveyfa.core.messages import make_message
from surveyfa.document.text import Text

SEVERE_FINDING_CODES = (
    "best-overruled",
    "raters-differ",
    "no-correlation",
    "no-drivers",
    "not-centred",
    "not-converged",
    "low-kmo",
    "few-raters",
    "poor-fit",
)
"""The findings that replace the default main caveat, most severe first."""
VERBATIM_FINDING_CODES = ("raters-differ", "no-correlation", "no-drivers", "few-raters", "small-sample")
CLIENT_MESSAGES = frozendict(
    {
        "best-overruled": make_message(
            "The answer labels suggest that the other end of the preference scale is the better one. If so, "
            "every conclusion is backwards."
        ),
        "not-centred": make_message(
            "People's habits of rating high or low may be part of each dimension and slope."
        ),
        "not-converged": make_message("The fit did not settle, so the dimensions are approximate."),
        "low-kmo": make_message("The attributes have little in common, so the dimensions are weak."),
        "poor-fit": make_message("The $factors fit the correlations poorly."),
        "second-factor-added": make_message("The second dimension is weak, and is there to make a map."),
        "thin-factors": make_message(
            "Not every dimension has three attributes of its own, so some are loosely defined."
        ),
    }
)
MAX_CAVEAT_COUNT = 2


def describe_most_severe_finding(results: Results) -> Text:
    """Return the client's wording of the first finding in `SEVERE_FINDING_CODES`, or an empty string."""
    return next(
        (
            _format_client_message(results, finding)
            for code in SEVERE_FINDING_CODES
            for finding in results.findings
            if finding.code == code
        ),
        "",
    )


def list_client_warnings(results: Results) -> list[Text]:
    """Return the most severe warnings for the diagnostics slide, except those that its checks report."""
    warnings = [
        finding
        for finding in select_findings(results, "warning")
        if finding.code not in (*QUALITY_PROBLEM_SENTENCES, "poor-fit")
    ]
    warnings.sort(key=lambda finding: (*SEVERE_FINDING_CODES, finding.code).index(finding.code))
    client_messages = (_format_client_message(results, finding) for finding in warnings)
    visible_warnings = [message for message in client_messages if message][:MAX_CAVEAT_COUNT]
    overflow_note = make_message("The full report has further technical cautions.")
    return [*visible_warnings, *([overflow_note] if len(visible_warnings) < len(warnings) else [])]


def _format_client_message(results: Results, finding: Finding) -> Text:
    """Return the client's wording of `finding`, or an empty string if it has none."""
    values = dict(finding.message.values)
    if finding.code == "brands-left-out" and "brands" in values:
        return make_message(
            "Brands with too few usable ratings are left out: {brands}.", brands=values["brands"]
        )
    if finding.code not in VERBATIM_FINDING_CODES:
        return CLIENT_MESSAGES.get(finding.code, "")
    if values.get("preference") in results.preferences:
        values["preference"] = make_message(
            "“{item}”", item=variable_labels.get_preference_label(results, values["preference"])
        )
    return replace(finding.message, values=values)
