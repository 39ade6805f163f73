"""Report sections, tables and charts for each preference's regression on the factors or scales."""

from collections.abc import Iterator, Mapping

import pandas as pd

from surveyfa.analyses.exploration.factors.pages.plot import describe_loading_plot, make_loading_plot
from surveyfa.analyses.market.drivers.pages import deck
from surveyfa.analyses.market.drivers.result import Preference
from surveyfa.analyses.results import Results
from surveyfa.analyses.wording import base_notes, factor_labels, statistic_notes, variable_labels
from surveyfa.core.messages import Message, make_message
from surveyfa.document.blocks import Block, Chart, Paragraph, Section
from surveyfa.document.charts import PAGE_SIZE, CoefficientChart, IntervalChart
from surveyfa.document.palette import Size
from surveyfa.document.references import Citations
from surveyfa.document.tables import (
    COEFFICIENT_FORMAT,
    DECIMAL_FORMAT,
    INTEGER_PERCENT_FORMAT,
    P_VALUE_FORMAT,
    Table,
    make_column,
    make_estimate_columns,
    make_interval_column,
)
from surveyfa.document.text import Text

SLOPE_AXIS_TITLE = make_message("Change in preference for 1 SD more")


make_slides, make_appendix = deck.make_slides, deck.make_appendix


def make_sections(results: Results) -> Iterator[Section]:
    """Yield a section for each preference's regression, unless a brand deck has them as slides."""
    if results.positioning:
        return
    for preference_name, result in results.preferences.items():
        if result.coefficients.empty:
            continue
        guide = make_message(
            "A slope is the change in preference for one standard deviation more of a score, with the "
            "others held still. It shows association, not cause."
        )
        blocks: list[Block] = [
            Paragraph(describe_drivers(results, preference_name)),
            make_slopes_table(results, preference_name),
            make_drivers_chart(results, preference_name, PAGE_SIZE),
        ]
        if results.solution and len(results.naming) > 1 and result.predictors == "factors":
            first, second = (f for f in results.naming if f in result.importance.fillna(0).nlargest(2).index)
            arrow_note = make_message(
                "{better} lies along the arrow, and its wedge is the 95% range of that direction. It is left "
                "out where it could point anywhere.",
                better=variable_labels.describe_preferred_outcome(results, preference_name),
            )
            drawing = make_loading_plot(results, (first, second), preference_name)
            blocks.append(
                Chart(
                    variable_labels.make_numbered_name(results, "ideal-vector", preference_name),
                    make_message("The ideal vector over the loading plot"),
                    drawing,
                    (arrow_note, describe_loading_plot(results.solution)),
                )
            )
        blocks += [*make_segment_slopes_table(results, preference_name)]
        title = make_message(
            "Drivers of “{preference}”",
            preference=variable_labels.get_preference_label(results, preference_name),
        )
        yield Section(
            variable_labels.make_numbered_name(results, "drivers", preference_name), title, guide, blocks
        )


def describe_methods(results: Results, cite: Citations) -> Iterator[Text]:
    """Yield the methods sentences on the key drivers and the regressions."""
    if reflected_labels := [
        variable_labels.get_preference_label(results, preference_name)
        for preference_name, preference in results.preferences.items()
        if preference.best == "low"
    ]:
        yield make_message(
            "Low values of {preferences:all} counted as preferred.", preferences=reflected_labels
        )
    yield from deck.describe_methods(results, cite)
    if (result := next(iter(results.preferences.values()), None)) and not result.coefficients.empty:
        yield (
            make_message(
                "Preference was regressed on the $factor scores, and importance is the Shapley share of R²."
            )
            if result.predictors == "factors"
            else make_message(
                "Preference was regressed on the standardised scale scores, and importance is the Shapley "
                "share of R²."
            )
        )
        if result.test:
            yield (
                make_message("Standard errors were clustered by respondent.")
                if result.clustered
                else make_message("Standard errors were robust to heteroscedasticity.")
            )
            yield make_message("The slopes were tested by robust score tests.")


def describe_drivers(results: Results, preference_name: str) -> Text:
    """Return a sentence on the significant predictors of a preference, and on the strongest if one leads."""
    result = results.preferences[preference_name]
    if result.drivers and not result.consistent_drivers:
        return describe_conflict(results, result.drivers[0])
    has_leading_driver = result.one_driver_leads and result.drivers[0] not in result.conflicting
    values = {
        "preference": variable_labels.get_preference_label(results, preference_name),
        "better": variable_labels.describe_preferred_outcome(results, preference_name),
    }
    directions = [
        _format_slope_direction(results, factor, result.coefficients["estimate"][factor])
        for factor in result.consistent_drivers
    ]
    if not result.linked and result.curvature and result.curvature.point is not None:
        return make_message(
            "“{preference}” turns at a point on the map, and has no clear slope along any dimension.",
            **values,
        )
    is_on_scales = result.predictors == "scales"
    if not result.linked and is_on_scales:
        return make_message("No scale is clearly linked to “{preference}”.", **values)
    if not result.linked:
        return make_message("No dimension is clearly linked to “{preference}”.", **values)
    if not directions and is_on_scales:
        return make_message(
            "The scales are linked to “{preference}” together, but none clearly by itself.", **values
        )
    if not directions:
        return make_message(
            "The dimensions are linked to “{preference}” together, but none clearly by itself.", **values
        )
    if len(directions) == 1 and (not has_leading_driver or len(result.coefficients) == 1):
        return make_message("{better} goes with {one}.", one=directions[0], **values)
    if has_leading_driver:
        return make_message("{better} goes above all with {one}.", one=directions[0], **values)
    two_driver_sentence = make_message(
        "{better} goes with {one} and with {other}.", one=directions[0], other=directions[1], **values
    )
    if result.one_driver_leads:
        return two_driver_sentence
    if is_on_scales:
        return two_driver_sentence, make_message("No one scale is shown to matter most.")
    return two_driver_sentence, make_message("No one dimension is shown to matter most.")


def describe_conflict(results: Results, factor: str) -> Message:
    """Return a sentence saying that the slope of `factor` opposes the directions of its items."""
    return make_message(
        "With the others held still, the slope of “{name}” runs against its own items, so no advice rests "
        "on it.",
        name=factor_labels.format_dimension_label(results, factor),
    )


def _format_slope_direction(results: Results, factor: str, slope: float) -> Message:
    factor_label = factor_labels.format_dimension_label(results, factor)
    return (
        make_message("more “{name}”", name=factor_label)
        if slope > 0
        else make_message("less “{name}”", name=factor_label)
    )


def make_drivers_chart(results: Results, preference_name: str, size: Size, row_height: float = 24) -> Chart:
    """Return a bar chart of the slopes with 95% intervals, ordered by Shapley importance."""
    importance = results.preferences[preference_name].importance.sort_values(ascending=False)
    labels = [factor_labels.format_dimension_label(results, f) for f in importance.index]
    table = results.preferences[preference_name].coefficients
    drawing = CoefficientChart(
        labels,
        table.loc[importance.index],
        SLOPE_AXIS_TITLE,
        importance,
        make_message("Importance"),
        size,
        row_height,
    )
    note = (
        make_message("Lines are 95% intervals.") if results.preferences[preference_name].test else "",
        make_message(
            "Importance is the share of the explained variance (Shapley), whichever way the slope runs."
        ),
    )
    return Chart(
        variable_labels.make_numbered_name(results, "drivers", preference_name),
        make_message("Slopes and importance"),
        drawing,
        note,
    )


def make_slopes_table(results: Results, preference_name: str) -> Table:
    """Return the table of a preference's regression coefficients, with R² and the joint test in its note."""
    result = results.preferences[preference_name]
    table = result.coefficients
    inference_columns = [
        make_column(make_message("SE"), table["se"], DECIMAL_FORMAT),
        make_interval_column(table["lower"], table["upper"]),
        make_column(make_message("p"), table["p_value"], P_VALUE_FORMAT),
    ]
    is_on_factors = result.predictors == "factors"
    columns = [
        make_column(
            make_message("$Factor"),
            [factor_labels.format_factor_label(results, factor) for factor in table.index],
        )
        if is_on_factors
        else make_column(make_message("Scale"), table.index),
        make_column(make_message("Slope"), table["estimate"], DECIMAL_FORMAT),
        *(inference_columns if result.test else ()),
        make_column(make_message("Importance"), result.importance, INTEGER_PERCENT_FORMAT),
        *(
            [make_column(make_message("Ideal vector"), result.ideal_vector, COEFFICIENT_FORMAT)]
            if is_on_factors
            else []
        ),
    ]
    standard_error_note = (
        make_message("Standard errors are clustered by respondent.")
        if result.clustered
        else make_message("Standard errors are robust.")
    )
    note = (
        make_message("{rows} rows from {people} respondents.", rows=result.rows, people=result.respondents)
        if result.test
        else base_notes.describe_base(results),
        make_message("R² = {value:r}.", value=result.r_squared),
        make_message(
            "Robust score test of all slopes: {test}.", test=statistic_notes.format_f_test(result.test)
        )
        if result.test
        else "",
        standard_error_note if result.test else "",
        make_message("Low values of the preference are best, so it is turned round.")
        if result.best == "low"
        else "",
        *(describe_conflict(results, factor) for factor in result.conflicting),
        make_message(
            "Slopes are for a unit of the scores. Only on regression scores is that the $factor's SD."
        )
        if is_on_factors
        and results.settings.scoring != "regression"
        and results.settings.extraction != "principal"
        else "",
        "" if is_on_factors else make_message("Slopes are for one standard deviation of a scale score."),
    )
    return Table(
        variable_labels.make_numbered_name(results, "slopes", preference_name),
        make_regression_title(results, preference_name),
        columns,
        note,
    )


def make_regression_title(results: Results, preference_name: str) -> Message:
    """Return the regression table's title, which names the preference and the kind of predictor."""
    preference_label = variable_labels.get_preference_label(results, preference_name)
    if results.preferences[preference_name].predictors == "scales":
        return make_message("Regression of “{preference}” on the scale scores", preference=preference_label)
    return make_message("Regression of “{preference}” on the $factor scores", preference=preference_label)


def make_slopes_drawing(
    results: Results, coefficient_tables: Mapping[str, pd.DataFrame], size: Size
) -> IntervalChart:
    """Return an interval plot of the factors' slopes, with one series for each coefficient table."""
    labels = [factor_labels.format_dimension_label(results, factor) for factor in results.naming]
    return IntervalChart(labels, coefficient_tables, SLOPE_AXIS_TITLE, size, 110)


def describe_equality_test(result: Preference) -> Text:
    """Return the score test of equal slopes across groups as a sentence, or an empty string."""
    test = result.segment_test
    return (
        make_message(
            "Score test that the groups' slopes are equal: {test}.", test=statistic_notes.format_f_test(test)
        )
        if test
        else ""
    )


def make_segment_slopes_table(results: Results, preference_name: str) -> Iterator[Table]:
    """Yield the table of each group's slopes and 95% intervals, if there are slopes by group."""
    result = results.preferences[preference_name]
    if (slopes := result.segments) is not None:
        columns = [
            make_column(variable_labels.get_group_label(results), slopes.index),
            *make_estimate_columns(
                slopes, result.segments_lower, result.segments_upper, make_message("Slope")
            ),
        ]
        title = make_message(
            "Slopes for “{preference}” by group",
            preference=variable_labels.get_preference_label(results, preference_name),
        )
        yield Table(
            variable_labels.make_numbered_name(results, "segment-slopes", preference_name),
            title,
            columns,
            (base_notes.describe_base(results), describe_equality_test(result)),
        )
