"""What a report calls its factors, scales and dimensions."""

from surveyfa.analyses.results import Results
from surveyfa.analyses.wording.study_labels import make_formatter
from surveyfa.core.cutoffs import MIN_END_STRENGTH
from surveyfa.core.messages import make_message
from surveyfa.document.text import measure_ems, truncate_labels, truncate_text

DIMENSION_LABEL_WIDTH = 16
"""In ems."""


def get_factor_code(results: Results, factor: str) -> str:
    """Return a factor's short column heading (F1, F2 and so on), whether or not it is named."""
    return f"F{list(results.naming).index(factor) + 1}" if results.naming[factor].named else factor


def format_scale_label(results: Results, scale: str) -> str:
    """Return a declared scale's name, or else the label of the factor that defines the scale."""
    return scale if results.settings.scales else format_factor_label(results, scale)


def format_factor_label(results: Results, factor: str) -> str:
    """Return a factor's code followed by its name, such as "F1 Warmth"; only the code if unnamed."""
    return f"{get_factor_code(results, factor)} {factor}" if results.naming[factor].named else factor


def get_top_item_wordings(
    results: Results, factor: str, sign: float = 0, max_count: int = 3, max_width: float = 30
) -> list[str]:
    """Return the shortened wordings of a factor's highest-loading items, largest first.

    `sign` selects the positive or the negative pole; 0 selects both.
    """
    prompt = results.naming[factor]
    items = [item for item in (*prompt.high, *prompt.low) if item.loading * sign >= 0]
    return [
        truncate_text(item.wording.rstrip(".。"), max_width)
        for item in sorted(items, key=lambda entry: -abs(entry.loading))[:max_count]
    ]


def format_dimension_label(results: Results, factor: str, sign: float = 1) -> str:
    """Return a factor's name or, if it has none, a label made of its top items at the pole `sign`.

    The label reads as a group of items, such as "Fresh + 2 more", so it is not mistaken for a single item.
    It is "Opposite of ..." if only the other pole has items, and "Dimension n" if neither has.
    """
    # A declared scale may be the name of no factor.
    if factor not in results.naming or results.naming[factor].named:
        return factor
    unnamed_factors = [other for other, prompt in results.naming.items() if not prompt.named]
    pole_items = [
        _get_defining_items(results, other, sign) or _get_defining_items(results, other, -sign)
        for other in unnamed_factors
    ]
    index = unnamed_factors.index(factor)
    if not (items := pole_items[index]):
        return make_formatter(results)(
            make_message("Dimension {n}", n=list(results.naming).index(factor) + 1)
        )
    first_wording = truncate_labels(
        [wordings[0] if wordings else "" for wordings in pole_items], DIMENSION_LABEL_WIDTH
    )[index]
    if len(items) == 1:
        label = make_formatter(results)(make_message("{item} dimension", item=first_wording))
    elif measure_ems(pair := " + ".join(items[:2])) <= DIMENSION_LABEL_WIDTH + 2:
        label = pair
    else:
        label = make_formatter(results)(
            make_message("{item} + {n} more", item=first_wording, n=len(items) - 1)
        )
    return (
        label
        if _get_defining_items(results, factor, sign)
        else make_formatter(results)(make_message("Opposite of {item}", item=label))
    )


def _get_defining_items(results: Results, factor: str, sign: float) -> list[str]:
    """Return the wordings at the pole `sign`, largest loading first; none if the pole is far weaker."""
    items = sorted(
        (*results.naming[factor].high, *results.naming[factor].low), key=lambda item: -abs(item.loading)
    )
    pole_items = [item for item in items if item.loading * sign > 0]
    if not pole_items or abs(pole_items[0].loading) < MIN_END_STRENGTH * abs(items[0].loading):
        return []
    return [item.wording.rstrip(".。") for item in pole_items]
