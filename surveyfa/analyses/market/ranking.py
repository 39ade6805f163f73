"""The sentence on a brand's rank on a preference."""

from math import isclose

from surveyfa.core.messages import Message, make_message
from surveyfa.core.series import FloatSeries


def describe_brand_rank(
    brand: str,
    means: FloatSeries,
    preference: str,
    is_lead_significant: bool | None,
    comparison_set: Message | None = None,
) -> Message:
    """Return a sentence with the rank of `brand` in `means`, which is sorted best first.

    `comparison_set` describes the brands compared, if they are a subset. `is_lead_significant` is None if the
    lead was not tested.
    """
    placeholders = {
        "brand": brand,
        "preference": preference,
        "field": comparison_set or make_message("{n} brands", n=len(means)),
    }
    rank, *tied_ranks = (i for i, mean in enumerate(means, 1) if isclose(mean, means[brand]))
    if tied_ranks:
        return make_message(
            "{brand} ties for number {place} of {field} on “{preference}”.", place=rank, **placeholders
        )
    if rank > 1:
        return make_message(
            "{brand} is number {place} of {field} on “{preference}”.", place=rank, **placeholders
        )
    if is_lead_significant is None:
        return make_message("{brand} has the best mean of {field} on “{preference}”.", **placeholders)
    if is_lead_significant:
        return make_message("{brand} scores best of {field} on “{preference}”.", **placeholders)
    return make_message(
        "{brand} scores best of {field} on “{preference}”, but with no clear lead.", **placeholders
    )
