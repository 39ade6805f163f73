"""Report content on reliability and scoring."""

from collections.abc import Iterator

import pandas as pd

from surveyfa.analyses.measurement.scales.result import MIN_BETWEEN_SCALE_ALPHA, MIN_SUBSCALE_CORRELATION
from surveyfa.analyses.results import Results
from surveyfa.analyses.wording import base_notes, factor_labels, item_labels, statistic_notes, variable_labels
from surveyfa.core.cutoffs import MIN_ALPHA_GAIN
from surveyfa.core.messages import make_message
from surveyfa.document.blocks import Section
from surveyfa.document.references import Citations
from surveyfa.document.tables import (
    COEFFICIENT_FORMAT,
    COUNT_FORMAT,
    DECIMAL_FORMAT,
    THREE_DECIMAL_FORMAT,
    Column,
    NumberFormat,
    Table,
    make_column,
    make_interval_column,
    make_matrix_columns,
)
from surveyfa.document.text import Text

SCORING_LABELS = frozendict(
    {
        "regression": make_message("the regression method"),
        "bartlett": make_message("Bartlett's method"),
        "anderson-rubin": make_message("the Anderson–Rubin method"),
        "tenberge": make_message("ten Berge's method"),
    }
)


def make_sections(results: Results) -> Iterator[Section]:
    """Yield the reliability section, with the scoring key and the factor score weights."""
    if results.reliability is None or results.scoring_key is None or results.is_brand_means:
        return
    guide = make_message(
        "Alpha and omega of .70 or more are usually enough for research, and a determinacy of .90 for using "
        "the $factor scores. A $factor's scale is the items with their primary loading on it, at .30 or "
        "more."
    )
    if results.settings.scales:
        guide = make_message(
            "Alpha and omega of .70 or more are usually enough for research. The scales are as declared."
        )
    blocks = [
        make_reliability_table(results),
        *_make_scoring_key_tables(results, results.scoring_key, results.reliability),
        *_make_score_weight_tables(results),
    ]
    yield Section("reliability", make_message("Reliability"), guide, blocks)


def describe_factor_scoring(results: Results) -> Text:
    """Return a sentence that names the factor score method."""
    return make_message(
        "$Factor scores were computed by {method}.", method=SCORING_LABELS[results.settings.scoring]
    )


def describe_methods(results: Results, cite: Citations) -> Iterator[Text]:
    """Yield the Methods sentences on factor scores, reliability and scale scores."""
    if results.scores is not None:
        yield describe_factor_scoring(results)
    if (
        results.scores is not None
        and results.sample
        and results.sample.has_missing_values
        and results.settings.min_answered
    ):
        yield make_message(
            "A score needed answers to {share:.0%} of its $factor's items.",
            share=results.settings.min_answered,
        )
    if (
        not (alphas := statistic_notes.get_scale_alphas(results))
        or results.scoring_key is None
        or results.reliability is None
    ):
        return
    citations = {
        "alpha": cite(make_message("coefficient alpha"), "alpha"),
        "omega": cite(make_message("coefficient omega"), "omega"),
    }
    derived_sentence = make_message(
        "Reliability was estimated by {alpha} and {omega}, on the items with their primary loading on each "
        "$factor, at .30 or more.",
        **citations,
    )
    declared_sentence = make_message(
        "The reliability of the declared scales was estimated by {alpha} and {omega}.", **citations
    )
    yield declared_sentence if results.settings.scales else derived_sentence
    yield statistic_notes.describe_reliability_basis(results)
    if results.reliability["ordinal_alpha"].notna().any():
        yield make_message(
            "From the polychoric correlations we also computed {alpha}.",
            alpha=cite(make_message("ordinal alpha"), "ordinal-alpha"),
        )
    reversed_items = results.scoring_key.index[results.scoring_key["key"] < 0]
    if ordered_reversed_items := [
        item for item in results.correlation.matrix.index if item in reversed_items
    ]:
        yield make_message(
            "In those scales, these items as asked were reverse-scored: {items:all}.",
            items=ordered_reversed_items,
        )
    min_alpha, max_alpha = min(alphas.values()), max(alphas.values())
    yield (
        make_message("Alpha ranged from {lowest:r} to {highest:r}.", lowest=min_alpha, highest=max_alpha)
        if len(alphas) > 1
        else make_message("Alpha was {alpha:r}.", alpha=min_alpha)
    )
    for finding in results.findings:
        if finding.code == "low-reliability":
            yield make_message("It was under .70 for {factors:all}.", factors=finding.items)
    if results.scale_correlations is not None:
        yield describe_scale_scoring(results), describe_total_score(results)


def get_score_label(results: Results, name: str) -> Text:
    """Return the display label of a scale, the total score or a criterion."""
    if results.responses.criteria is not None and name in results.responses.criteria:
        return variable_labels.get_column_label(results, name)
    return make_message("Total score") if results.total and name == results.total.name else name


def describe_scale_scoring(results: Results) -> Text:
    """Return sentences on how scale scores were computed, including missing values and rescaling."""
    method: Text = make_message("Scale scores are means of the keyed items.")
    if results.sample and results.sample.has_missing_values and (share := results.settings.min_answered):
        method = make_message(
            "Scale scores are means of the keyed items, given answers to at least {share:.0%} of them.",
            share=share,
        )
    centring = make_message(
        "With missing values, the item-centred answers were averaged and the scale's mean added."
    )
    rescaling = tuple(finding.message for finding in results.findings if finding.code == "items-rescaled")
    return method, centring if results.sample and results.sample.has_missing_values else "", rescaling


def describe_total_score(results: Results) -> Text:
    """Return sentences on the criteria for a total score, and on whether they were met."""
    if (total := results.total) is None:
        return ""
    if total.overlapping:
        return make_message("No total score is given, because some scales share items.")
    rule = make_message(
        "A total needs every two scales to correlate at {least:r} or more, and a standardised alpha of "
        "{shared:r} across the scales.",
        least=MIN_SUBSCALE_CORRELATION,
        shared=MIN_BETWEEN_SCALE_ALPHA,
    )
    if pd.isna(total.lowest_correlation) or pd.isna(total.shared):
        return rule, make_message("No total score is given.")
    evidence = make_message(
        "Here the lowest correlation is {lowest:r}, and that alpha is {shared:r}.",
        lowest=total.lowest_correlation,
        shared=total.shared,
    )
    total_sentence = make_message(
        "The total score is the mean of all {items} keyed items (α = {alpha:r}).",
        items=total.items,
        alpha=total.alpha,
    )
    return rule, evidence, total_sentence if total.name else make_message("No total score is given.")


def make_reliability_table(results: Results) -> Table:
    """Return the table of each scale's descriptive statistics, alpha, omega and determinacy."""
    assert results.reliability is not None
    table, is_declared = results.reliability, bool(results.settings.scales)

    def make_optional_column(heading: Text, name: str, number_format: NumberFormat) -> list[Column]:
        return [make_column(heading, table[name], number_format)] if table[name].notna().any() else []

    omega_interval = make_interval_column(table["omega_lower"], table["omega_upper"], COEFFICIENT_FORMAT)
    columns = [
        make_column(
            make_message("Scale") if is_declared else make_message("$Factor"),
            [factor_labels.format_scale_label(results, scale) for scale in table.index],
        ),
        make_column(make_message("Items"), table["items"], COUNT_FORMAT),
        *(
            [make_column(make_message("n"), table["n"], COUNT_FORMAT)]
            if base_notes.find_smaller_scales(results)
            else []
        ),
        *make_optional_column(make_message("M"), "mean", DECIMAL_FORMAT),
        *make_optional_column(make_message("SD"), "sd", DECIMAL_FORMAT),
        make_column(make_message("Cronbach's α"), table["alpha"], COEFFICIENT_FORMAT),
        make_interval_column(table["alpha_lower"], table["alpha_upper"], COEFFICIENT_FORMAT),
        *make_optional_column(make_message("Ordinal α"), "ordinal_alpha", COEFFICIENT_FORMAT),
        make_column(make_message("McDonald's ω"), table["omega"], COEFFICIENT_FORMAT),
        Column(make_message("95% CI of ω"), omega_interval.cells),
        *make_optional_column(make_message("Determinacy"), "determinacy", COEFFICIENT_FORMAT),
    ]
    undefined_note = make_message("A dash means not defined, because alpha needs two items and omega three.")
    note = (
        base_notes.describe_base(results),
        statistic_notes.describe_reliability_basis(results),
        make_message("The ratings are centred within respondent.")
        if results.sample and results.sample.centred
        else "",
        make_message("M and SD are those of the mean of the keyed answers, as they were given.")
        if table["mean"].notna().any()
        else "",
        undefined_note if table["omega"].isna().any() else "",
    )
    title = (
        make_message("Reliability of the scales")
        if is_declared
        else make_message("Reliability of each $factor's scale")
    )
    return Table("reliability", title, columns, note)


def _make_scoring_key_tables(
    results: Results, key: pd.DataFrame, reliability: pd.DataFrame
) -> Iterator[Table]:
    """Yield the table of the scoring key and item statistics, unless `key` is empty."""
    if key.empty:
        return
    is_alpha_raised = key["alpha_if_deleted"] > key["factor"].map(reliability["alpha"]) + MIN_ALPHA_GAIN
    columns = [
        *item_labels.make_item_columns(results, key.index),
        make_column(
            make_message("Scoring"),
            [make_message("as asked") if sign > 0 else make_message("reversed") for sign in key["key"]],
        ),
        make_column(make_message("Item–total correlation"), key["item_total"], COEFFICIENT_FORMAT),
        make_column(
            make_message("α if deleted"), key["alpha_if_deleted"], COEFFICIENT_FORMAT, is_bold=is_alpha_raised
        ),
    ]
    row_scales = list(key["factor"])
    bands = {
        row_scales.index(factor): factor_labels.format_scale_label(results, factor)
        for factor in dict.fromkeys(row_scales)
    }
    note = (
        base_notes.describe_scale_bases(results),
        make_message("Each item is correlated with the total of the others on its scale."),
        make_message("Bold marks an item whose removal would raise alpha.") if is_alpha_raised.any() else "",
        make_message("A dash means not defined, because the scale is too short.")
        if key["alpha_if_deleted"].isna().any()
        else "",
    )
    yield Table("scoring-key", make_message("Scoring key and item analysis"), columns, note, bands)


def _make_score_weight_tables(results: Results) -> Iterator[Table]:
    """Yield the table of factor score weights, if there is a scorer."""
    if results.scorer:
        columns = [
            *item_labels.make_item_columns(results, results.scorer.weights.index),
            *make_matrix_columns(results.scorer.weights, THREE_DECIMAL_FORMAT),
        ]
        yield Table(
            "score-weights",
            make_message("Weights of the standardised answers in the $factor scores"),
            columns,
            base_notes.describe_base(results),
            printed=False,
        )
