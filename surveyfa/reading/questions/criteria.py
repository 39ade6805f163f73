"""Validation of the `criteria` columns. Like a preference, each is read on its own scale."""

from collections.abc import Sequence

from surveyfa.core.errors import SurveyError
from surveyfa.core.messages import format_list
from surveyfa.reading.plan import Question
from surveyfa.reading.questions.planning import CodingPlanner
from surveyfa.reading.selection import truncate_middle


def reject_text_criteria(
    criteria: Sequence[str], questions: Sequence[Question], planner: CodingPlanner
) -> None:
    """Raise `SurveyError` if a criterion holds free text, or labels whose order is unknown."""
    for question in questions:
        is_unordered = question.kind == "words" and bool(question.doubts)
        if (name := question.columns[0]) in criteria and (is_unordered or question.kind == "free text"):
            quoted_texts = [
                repr(truncate_middle(cell))
                for cell in planner.columns[name].value_counts
                if isinstance(cell, str)
            ]
            raise SurveyError(
                f"`criteria` names '{name}', which holds text ({format_list(quoted_texts, max_count=3)}), "
                "but a correlation requires numbers. If the responses are ordered, list them in `answers`. "
                "If they are groups, move the column to `compare`."
            )
