"""The groups' congruence and mean scores."""

from collections.abc import Iterator

from surveyfa.analyses.measurement.confirmation.result import COMPARABLE_LEVELS, Invariance
from surveyfa.analyses.measurement.groups.result import GroupSolutions
from surveyfa.analyses.results import Results
from surveyfa.analyses.wording import base_notes, factor_labels, variable_labels
from surveyfa.core.messages import make_message
from surveyfa.document.blocks import Block, Chart, Paragraph, Section
from surveyfa.document.charts import PAGE_SIZE, IntervalChart, split_intervals_by_row
from surveyfa.document.palette import SERIES_COLOURS
from surveyfa.document.references import Citations
from surveyfa.document.tables import (
    COEFFICIENT_FORMAT,
    COUNT_FORMAT,
    Table,
    make_column,
    make_estimate_columns,
)
from surveyfa.document.text import Text

MAX_PLOTTED_MEANS = 40
UNTESTED_INVARIANCE_NOTE = make_message(
    "A difference between groups may come from how they use the items, and not from the $factor. Ruling that "
    "out requires a test of scalar invariance, which was not made."
)


def make_sections(results: Results) -> Iterator[Section]:
    """Yield the section on the groups' factor congruence and mean factor scores."""
    if (groups := results.groups) is None:
        return
    guide = make_message(
        "Each group's $factors are rotated to the pooled ones. Congruence describes how similar their "
        "loadings are. It is lower in a small group through sampling error alone, and it cannot show that "
        "scores are comparable."
    )
    yield Section(
        "groups",
        make_message("Groups"),
        guide,
        [
            *([] if _get_invariance(results) else [Paragraph(_describe_congruence(groups))]),
            _make_congruence_table(results, groups),
            *_make_mean_blocks(results, groups),
        ],
    )


def describe_methods(results: Results, cite: Citations) -> Iterator[Text]:
    """Yield the Methods sentences on the congruence of the groups' solutions."""
    if results.groups:
        yield make_message(
            "Each group's solution was rotated to the pooled one and compared by {congruence}.",
            congruence=cite(make_message("Tucker's congruence coefficient"), "congruence"),
        )
        yield "" if _get_invariance(results) else make_message("Measurement invariance was not tested.")


def _get_invariance(results: Results) -> Invariance | None:
    return results.confirmation.invariance if results.confirmation else None


def describe_invariance_caveat(results: Results) -> Text:
    """Return a caveat on comparing the groups' observed scores; "" if scalar invariance holds."""
    if (invariance := _get_invariance(results)) is None:
        return UNTESTED_INVARIANCE_NOTE
    if invariance.level in COMPARABLE_LEVELS and invariance.proper:
        return ""
    return make_message(
        "Full scalar invariance was not shown, so a difference between groups may come from how they use the "
        "items."
    )


def _describe_congruence(groups: GroupSolutions) -> Text:
    if groups.congruence.isna().all(axis=None):
        return make_message("No group could be factored separately.")
    if differing_groups := list(groups.differs.index[groups.differs.any(axis=1)]):
        return make_message(
            "At least one $factor differs significantly from the pooled one in these groups: {groups}.",
            groups=differing_groups,
        )
    return make_message(
        "No group that could be fitted has a congruence with the pooled loadings that is both under .95 and "
        "significantly low."
    )


def _make_congruence_table(results: Results, groups: GroupSolutions) -> Table:
    columns = [
        make_column(variable_labels.get_group_label(results), groups.congruence.index),
        make_column(make_message("n"), groups.sizes[groups.congruence.index], COUNT_FORMAT),
    ]
    columns += [
        make_column(
            factor_labels.get_factor_code(results, factor),
            groups.congruence[factor],
            COEFFICIENT_FORMAT,
            is_bold=groups.differs[factor],
        )
        for factor in results.naming
    ]
    note = (
        make_message(
            "Tucker's congruence coefficient. Bold marks values under .95 that are significantly low for the "
            "group's size."
        ),
        make_message("A dash means not defined, because the group could not be fitted separately.")
        if groups.congruence.isna().any(axis=None)
        else "",
    )
    return Table(
        "congruence", make_message("Congruence of each group's $factors with the pooled ones"), columns, note
    )


def _make_mean_blocks(results: Results, groups: GroupSolutions) -> Iterator[Block]:
    """Yield the table of mean factor scores by group, and a chart if there are few enough means."""
    if groups.means is None or groups.lower is None or groups.upper is None:
        return
    title = make_message("Mean $factor scores by {group}", group=variable_labels.get_group_label(results))
    columns = [
        make_column(variable_labels.get_group_label(results), groups.means.index),
        *make_estimate_columns(groups.means, groups.lower, groups.upper, make_message("M")),
    ]
    note = (
        base_notes.describe_base(results),
        base_notes.describe_withholding(groups.withheld),
        base_notes.SUPPRESSED_CELL_NOTE if groups.means.isna().any(axis=None) else "",
        describe_invariance_caveat(results),
    )
    yield Table("group-means", title, columns, note)
    if len(groups.means) <= len(SERIES_COLOURS) and groups.means.size <= MAX_PLOTTED_MEANS:
        series = split_intervals_by_row(groups.means, groups.lower, groups.upper)
        axis_label = make_message("Mean score (SD)")
        plot = IntervalChart(list(results.naming), series, axis_label, PAGE_SIZE, 9 * len(series) + 12)
        yield Chart(
            "groups",
            title,
            plot,
            (make_message("Lines are 95% intervals."), describe_invariance_caveat(results)),
        )
