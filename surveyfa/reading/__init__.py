"""Read a file or a DataFrame into `Responses`."""

from surveyfa.reading.ambiguities import AmbiguityError
from surveyfa.reading.responses import read_plan, read_responses
from surveyfa.reading.waves import read_wave

__all__ = ["AmbiguityError", "read_plan", "read_responses", "read_wave"]
