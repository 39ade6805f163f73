"""Findings that a manuscript must disclose, stated without advice to the analyst."""

from surveyfa.analyses.results import Results
from surveyfa.core.findings import Finding
from surveyfa.core.messages import make_message
from surveyfa.document.text import Text


def describe_caveats(results: Results, *codes: str) -> tuple[Text, ...]:
    """Return a manuscript sentence for each finding whose code is in `codes`."""
    return tuple(_describe_finding(finding) for finding in results.findings if finding.code in codes)


def _describe_finding(finding: Finding) -> Text:
    """Return the manuscript wording of `finding`, or its original message if there is none."""
    items, values = finding.items, finding.message.values
    if "why" in values and finding.code == "improper-solution":
        return make_message("A solution was improper, because {why}.", why=values["why"])
    return {
        "straight-liners": make_message("Respondents who gave every item the same answer were not excluded."),
        "small-sample": make_message("The sample was small for this number of items."),
        "low-msa": make_message("Sampling adequacy was under .50 for {items:all}.", items=items),
        "heywood": make_message(
            "The communality reached its upper bound (a Heywood case) for {items:all}.", items=items
        ),
        "not-converged": make_message("The estimation did not converge, so the estimates are approximate."),
        "thin-factors": make_message(
            "Fewer than three items had their primary loading on {items:all}.", items=items
        ),
        "weak-items": make_message("No loading reached .30 for {items:all}.", items=items),
        "cross-loading": make_message("Two or more loadings reached .30 for {items:all}.", items=items),
        "key-conflict": make_message(
            "The answers to {items:all} contradicted the specified scoring key.", items=items
        ),
        "low-reliability": make_message("Alpha was under .70 for {items:all}.", items=items),
        "singular": make_message("The correlation matrix was singular."),
    }.get(finding.code, finding.message)
