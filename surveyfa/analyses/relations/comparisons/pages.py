"""The t test and ANOVA tables, with their post-hoc pairs."""

from collections.abc import Iterator
from itertools import product

import pandas as pd

from surveyfa.analyses.measurement.scales.pages import get_score_label
from surveyfa.analyses.relations.comparisons.result import GroupComparison
from surveyfa.analyses.results import Results
from surveyfa.analyses.wording import base_notes, significance, variable_labels
from surveyfa.core.cutoffs import SIGNIFICANCE_LEVEL
from surveyfa.core.messages import make_message
from surveyfa.document.blocks import Block, Paragraph, Section
from surveyfa.document.references import Citations
from surveyfa.document.tables import (
    COUNT_FORMAT,
    DECIMAL_FORMAT,
    P_VALUE_FORMAT,
    THREE_DECIMAL_FORMAT,
    Cell,
    Column,
    Table,
    make_column,
    make_interval_column,
)
from surveyfa.document.text import Text

MAX_DETAILED_COUNT = 6
"""Up to this many scales, or groups, get a sentence each. Beyond it, only the table has the details."""


def make_sections(results: Results) -> Iterator[Section]:
    """Yield the group differences section, with a summary and tables for each `compare` column."""
    blocks: list[Block] = []
    for name, comparison in results.comparisons.items():
        blocks += [Paragraph(describe_comparison(results, name)), make_comparison_table(results, name)]
        blocks += [make_pairs_table(results, name)] if comparison.test == "F" else []
    if blocks:
        guide = make_message(
            "A difference in means may also come from how the groups use the items. In a large sample, even "
            "a small one is statistically significant, so read the effect sizes."
        )
        yield Section("comparisons", make_message("Group differences"), guide, blocks)


def describe_methods(results: Results, cite: Citations) -> Iterator[Text]:
    """Yield the Methods sentences on the group tests, effect sizes and multiplicity adjustment."""
    tests = {comparison.test for comparison in results.comparisons.values()}
    if "t" in tests:
        yield make_message(
            "Two groups were compared by {test}, with {effect}.",
            test=cite(make_message("Welch's t test"), "welch"),
            effect=cite(make_message("Hedges's g"), "hedges"),
        )
    if "F" in tests:
        yield make_message(
            "Three or more groups were compared by {test}, with ω², and then in pairs by {pairs}.",
            test=cite(make_message("Welch's ANOVA"), "welch-anova"),
            pairs=cite(make_message("the Games–Howell test"), "games-howell"),
        )
    if tests and results.scale_scores is not None and results.scale_scores.shape[1] > 1:
        yield make_message(
            "The p values were adjusted across the scales by {method}.",
            method=cite(make_message("Holm's method"), "holm"),
        )
    if tests:
        yield make_message(
            "A difference was reported only if it remained significant with each group's variance moderated "
            "towards the pooled variance, a safeguard specific to surveyfa for small groups with skewed "
            "scores."
        )
        yield base_notes.describe_standard_errors(results)


def describe_comparison(results: Results, name: str) -> Text:
    """Return sentences on the scales that differ significantly by the `compare` column `name`."""
    comparison = results.comparisons[name]
    table = comparison.table
    significant_rows, is_tested = table[table["significant"]], table["p_value"].notna()
    untested_sentence = make_message(
        "No test was possible for {scales}.",
        scales=[get_score_label(results, scale) for scale in table.index[~is_tested]],
    )
    closing = "" if is_tested.all() else untested_sentence, *_describe_test_caveats(results, comparison)
    if not is_tested.any():
        return closing
    column_label = variable_labels.get_column_label(results, name)
    if significant_rows.empty:
        opening = make_message(
            "The groups of “{column}” did not differ significantly on any scale.", column=column_label
        )
        return opening, closing
    opening = make_message(
        "The groups of “{column}” differed significantly on {scales}.",
        column=column_label,
        scales=[get_score_label(results, scale) for scale in significant_rows.index],
    )
    details = (
        [describe_scale_difference(results, name, scale) for scale in significant_rows.index]
        if len(significant_rows) <= MAX_DETAILED_COUNT
        else []
    )
    return opening, *details, closing


def _describe_test_caveats(results: Results, comparison: GroupComparison) -> Iterator[Text]:
    """Yield sentences on constant groups excluded from F, and tests that fail after calibration."""
    table = comparison.table
    for group, is_constant in (comparison.deviations == 0).iterrows() if comparison.test == "F" else ():
        if is_constant.any():
            yield make_message(
                "“{group}” was excluded from the test of {scales}, because all its members had the same "
                "score.",
                group=group,
                scales=[get_score_label(results, scale) for scale in table.index[is_constant]],
            )
    if len(unconfirmed_scales := table.index[(table["p_holm"] < SIGNIFICANCE_LEVEL) & ~table["significant"]]):
        yield make_message(
            "Welch's test was significant for {scales}, but not after small groups' variances were moderated "
            "towards the pooled variance, so no difference is reported for them.",
            scales=[get_score_label(results, scale) for scale in unconfirmed_scales],
        )


def describe_scale_difference(results: Results, name: str, scale: str) -> Text:
    """Return sentences with the direction of the group difference on `scale`, and its APA-style test.

    `name` is the `compare` column. With over `MAX_DETAILED_COUNT` groups, only the omnibus test is given.
    """
    comparison = results.comparisons[name]
    row, means = comparison.table.loc[scale], comparison.means[scale]
    p_text = make_message("{p:p}", p=row["p_value"])
    if comparison.table["p_value"].count() > 1:
        p_text = make_message("{p:p}, Holm-adjusted {adjusted:p}", p=row["p_value"], adjusted=row["p_holm"])
    placeholders = {
        "scale": get_score_label(results, scale),
        "df": row["df"],
        "p": p_text,
        "effect": row["effect_size"],
    }
    if comparison.test == "F":
        overall = make_message(
            "For {scale}, F({between}, {df:.2f}) = {f:.2f}, {p}, ω² = {effect:r3}.",
            between=row["df_between"],
            f=row["statistic"],
            **placeholders,
        )
        pairwise_sentences = [
            make_message(
                "“{group}” was higher than {others:all}.",
                group=group,
                others=[make_message("“{item}”", item=lower_group) for lower_group in lower],
            )
            for (pair_scale, group), lower in _find_lower_groups(comparison).items()
            if pair_scale == scale
        ]
        return overall, *(pairwise_sentences if len(means) <= MAX_DETAILED_COUNT else ())
    first, second = (
        make_message("“{group}” (M = {mean:.2f}, SD = {sd:.2f})", group=group, mean=mean, sd=sd)
        for group, mean, sd in zip(means.index, means, comparison.deviations[scale], strict=True)
    )
    placeholders |= {"first": first, "second": second, "t": row["statistic"]}
    higher = make_message(
        "{scale} was higher in {first} than in {second}, t({df:.2f}) = {t:.2f}, {p}, g = {effect:.2f}.",
        **placeholders,
    )
    lower = make_message(
        "{scale} was lower in {first} than in {second}, t({df:.2f}) = {t:.2f}, {p}, g = {effect:.2f}.",
        **placeholders,
    )
    return higher if row["statistic"] > 0 else lower


def make_comparison_table(results: Results, name: str) -> Table:
    """Return a table with a row per scale and group, and each scale's test in its first row."""
    comparison = results.comparisons[name]
    table, groups, is_t_test = comparison.table, list(comparison.means.index), comparison.test == "t"

    def pad_to_group_rows(scale_column: Column) -> Column:
        blanks = [Cell("", scale_column.cells[0].number_format)] * (len(groups) - 1)
        return Column(
            scale_column.heading,
            [cell for first_cell in scale_column.cells for cell in (first_cell, *blanks)],
        )

    def flatten_by_scale(values: pd.DataFrame) -> list[float]:
        return list(values.to_numpy().T.ravel())

    column_label = variable_labels.get_column_label(results, name)
    statistic = make_column(
        make_message("t") if is_t_test else make_message("F"), table["statistic"], DECIMAL_FORMAT
    )
    test_columns = [
        significance.mark_significance(results, statistic, table["p_holm"].where(table["significant"], 1)),
        *([] if is_t_test else [make_column(make_message("df1"), table["df_between"], COUNT_FORMAT)]),
        make_column(make_message("df") if is_t_test else make_message("df2"), table["df"], DECIMAL_FORMAT),
        make_column(make_message("p"), table["p_value"], P_VALUE_FORMAT),
        *([make_column(make_message("Holm's p"), table["p_holm"], P_VALUE_FORMAT)] if len(table) > 1 else []),
        make_column(make_message("g"), table["effect_size"], DECIMAL_FORMAT)
        if is_t_test
        else make_column("ω²", table["effect_size"], THREE_DECIMAL_FORMAT),
    ]
    columns = [
        make_column(column_label, groups * len(table)),
        make_column(make_message("n"), flatten_by_scale(comparison.sizes), COUNT_FORMAT),
        make_column(make_message("M"), flatten_by_scale(comparison.means), DECIMAL_FORMAT),
        make_column(make_message("SD"), flatten_by_scale(comparison.deviations), DECIMAL_FORMAT),
        *map(pad_to_group_rows, test_columns),
        *([] if is_t_test else [_make_lower_groups_column(comparison)]),
    ]
    note = (
        base_notes.describe_base(results),
        make_message("Welch's t and Hedges's g are positive where “{group}” is the higher.", group=groups[0])
        if is_t_test
        else make_message(
            "Welch's F. The last column lists the groups that are lower by the Games–Howell test."
        ),
        base_notes.describe_standard_errors(results),
        make_message("Groups of fewer than five respondents are excluded.") if comparison.hidden else "",
        base_notes.describe_withholding(comparison.withheld),
        make_message("A dash means not defined.")
        if table["statistic"].isna().any() or comparison.means.isna().any(axis=None)
        else "",
        make_message("Significance is judged after Holm's adjustment across the scales.")
        if len(table) > 1
        else "",
        significance.describe_significance_marks(results),
    )
    bands = {index * len(groups): get_score_label(results, scale) for index, scale in enumerate(table.index)}
    title = make_message("Scale scores by “{column}”, with analyses of variance", column=column_label)
    if is_t_test:
        title = make_message("Scale scores by “{column}”, with t tests", column=column_label)
    return Table(
        _make_table_name(results, "comparison", name),
        title,
        columns,
        note,
        bands,
        band_heading=make_message("Scale"),
    )


def make_pairs_table(results: Results, name: str) -> Table:
    """Return the workbook-only table of every Games–Howell pair.

    `make_comparison_table` lists only the significant pairs.
    """
    pairs = results.comparisons[name].pairs
    columns = [
        make_column(make_message("Scale"), [get_score_label(results, scale) for scale in pairs["scale"]]),
        make_column(variable_labels.get_column_label(results, name), pairs["first"]),
        make_column(make_message("Against"), pairs["second"]),
        make_column(
            make_message("Difference"), pairs["difference"], DECIMAL_FORMAT, is_bold=pairs["significant"]
        ),
        make_interval_column(pairs["lower"], pairs["upper"]),
        make_column(make_message("t"), pairs["statistic"], DECIMAL_FORMAT),
        make_column(make_message("df"), pairs["df"], DECIMAL_FORMAT),
        make_column(make_message("p"), pairs["p_value"], P_VALUE_FORMAT),
        make_column(make_message("g"), pairs["effect_size"], DECIMAL_FORMAT),
    ]
    note = (
        base_notes.describe_base(results),
        make_message(
            "Bold marks a pair that differs significantly, on a scale whose omnibus test is significant."
        ),
        base_notes.describe_standard_errors(results),
    )
    title = make_message(
        "Games–Howell pairs by “{column}”", column=variable_labels.get_column_label(results, name)
    )
    return Table(_make_table_name(results, "pairs", name), title, columns, note, printed=False)


def _find_lower_groups(comparison: GroupComparison) -> dict[tuple[str, str], list[str]]:
    """Return the groups with a significantly lower mean, for each (scale, group) that has any."""
    lower_groups: dict[tuple[str, str], list[str]] = {}
    significant_pairs = comparison.pairs[comparison.pairs["significant"]]
    rows = significant_pairs[["scale", "first", "second", "difference"]].to_numpy()
    for scale, first, second, difference in rows:
        high, low = (first, second) if difference > 0 else (second, first)
        lower_groups.setdefault((scale, high), []).append(low)
    return lower_groups


def _make_lower_groups_column(comparison: GroupComparison) -> Column:
    lower_groups = _find_lower_groups(comparison)
    keys = product(comparison.table.index, comparison.means.index)
    return make_column(
        make_message("Higher than"),
        [make_message("{list}", list=lower_groups[key]) if key in lower_groups else "" for key in keys],
    )


def _make_table_name(results: Results, stem: str, name: str) -> str:
    """Return `stem` for the first `compare` column, then `stem-2` and so on."""
    index = list(results.comparisons).index(name)
    return f"{stem}-{index + 1}" if index else stem
