"""The loading plot of two factors."""

import pandas as pd

from surveyfa.analyses.exploration.factors.result import FactorSolution
from surveyfa.analyses.results import Results
from surveyfa.analyses.wording import factor_labels, item_labels, study_labels
from surveyfa.core.cutoffs import SALIENT_LOADING
from surveyfa.core.messages import make_message
from surveyfa.document.palette import BLUE, GREEN, GREY, ORANGE, PAGE_WIDTH
from surveyfa.document.scatter import Axis, BackgroundShape, Scatter
from surveyfa.document.text import Text, truncate_labels

LOADING_PLOT_SIZE = PAGE_WIDTH, 230
MAX_LABEL_COUNT = 14
MAX_LABEL_LENGTH = 21


def make_loading_plot(
    results: Results, factor_pair: tuple[str, str], preference: str | None = None
) -> Scatter:
    """Return the items plotted on two factors, with axes at the angle their correlation implies.

    With a `preference`, its ideal vector is drawn too.
    """
    assert results.solution is not None
    formatter = study_labels.make_formatter(results)
    plane = results.loading_plane(*factor_pair)
    absolute_loadings = results.solution.loadings[list(factor_pair)].abs()
    axes = [
        Axis(direction, "", formatter(factor_labels.format_factor_label(results, factor)))
        for factor, direction in plane.axes.items()
    ]
    scatter = Scatter(LOADING_PLOT_SIZE, axes, [*plane.items.to_numpy(), (-0.4, -0.4), (0.4, 0.4)], 1.2)
    scatter.marks.append(BackgroundShape("circle", SALIENT_LOADING, GREY))
    if preference and preference in plane.wedges:
        scatter.add_ideal_vector(
            plane.vectors[preference],
            plane.wedges[preference],
            formatter(make_message("Ideal vector")),
            GREEN,
        )
    max_loadings = absolute_loadings.max(axis=1)
    scatter.add_dots(plane.items[max_loadings < SALIENT_LOADING], GREY, size=4)
    for factor, colour, marker in zip(factor_pair, (BLUE, ORANGE), "os", strict=True):
        primary_loadings = max_loadings[
            (absolute_loadings.idxmax(axis=1) == factor) & (max_loadings >= SALIENT_LOADING)
        ]
        scatter.add_dots(plane.items.loc[primary_loadings.index], colour, marker)
        label_items(
            results, scatter, plane.items.loc[primary_loadings.nlargest(MAX_LABEL_COUNT // 2).index], colour
        )
    return scatter


def label_items(results: Results, scatter: Scatter, coordinates: pd.DataFrame, colour: str) -> None:
    """Add each item's shortened wording to `scatter` at its `coordinates`."""
    formatter = study_labels.make_formatter(results)
    wordings = [formatter(item_labels.format_item_wording(results, item)) for item in coordinates.index]
    scatter.add_labels(truncate_labels(wordings, MAX_LABEL_LENGTH), coordinates, colour)


def describe_loading_plot(solution: FactorSolution) -> Text:
    """Return the figure note for the loading plot."""
    return (
        make_message(
            "Each dot is an item. Grey ones load under .30 on both $factors, and the dotted circle has that "
            "radius."
        ),
        make_message("The axes meet at the angle that the $factors' correlation implies.")
        if solution.oblique
        else "",
    )
