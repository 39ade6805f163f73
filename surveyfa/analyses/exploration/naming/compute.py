"""Each factor's naming prompt: the items and brands at its two poles."""

import numpy as np

from surveyfa.analyses.exploration.factors.model import FactorModel
from surveyfa.analyses.exploration.factors.orientation import parse_marker
from surveyfa.analyses.exploration.scores.compute import BrandPositions
from surveyfa.core.cutoffs import SALIENT_LOADING
from surveyfa.core.settings import Settings
from surveyfa.document.prompt import LoadedItem, Prompt

MAX_MARKER_COUNT = 5
MAX_ITEMS_PER_POLE = 8
MAX_SUPPLEMENTARY_COUNT = 3
"""Limit on the length of a prompt's other lists, such as cross-loading items and extreme brands."""


def build_naming_prompts(
    model: FactorModel, brand_positions: BrandPositions | None, settings: Settings
) -> dict[str, Prompt]:
    """Return the naming prompt of each factor, with loadings signed as before reverse-keying."""
    original_pattern = model.pattern * model.cases.keying_signs[:, None]
    primary_factors = model.primary_factors
    items, wordings = list(model.cases.items), model.cases.responses.wordings

    def build_prompt(factor_index: int, factor: str) -> Prompt:
        order = np.argsort(-abs(original_pattern[:, factor_index]), kind="stable")
        salient_count = int((abs(original_pattern[:, factor_index]) >= SALIENT_LOADING).sum())

        def make_loaded_items(item_indices: np.ndarray) -> list[LoadedItem]:
            return [
                LoadedItem(items[index], wordings[items[index]], float(original_pattern[index, factor_index]))
                for index in item_indices
            ]

        salient_indices = order[:salient_count]
        is_primary = primary_factors == factor_index
        primary_indices = salient_indices[is_primary[salient_indices]]
        cross_loading_indices = salient_indices[~is_primary[salient_indices]]
        if not len(primary_indices):  # no primary loading is salient, so use the largest ones
            primary_indices = order[is_primary[order]][:MAX_SUPPLEMENTARY_COUNT]
        primary_items = make_loaded_items(primary_indices)
        factor_name = settings.names.get(factor)
        marker_items = (
            {parse_marker(marker, items)[0] for marker in factor_name.markers} if factor_name else set(items)
        )
        return Prompt(
            factor,
            named=factor_name is not None or factor in settings.scales,
            markers=tuple(
                ("-" if entry.loading < 0 else "") + entry.item for entry in primary_items[:MAX_MARKER_COUNT]
            ),
            high=tuple([entry for entry in primary_items if entry.loading > 0][:MAX_ITEMS_PER_POLE]),
            low=tuple([entry for entry in primary_items if entry.loading < 0][:MAX_ITEMS_PER_POLE]),
            cross_loading=tuple(make_loaded_items(cross_loading_indices[:MAX_SUPPLEMENTARY_COUNT])),
            beyond_markers=tuple(
                [entry for entry in primary_items if entry.item not in marker_items][:MAX_SUPPLEMENTARY_COUNT]
            ),
            high_label=factor_name.high if factor_name else None,
            low_label=factor_name.low if factor_name else None,
            highest_brands=_find_extreme_brands(brand_positions, factor, 1),
            lowest_brands=_find_extreme_brands(brand_positions, factor, -1),
        )

    return {factor: build_prompt(factor_index, factor) for factor_index, factor in enumerate(model.factors)}


def _find_extreme_brands(brand_positions: BrandPositions | None, factor: str, sign: int) -> tuple[str, ...]:
    """Return the brands furthest from the mean position in direction `sign`, whose score has that sign."""
    if brand_positions is None:
        return ()
    scores = brand_positions.table[factor]
    signed_deviations = sign * (scores - scores.mean())
    is_at_pole = (signed_deviations > 0) & (sign * scores > 0)
    return tuple(signed_deviations[is_at_pole].nlargest(MAX_SUPPLEMENTARY_COUNT).index)
