"""The scale scores' means and correlations, and their correlations with the criteria."""

from collections.abc import Iterator

from surveyfa.analyses.measurement.scales.pages import describe_total_score, get_score_label
from surveyfa.analyses.results import Results
from surveyfa.analyses.wording import base_notes, significance, statistic_notes, variable_labels
from surveyfa.core.messages import make_message
from surveyfa.document.blocks import Block, Paragraph, Section
from surveyfa.document.references import Citations
from surveyfa.document.tables import (
    COEFFICIENT_FORMAT,
    COUNT_FORMAT,
    DECIMAL_FORMAT,
    P_VALUE_FORMAT,
    Table,
    make_column,
    make_interval_column,
)
from surveyfa.document.text import Text

PAIRWISE_NOTE = make_message("Pearson correlations, with pairwise deletion. No p value is adjusted.")


def make_sections(results: Results) -> Iterator[Section]:
    """Yield the scale score section and, if there are criteria, the criterion validity section."""
    if results.scale_correlations is None:
        return
    guide = make_message(
        "A scale score is the mean of the scale's items, with the negatively keyed ones reverse-scored."
    )
    blocks: list[Block] = [Paragraph(describe_total_score(results))] if results.total else []
    yield Section(
        "scales", make_message("Scale scores"), guide, [*blocks, make_scale_correlations_table(results)]
    )
    if results.criteria is not None:
        guide = make_message(
            "A correlation shows that two measures are associated, and not that one causes the other."
        )
        summaries = [
            Paragraph(describe_criterion_correlations(results, name))
            for name in results.criteria["criterion"].unique()
        ]
        yield Section("criteria", make_message("Criteria"), guide, [*summaries, make_criteria_table(results)])


def describe_methods(results: Results, cite: Citations) -> Iterator[Text]:
    """Yield the Methods sentences on the criterion correlations."""
    if results.criteria is not None:
        yield make_message(
            "Scale scores were related to the criteria by Pearson correlations, with confidence intervals "
            "from Fisher's z transformation."
        )
        yield base_notes.describe_standard_errors(results)


def make_scale_correlations_table(results: Results) -> Table:
    """Return the table of means, SDs, alphas and the lower triangle of the correlations."""
    assert results.scale_correlations is not None
    assert results.scale_statistics is not None
    assert results.scale_pairs is not None
    names, descriptives = list(results.scale_correlations.index), results.scale_statistics
    alphas = statistic_notes.get_scale_alphas(results) | (
        {results.total.name: results.total.alpha} if results.total and results.total.name else {}
    )
    p_values = results.scale_pairs.set_index(["second", "first"])["p_value"].to_dict()
    labels = [
        make_message("{n}. {name}", n=n, name=get_score_label(results, name))
        for n, name in enumerate(names, 1)
    ]
    columns = [
        make_column(make_message("Measure"), labels),
        make_column(make_message("n"), descriptives["n"], COUNT_FORMAT),
        make_column(make_message("M"), descriptives["mean"], DECIMAL_FORMAT),
        make_column(make_message("SD"), descriptives["sd"], DECIMAL_FORMAT),
        make_column("α", [alphas.get(name, "") for name in names], COEFFICIENT_FORMAT),
    ]
    for j, column_measure in enumerate(names[:-1]):
        correlation_column = make_column(
            str(j + 1),
            [*[""] * j, None, *results.scale_correlations[column_measure].iloc[j + 1 :]],
            COEFFICIENT_FORMAT,
        )
        column_p_values = [p_values.get((row_measure, column_measure), 1) for row_measure in names]
        columns.append(significance.mark_significance(results, correlation_column, column_p_values))
    note = (
        base_notes.describe_base(results),
        (PAIRWISE_NOTE, significance.describe_significance_marks(results)) if len(names) > 1 else "",
    )
    return Table(
        "scale-correlations",
        make_message("Means, deviations and correlations of the scale scores"),
        columns,
        note,
    )


def make_criteria_table(results: Results) -> Table:
    """Return the table of each scale's correlation with each criterion, with intervals and p values."""
    assert results.criteria is not None
    table, row_criteria = results.criteria, list(results.criteria["criterion"])
    columns = [
        make_column(
            make_message("Criterion variable"),
            [
                get_score_label(results, name) if i == row_criteria.index(name) else ""
                for i, name in enumerate(row_criteria)
            ],
        ),
        make_column(make_message("Scale"), [get_score_label(results, scale) for scale in table["scale"]]),
        make_column(make_message("n"), table["n"], COUNT_FORMAT),
        significance.mark_significance(
            results, make_column(make_message("r"), table["r"], COEFFICIENT_FORMAT), table["p_value"]
        ),
        make_interval_column(table["lower"], table["upper"], COEFFICIENT_FORMAT),
        make_column(make_message("p"), table["p_value"], P_VALUE_FORMAT),
    ]
    note = (
        base_notes.describe_base(results),
        *(_describe_criterion_direction(results, name) for name in dict.fromkeys(row_criteria)),
        PAIRWISE_NOTE,
        significance.describe_significance_marks(results),
    )
    bands = {row_criteria.index(name): "" for name in list(dict.fromkeys(row_criteria))[1:]}
    return Table(
        "criteria", make_message("Correlations of the scale scores with the criteria"), columns, note, bands
    )


def describe_criterion_correlations(results: Results, criterion: str) -> Text:
    """Return sentences with the scales significantly correlated with `criterion`, strongest first."""
    assert results.criteria is not None
    significant_rows = results.criteria[
        (results.criteria["criterion"] == criterion) & results.criteria["significant"]
    ]
    name = variable_labels.get_preference_label(results, criterion)
    if significant_rows.empty:
        return make_message("No scale correlated significantly with “{column}”.", column=name)
    scale_phrases = [
        make_message("{name} (r = {r:r})", name=get_score_label(results, scale), r=value)
        for scale, value in sorted(
            zip(significant_rows["scale"], significant_rows["r"], strict=True), key=lambda pair: -abs(pair[1])
        )
    ]
    sentence = make_message(
        "“{column}” correlated significantly with {scales}.", column=name, scales=scale_phrases
    )
    return sentence, _describe_criterion_direction(results, criterion)


def _describe_criterion_direction(results: Results, criterion: str) -> Text:
    """Return a sentence with the labels of a criterion's lowest and highest codes, or "".

    A criterion is never recoded, so its labels determine what the sign of a correlation means.
    """
    labels = next(
        question.labels for question in results.responses.questions if question.columns == (criterion,)
    )
    text_labels = {number: text for text, number in labels.items() if any(map(str.isalpha, text))}
    if len(text_labels) < 2:
        return ""
    return make_message(
        "“{column}” counts upwards from “{low}” to “{high}”.",
        column=variable_labels.get_preference_label(results, criterion),
        low=text_labels[min(text_labels)],
        high=text_labels[max(text_labels)],
    )
