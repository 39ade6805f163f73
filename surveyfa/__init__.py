"""Factor analysis and brand positioning for survey researchers."""

from surveyfa.core.errors import SurveyError
from surveyfa.core.version import __version__

# The numerical libraries load on first use, so that `surveyfa --help` answers at once.
lazy from surveyfa.analysis import Analysis
lazy from surveyfa.core.cache import clear_cache
lazy from surveyfa.numerics.progress import Cancelled
lazy from surveyfa.pipeline import Pipeline, confirm, correlate, plan, read
lazy from surveyfa.scoring import score, score_scales

__all__ = [
    "Analysis",
    "Cancelled",
    "Pipeline",
    "SurveyError",
    "__version__",
    "clear_cache",
    "confirm",
    "correlate",
    "plan",
    "read",
    "score",
    "score_scales",
]
