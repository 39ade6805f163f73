"""Client labels for the poles of a factor, and for a direction along it."""

from surveyfa.analyses.results import Results
from surveyfa.analyses.wording import factor_labels
from surveyfa.core.messages import Message, make_message
from surveyfa.document.text import Text


def describe_pole(results: Results, factor: str, sign: float) -> Text:
    """Return the label of the factor's positive pole if `sign` > 0, and otherwise of its negative pole."""
    prompt = results.naming[factor]
    if label := prompt.high_label if sign > 0 else prompt.low_label:
        return label
    if not prompt.named and factor_labels.get_top_item_wordings(results, factor, sign):
        return factor_labels.format_dimension_label(results, factor, sign)
    return (
        make_message("More “{name}”", name=factor)
        if prompt.named and sign > 0
        else make_message("Less “{name}”", name=factor_labels.format_dimension_label(results, factor, -sign))
    )


def describe_direction(results: Results, factor: str, sign: float) -> Message:
    """Return "towards …" or "away from …" for a change of the given `sign` on `factor`."""
    prompt = results.naming[factor]
    if label := prompt.high_label if sign > 0 else prompt.low_label:
        return make_message("towards “{end}”", end=label)
    factor_label = factor_labels.format_dimension_label(results, factor)
    return (
        make_message("towards “{end}”", end=factor_label)
        if sign > 0
        else make_message("away from “{end}”", end=factor_label)
    )
