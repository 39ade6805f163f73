"""Report content on the exploratory factor solution."""

from collections.abc import Iterator

from surveyfa.analyses.exploration.factors.pages.loadings import (
    make_loadings_table,
    make_oblique_tables,
    make_variance_table,
)
from surveyfa.analyses.exploration.factors.pages.plot import describe_loading_plot, make_loading_plot
from surveyfa.analyses.exploration.retention.pages import describe_exploratory_fit
from surveyfa.analyses.results import Results
from surveyfa.analyses.wording import method_labels
from surveyfa.core.messages import make_message
from surveyfa.document.blocks import Block, Chart, Section
from surveyfa.document.references import Citations
from surveyfa.document.text import Text


def make_sections(results: Results) -> Iterator[Section]:
    """Yield the section with the loading tables, the loading plot and any bootstrap results."""
    if (solution := results.solution) is None:
        return
    guide = make_message(
        "A loading says how strongly an item reflects a $factor, and its sign says at which end. Communality "
        "is the share of an item's variance that the $factors explain."
    )
    blocks: list[Block] = [
        make_loadings_table(results),
        make_variance_table(results, solution),
        *make_oblique_tables(results, solution),
    ]
    if len(results.naming) > 1:
        first, second = list(results.naming)[:2]
        scatter = make_loading_plot(results, (first, second))
        blocks.append(
            Chart(
                "loadings",
                make_message("Loading plot of the first two $factors"),
                scatter,
                describe_loading_plot(solution),
            )
        )
    yield Section("factors", make_message("$Factors"), guide, blocks)


def describe_methods(results: Results, cite: Citations) -> Iterator[Text]:
    """Yield the Methods sentences on extraction, rotation, variance explained and model fit."""
    if (solution := results.solution) is None:
        return
    yield make_message(
        "We retained {count}, using {extraction} and {rotation}.",
        count=method_labels.format_factor_count(results.retention.factors),
        extraction=cite(method_labels.EXTRACTION_LABELS[solution.extraction], solution.extraction),
        rotation=cite(method_labels.ROTATION_LABELS[solution.rotation], solution.rotation),
    )
    if solution.rotation != "none":
        yield (
            make_message("Kaiser normalisation was applied.")
            if solution.normalised
            else make_message("Kaiser normalisation was not applied.")
        )
    if solution.starts == solution.agreeing_starts > 1:
        yield make_message(
            "All {starts} starts of the rotation reached the same solution.", starts=solution.starts
        )
    elif solution.starts > 1:
        yield make_message(
            "Of {starts} starts of the rotation, {agreeing} reached the best solution.",
            starts=solution.starts,
            agreeing=solution.agreeing_starts,
        )
    if results.settings.conventions != "default":
        yield make_message(
            "The methods follow the conventions of {program}.",
            program=results.settings.conventions.replace("spss", "SPSS"),
        )
    yield make_message(
        "The solution accounted for {share:.1%} of the variance.",
        share=solution.variance["cumulative"].iloc[-1],
    )
    if solution.extraction != "principal":
        yield describe_exploratory_fit(solution.fit)
    if (
        results.sample
        and results.sample.has_missing_values
        and solution.fit.chi_square is not None
        and results.settings.missing == "pairwise"
    ):
        yield make_message("The χ² was scaled down to account for pairwise deletion.")


def describe_variance_explained(results: Results) -> Text:
    """Return a sentence with the solution's share of the item variance; "" without a solution."""
    if results.solution is None:
        return ""
    share = results.solution.variance["cumulative"].iloc[-1]
    return make_message("The solution accounts for {share:.1%} of the items' variance.", share=share)
