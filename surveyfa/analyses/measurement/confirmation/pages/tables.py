"""A confirmatory model's tables and its path diagram."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from surveyfa.analyses.measurement.confirmation.pages.sentences import (
    MODEL_PHRASES,
    STRUCTURE_LABELS,
    describe_base,
    describe_scaling,
)
from surveyfa.analyses.measurement.confirmation.result import GENERAL, Confirmation
from surveyfa.analyses.results import Results
from surveyfa.analyses.wording import item_labels, study_labels
from surveyfa.core.cutoffs import SIGNIFICANCE_LEVEL
from surveyfa.core.messages import Message, make_message
from surveyfa.document.blocks import Chart
from surveyfa.document.charts import PathDiagram
from surveyfa.document.tables import (
    COEFFICIENT_FORMAT,
    COUNT_FORMAT,
    DECIMAL_FORMAT,
    THREE_DECIMAL_FORMAT,
    Cell,
    Column,
    Table,
    make_column,
    make_matrix_columns,
)
from surveyfa.document.text import Text

MAX_DIAGRAM_ITEMS = 60
MAX_FACTORS_WITH_ARCS = 6
MAX_MODIFICATION_ROWS = 8


def make_structures_table(results: Results, confirmation: Confirmation, structures: pd.DataFrame) -> Table:
    """Return the table of each factor structure's fit, with the difference tests in its note."""
    names = [
        mark_if_improper(STRUCTURE_LABELS[str(name)], verdict)
        for name, verdict in structures["verdict"].items()
    ]
    columns = [
        make_column(make_message("Model"), names, is_bold=structures.index == confirmation.structure),
        *make_fit_columns(structures),
    ]
    if confirmation.estimator != "wlsmv":
        columns.append(make_column("BIC", structures["bic"], COUNT_FORMAT))
    difference_notes = [
        (
            make_message(
                "For {one} against {other}, Δχ²({df:.0f}) = {value:,.2f}, {p:p}.",
                one=MODEL_PHRASES[str(name)],
                other=MODEL_PHRASES[row["against"]],
                df=row["delta_df"],
                value=row["delta_chi_square"],
                p=row["delta_p_value"],
            ),
            make_message(
                "With a more conservative reference distribution, {p:p}.", p=row["delta_calibrated_p_value"]
            )
            if row["delta_p_value"] < SIGNIFICANCE_LEVEL <= row["delta_calibrated_p_value"]
            else "",
        )
        for name, row in structures.dropna(subset="delta_chi_square").iterrows()
    ]
    note = describe_base(results, confirmation), describe_scaling(confirmation), *difference_notes
    return Table("structures", make_message("Fit of the confirmatory models"), columns, note)


def mark_if_improper(name: Text, verdict: str) -> Text:
    """Return `name`, followed by "(improper)" if that is the `verdict`."""
    return (
        make_message("{name} ({items})", name=name, items=make_message("improper"))
        if verdict == "improper"
        else name
    )


def make_fit_columns(table: pd.DataFrame) -> list[Column]:
    """Return the columns for χ², df, CFI, TLI, RMSEA with its 90% CI, and SRMR."""
    rmsea_intervals = [
        Cell(low, THREE_DECIMAL_FORMAT, upper=high)
        for low, high in table[["rmsea_lower", "rmsea_upper"]].to_numpy()
    ]
    return [
        make_column("χ²", table["chi_square"], DECIMAL_FORMAT),
        make_column(make_message("df"), table["df"], COUNT_FORMAT),
        make_column("CFI", table["cfi"], THREE_DECIMAL_FORMAT),
        make_column("TLI", table["tli"], THREE_DECIMAL_FORMAT),
        make_column("RMSEA", table["rmsea"], THREE_DECIMAL_FORMAT),
        Column(make_message("90% CI"), rmsea_intervals),
        make_column("SRMR", table["srmr"], THREE_DECIMAL_FORMAT),
    ]


def make_estimates_table(results: Results, confirmation: Confirmation) -> Table:
    """Return the table of loadings, standard errors and error variances, by scale and item."""
    paths = [
        (item, scale)
        for scale in confirmation.keys.columns
        for item in confirmation.keys.index[confirmation.keys[scale] != 0]
    ]
    items, scales = [item for item, _ in paths], [scale for _, scale in paths]
    *name_columns, wording_column = item_labels.make_item_columns(results, items)
    wordings = [_mark_if_reversed(confirmation, item, results.responses.wordings[item]) for item in items]
    is_bifactor = confirmation.structure == "bifactor"
    spanner = make_message("Specific factor") if is_bifactor else ""
    columns = [
        *name_columns,
        make_column(wording_column.heading, wordings),
        make_column(
            make_message("Loading"),
            [confirmation.loadings[scale][item] for item, scale in paths],
            COEFFICIENT_FORMAT,
            spanner=spanner,
        ),
        make_column(
            make_message("SE"),
            [confirmation.standard_errors[scale][item] for item, scale in paths],
            THREE_DECIMAL_FORMAT,
            spanner=spanner,
        ),
    ]
    if is_bifactor:
        columns.append(
            make_column(
                make_message("Loading"),
                confirmation.loadings[GENERAL][items],
                COEFFICIENT_FORMAT,
                spanner=make_message("General factor"),
            )
        )
        columns.append(
            make_column(
                make_message("SE"),
                confirmation.standard_errors[GENERAL][items],
                THREE_DECIMAL_FORMAT,
                spanner=make_message("General factor"),
            )
        )
    columns.append(
        make_column(make_message("Error variance"), confirmation.uniquenesses[items], COEFFICIENT_FORMAT)
    )
    note = (
        describe_base(results, confirmation),
        make_message("Estimates are fully standardised."),
        make_message("(R) marks an item that is reverse-scored.")
        if (confirmation.keys.max(axis=1) <= 0).any()
        else "",
        *_describe_other_estimates(confirmation),
    )
    bands = {scales.index(scale): scale for scale in confirmation.keys.columns}
    return Table(
        "confirmed-loadings",
        make_message("Loadings of the confirmatory model"),
        columns,
        note,
        bands,
        keep_together=True,
    )


def _mark_if_reversed(confirmation: Confirmation, item: str, label: str) -> Text:
    """Return `label`, followed by "(R)" if `item` is reverse-scored."""
    return make_message("{wording} (R)", wording=label) if confirmation.keys.T[item].max() <= 0 else label


def _describe_other_estimates(confirmation: Confirmation) -> Iterator[Text]:
    """Yield notes with the second-order loadings and the correlated errors, if there are any."""
    if confirmation.general_loadings is not None and confirmation.general_errors is not None:
        loadings = [
            _format_estimate(scale, value, confirmation.general_errors[str(scale)])
            for scale, value in confirmation.general_loadings.items()
        ]
        yield make_message("Loadings on the general factor: {loadings:all}.", loadings=loadings)
    if pairs := [
        _format_estimate(f"{first}–{second}", value, standard_error)
        for first, second, value, standard_error in confirmation.correlated_errors.to_numpy()
    ]:
        yield make_message("Correlated errors: {pairs:all}.", pairs=pairs)


def _format_estimate(name: object, value: float, standard_error: float) -> Message:
    return make_message("{name} {value:r} (SE = {error:r3})", name=name, value=value, error=standard_error)


def make_validity_table(results: Results, confirmation: Confirmation) -> Table:
    """Return the table of CR and AVE, with √AVE on the diagonal, correlations below and HTMT above."""
    scales, root_aves = list(confirmation.keys.columns), np.sqrt(confirmation.validity["ave"].to_numpy())
    factor_correlations = confirmation.factor_correlations.loc[scales, scales].to_numpy()
    cells = np.tril(factor_correlations, -1) + np.diag(root_aves) + np.triu(confirmation.htmt.to_numpy(), 1)
    columns = [
        make_column(make_message("Scale"), [f"{n}. {scale}" for n, scale in enumerate(scales, 1)]),
        make_column("CR", confirmation.validity["composite_reliability"], COEFFICIENT_FORMAT),
        make_column("AVE", confirmation.validity["ave"], COEFFICIENT_FORMAT),
        *(
            make_column(str(n + 1), cells[:, n], COEFFICIENT_FORMAT, is_bold=np.arange(len(scales)) == n)
            for n in range(len(scales))
        ),
    ]
    note = (
        describe_base(results, confirmation),
        make_message("CR is composite reliability, and AVE the average variance extracted."),
        make_message(
            "The square root of the AVE is on the diagonal, in bold, with the factor correlations below it "
            "and HTMT ratios above."
        ),
        make_message("CR and AVE count both the general and the specific factor.")
        if confirmation.structure == "bifactor"
        else "",
    )
    return Table("validity", make_message("Convergent and discriminant validity"), columns, note)


def make_misfit_tables(results: Results, confirmation: Confirmation) -> Iterator[Table]:
    """Yield the tables of the largest modification indices and of the residual correlations."""
    if len(largest_modifications := confirmation.modifications.head(MAX_MODIFICATION_ROWS)):
        descriptions = [
            make_message("{item} loads on {factor} too", item=right, factor=left)
            if op == "=~"
            else make_message("The errors of {first} and {second} correlate", first=left, second=right)
            for left, op, right in largest_modifications[["left", "op", "right"]].to_numpy()
        ]
        columns = [
            make_column(make_message("Change to the model"), descriptions),
            make_column(make_message("Index"), largest_modifications["index"], DECIMAL_FORMAT),
            make_column(
                make_message("Expected estimate"), largest_modifications["change"], COEFFICIENT_FORMAT
            ),
        ]
        note = (
            describe_base(results, confirmation),
            make_message(
                "A modification index is the expected decrease in the unscaled χ². No change was made."
            ),
        )
        yield Table("modifications", make_message("The largest modification indices"), columns, note)
    columns = [
        make_column(make_message("Item"), confirmation.residuals.index),
        *make_matrix_columns(confirmation.residuals, COEFFICIENT_FORMAT),
    ]
    yield Table(
        "confirmed-residuals",
        make_message("Residual correlations of the confirmatory model"),
        columns,
        describe_base(results, confirmation),
        printed=False,
    )


def make_path_diagram(results: Results, confirmation: Confirmation) -> Iterator[Chart]:
    """Yield the path diagram, unless it has over MAX_DIAGRAM_ITEMS items or a loading is NaN."""
    scales = list(confirmation.keys.columns)
    if len(confirmation.keys) > MAX_DIAGRAM_ITEMS or confirmation.loadings.isna().any(axis=None):
        return
    first_scale_indices = (confirmation.keys != 0).to_numpy().argmax(axis=1)
    items = list(confirmation.keys.index[np.argsort(first_scale_indices, kind="stable")])
    formatter = study_labels.make_formatter(results)
    labels = [formatter(_mark_if_reversed(confirmation, item, item)) for item in items]
    loadings = confirmation.loadings[scales].where(confirmation.keys != 0).loc[items].set_axis(labels)
    general_loadings = (
        confirmation.loadings[GENERAL][items].set_axis(labels)
        if confirmation.structure == "bifactor"
        else confirmation.general_loadings
    )
    is_correlated = confirmation.structure == "correlated" and len(scales) > 1
    arcs = (
        confirmation.factor_correlations.to_numpy()
        if is_correlated and len(scales) <= MAX_FACTORS_WITH_ARCS
        else None
    )
    correlated_errors = [
        (items.index(first), items.index(second), value)
        for first, second, value, _ in confirmation.correlated_errors.to_numpy()
    ]
    if general_loadings is not None:
        general_loadings = general_loadings.rename(formatter(make_message("General factor")))
    note = (
        describe_base(results, confirmation),
        make_message("Estimates are fully standardised."),
        make_message("The error terms are not shown.")
        if confirmation.structure == "bifactor"
        else make_message("Error variances are at the right."),
        make_message("The factors correlate; those paths are not shown.")
        if is_correlated and arcs is None
        else "",
    )
    drawing = PathDiagram(
        loadings, confirmation.uniquenesses[items], arcs, general_loadings, correlated_errors
    )
    yield Chart("paths", make_message("Path diagram of the confirmatory model"), drawing, note)
