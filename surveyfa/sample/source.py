"""The first pipeline stage, which reads the responses."""

from surveyfa.core.findings import Finding
from surveyfa.core.settings import Settings
from surveyfa.reading import read_responses
from surveyfa.reading.formats.opening import Source
from surveyfa.reading.result import Responses


def load_responses(source: Source, settings: Settings, findings: list[Finding]) -> Responses:
    """Return the responses read from `source`, and add the reader's findings to `findings`."""
    responses = read_responses(source, settings)
    findings += responses.findings
    return responses
