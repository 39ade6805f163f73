"""Selecting the findings that a report states first."""

from surveyfa.analyses.results import Results
from surveyfa.core.findings import Finding
from surveyfa.core.messages import make_message
from surveyfa.document.text import Text

FACTORS_CAPPED_CODE = "factors-capped"
QUALITY_PROBLEM_SENTENCES = {
    "low-reliability": make_message("Not every scale is reliable."),
    "key-conflict": make_message("The answers contradict the scoring key that was given."),
}


def get_opening_messages(results: Results) -> list[Text]:
    """Return the messages that must open a report: that fewer factors were retained than requested."""
    return [finding.message for finding in results.findings if finding.code == FACTORS_CAPPED_CODE]


def select_findings(results: Results, level: str) -> list[Finding]:
    """Return the findings of severity `level`, except those in the opening messages."""
    return [
        finding
        for finding in results.findings
        if finding.level == level and finding.code != FACTORS_CAPPED_CODE
    ]


def describe_quality_problems(results: Results) -> Text:
    """Return a sentence each for poor exploratory fit, low reliability and a scoring key conflict."""
    codes = dict.fromkeys(finding.code for finding in results.findings)
    is_poor = results.solution is not None and results.solution.fit.poor
    poor_fit_sentence = (
        make_message("The exploratory {n}-factor model fits poorly.", n=results.retention.factors)
        if is_poor
        else ""
    )
    return poor_fit_sentence, *(
        QUALITY_PROBLEM_SENTENCES[code] for code in codes if code in QUALITY_PROBLEM_SENTENCES
    )
