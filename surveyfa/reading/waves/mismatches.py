"""Report a later wave that does not match the first study."""

from collections.abc import Sequence

from surveyfa.core.errors import SurveyError
from surveyfa.core.findings import Finding
from surveyfa.core.messages import MAX_LIST_LENGTH, Message


def make_mismatch_finding(message: Message, items: Sequence[str]) -> Finding:
    """Return a `wave-differs` warning about `items`."""
    return Finding("wave-differs", message, tuple(items))


def raise_on_mismatches(mismatches: Sequence[Finding]) -> None:
    """Raise a `SurveyError` that lists `mismatches`, if there are any."""
    if not mismatches:
        return
    lines = [f"  {finding}" for finding in mismatches[:MAX_LIST_LENGTH]]
    overflow_lines = (
        [f"  And {len(mismatches) - MAX_LIST_LENGTH:,} more."] if len(mismatches) > MAX_LIST_LENGTH else []
    )
    advice = "Correct the file, or to score it as it is, set `check_wave = false` (--no-check-wave)."
    introduction = "The new rows do not match the first study, so their scores would not be comparable."
    raise SurveyError("\n".join([introduction, *lines, *overflow_lines, advice]))
