"""Sentences and tables on measurement invariance and latent means."""

from collections.abc import Iterator

from surveyfa.analyses.measurement.confirmation.pages.sentences import describe_scaling
from surveyfa.analyses.measurement.confirmation.pages.tables import make_fit_columns, mark_if_improper
from surveyfa.analyses.measurement.confirmation.result import (
    COMPARABLE_LEVELS,
    MIN_RELIABLE_GROUP_SIZE,
    Confirmation,
    Invariance,
)
from surveyfa.analyses.results import Results
from surveyfa.analyses.wording import variable_labels
from surveyfa.core.messages import Message, make_message
from surveyfa.document.tables import (
    COUNT_FORMAT,
    DECIMAL_FORMAT,
    P_VALUE_FORMAT,
    SIGNED_FORMAT,
    THREE_DECIMAL_FORMAT,
    NumberFormat,
    Table,
    make_column,
    make_interval_column,
)
from surveyfa.document.text import Text
from surveyfa.numerics.sem.invariance import INVARIANCE_SIGNIFICANCE_LEVEL as LEVEL_SIGNIFICANCE

LEVEL_LABELS = frozendict(
    {
        "configural": make_message("configural"),
        "thresholds": make_message("threshold"),
        "metric": make_message("metric"),
        "scalar": make_message("scalar"),
        "strict": make_message("strict"),
    }
)


def describe_invariance(results: Results, invariance: Invariance) -> Text:
    """Return sentences on the level of invariance that held, the freed items, and any caveats."""
    group_name, table = variable_labels.get_group_label(results), invariance.table
    if invariance.level is None or invariance.partial_level is None:
        return make_message(
            "Invariance across {group} could not be tested, because the model has no solution in some group.",
            group=group_name,
        )
    if not invariance.proper:
        return make_message(
            "Invariance across {group} is in doubt, because a solution within the groups is improper.",
            group=group_name,
        )
    full_text = make_message(
        "Across {group}, {level} invariance held.", group=group_name, level=LEVEL_LABELS[invariance.level]
    )
    if invariance.level == "configural":
        full_text = make_message(
            "Across {group}, no level beyond configural invariance held in full.", group=group_name
        )
    partial_text = make_message(
        "With {items:all} freed, partial {level} invariance held.",
        items=invariance.freed,
        level=LEVEL_LABELS[invariance.partial_level],
    )
    biased_items_text = make_message(
        "The overall test did not reject invariance with {items:all} constrained, but single-item tests did.",
        items=invariance.standouts,
    )
    poor_fit_caveat = make_message(
        "The configural model, with no equality constraints, already fitted poorly, so this is weak evidence."
    )
    small_group_caveat = make_message(
        "With a group of under {least} respondents, either conclusion is uncertain.",
        least=MIN_RELIABLE_GROUP_SIZE,
    )
    return (
        full_text,
        biased_items_text if invariance.standouts else "",
        partial_text if invariance.freed else "",
        _describe_mean_comparability(invariance),
        poor_fit_caveat if table["verdict"]["configural"] == "poor" else "",
        small_group_caveat if invariance.sizes.min() < MIN_RELIABLE_GROUP_SIZE else "",
    )


def _describe_mean_comparability(invariance: Invariance) -> Message:
    """Return the sentence on whether the groups' means can be compared."""
    if invariance.level in COMPARABLE_LEVELS:
        return make_message("The groups' means can therefore be compared.")
    if invariance.latent_means is not None:
        return make_message(
            "The groups' latent means can therefore be compared, but their scale scores may be biased."
        )
    return make_message("The groups' means therefore cannot be compared.")


def describe_latent_means(results: Results, invariance: Invariance) -> Text:
    """Return sentences on the latent means that differ significantly from the first group's."""
    if invariance.latent_means is None or invariance.means_differ is None:
        return ""
    means, sentences = invariance.latent_means, []
    message_values = {"column": variable_labels.get_group_label(results), "first": means.index[0]}
    for group, row in invariance.means_differ.iterrows():
        if differences := [
            make_message("{factor} ({gap:+.2f} SD)", factor=factor, gap=means[factor][group])
            for factor in row.index[row]
        ]:
            sentences.append(
                make_message(
                    "In latent means, {column} “{group}” differed significantly from “{first}” on "
                    "{gaps:all}.",
                    group=group,
                    gaps=differences,
                    **message_values,
                )
            )
    return tuple(sentences) or make_message(
        "No latent mean differed significantly from that of {column} “{first}”.", **message_values
    )


def make_invariance_table(results: Results, confirmation: Confirmation, invariance: Invariance) -> Table:
    """Return the table of each invariance level's fit, difference test and verdict."""
    table = invariance.table
    names = [
        mark_if_improper(_get_level_label(str(name)), verdict) for name, verdict in table["verdict"].items()
    ]
    columns = [
        make_column(make_message("Level"), names),
        *(
            column
            for column in make_fit_columns(table)
            if column.heading in ("χ²", make_message("df"), "CFI", "RMSEA", "SRMR")
        ),
    ]
    difference_columns: list[tuple[Text, str, NumberFormat]] = [
        ("Δχ²", "delta_chi_square", DECIMAL_FORMAT),
        ("Δdf", "delta_df", COUNT_FORMAT),
        (make_message("p"), "delta_p_value", P_VALUE_FORMAT),
        ("ΔCFI", "delta_cfi", THREE_DECIMAL_FORMAT),
        (make_message("RMSEA of Δ"), "rmsea_d", THREE_DECIMAL_FORMAT),
    ]
    for heading, name, number_format in difference_columns:
        columns.append(make_column(heading, ["", *table[name].iloc[1:]], number_format))
    verdicts = [make_message("yes") if holds else make_message("no") for holds in table["holds"].iloc[1:]]
    columns.append(make_column(make_message("Holds"), ["", *verdicts], COUNT_FORMAT))
    size_labels = [
        make_message("{name} ({items})", name=group, items=make_message("n = {n}", n=n))
        for group, n in invariance.sizes.items()
    ]
    note = (
        make_message("Groups: {groups:all}.", groups=size_labels),
        describe_scaling(confirmation),
        make_message(
            "Each level is tested against the one below, and holds only if that does. It is rejected where p "
            "< .01 and also CFI falls by over .010 or the RMSEA of the difference exceeds .08, or where a "
            "single-item test rejects it."
        ),
        *(
            make_message(
                "For the {level} level, the decision is based on {p:p}, which has a small-sample correction.",
                level=_get_level_label(str(name)),
                p=row["delta_calibrated_p_value"],
            )
            for name, row in table.iterrows()
            if row["delta_p_value"] < LEVEL_SIGNIFICANCE <= row["delta_calibrated_p_value"]
        ),
        *(
            make_message("Freed at the {level} level: {items:all}.", level=LEVEL_LABELS[level], items=items)
            for level, items in invariance.freed_at.items()
        ),
        *(
            make_message(
                "With so few categories, the {level} level includes: {levels}.",
                level=LEVEL_LABELS[level],
                levels=[LEVEL_LABELS[merged] for merged in merged_levels],
            )
            for level, merged_levels in invariance.merged_levels.items()
        ),
    )
    return Table(
        "invariance",
        make_message("Measurement invariance across {group}", group=variable_labels.get_group_label(results)),
        columns,
        note,
    )


def _get_level_label(name: str) -> Text:
    """Return the label of a row name of `Invariance.table`, such as "partial scalar"."""
    level = LEVEL_LABELS[name.removeprefix("partial ")]
    return make_message("partial {level}", level=level) if name.startswith("partial") else level


def make_latent_means_table(results: Results, invariance: Invariance) -> Iterator[Table]:
    """Yield the table of latent mean differences with confidence intervals, if there are any."""
    if (
        invariance.latent_means is None
        or invariance.means_lower is None
        or invariance.means_upper is None
        or invariance.means_differ is None
    ):
        return
    reference_group, *other_groups = invariance.latent_means.index
    columns = [make_column(make_message("Scale"), invariance.latent_means.columns)]
    for group in other_groups:
        spanner = make_message("{name}: {items}", name=variable_labels.get_group_label(results), items=group)
        columns.append(
            make_column(
                make_message("Difference"),
                invariance.latent_means.T[group],
                SIGNED_FORMAT,
                is_bold=invariance.means_differ.T[group],
                spanner=spanner,
            )
        )
        columns.append(
            make_interval_column(
                invariance.means_lower.T[group], invariance.means_upper.T[group], spanner=spanner
            )
        )
    note = make_message(
        "Differences from “{first}”, in that group's standard deviations. Bold marks those that are "
        "statistically significant after Holm's correction.",
        first=reference_group,
    )
    yield Table(
        "latent-means",
        make_message("Latent means by {group}", group=variable_labels.get_group_label(results)),
        columns,
        note,
    )
