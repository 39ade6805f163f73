"""Report content on the principal components, and their comparison with the factors."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from surveyfa.analyses.exploration.factors.pages.plot import LOADING_PLOT_SIZE, MAX_LABEL_COUNT, label_items
from surveyfa.analyses.results import Results
from surveyfa.analyses.wording import base_notes, item_labels, study_labels
from surveyfa.core.messages import make_message, make_plural_message
from surveyfa.document.blocks import Block, Chart, Section
from surveyfa.document.palette import BLUE, LIGHT_GREY, TEXT_COLOUR
from surveyfa.document.scatter import Axis, BackgroundShape, Scatter
from surveyfa.document.tables import (
    COEFFICIENT_FORMAT,
    DECIMAL_FORMAT,
    PERCENT_FORMAT,
    THREE_DECIMAL_FORMAT,
    Table,
    make_column,
    make_matrix_columns,
)

MAX_ARROW_COUNT = 40


def make_sections(results: Results) -> Iterator[Section]:
    """Yield the PCA section: variance, comparison with factor analysis, biplot and loadings."""
    guide = make_message(
        "Principal components condense the items into uncorrelated summaries, in order of variance. They "
        "are left unrotated and unnamed."
    )
    note = make_message(
        "Arrows are items, and long ones are labelled. Items that point the same way correlate positively. "
        "Grey dots, where shown, are a sample of the rows."
    )
    loading_columns = [
        *item_labels.make_item_columns(results, results.pca.loadings.index),
        *make_matrix_columns(results.pca.loadings, COEFFICIENT_FORMAT),
    ]
    blocks: list[Block] = [
        _make_variance_table(results),
        *_make_comparison_tables(results),
        Chart("biplot", make_message("Biplot of the first two components"), _make_biplot(results), note),
        Table(
            "component-loadings",
            make_message("Unrotated component loadings"),
            loading_columns,
            base_notes.describe_exploratory_base(results),
            printed=False,
        ),
    ]
    yield Section("components", make_message("Principal components"), guide, blocks)


def _make_variance_table(results: Results) -> Table:
    """Return the table of the leading components' eigenvalues and variance shares."""
    table = results.pca.variance.head(max(results.retention.factors + 3, 6))
    columns = [
        make_column(make_message("Component"), map(str, range(1, len(table) + 1))),
        make_column(make_message("Eigenvalue"), table["eigenvalue"], DECIMAL_FORMAT),
        make_column(make_message("Variance"), table["share"], PERCENT_FORMAT),
        make_column(make_message("Cumulative"), table["cumulative"], PERCENT_FORMAT),
    ]
    source = (
        make_message("the covariance matrix")
        if results.settings.pca_matrix == "covariance"
        else make_message("the correlation matrix")
    )
    note = make_message(
        "The first {n} of {all} components of {source}.",
        n=len(table),
        all=len(results.pca.variance),
        source=source,
    )
    return Table(
        "components",
        make_message("Variance of the principal components"),
        columns,
        (base_notes.describe_exploratory_base(results), note),
    )


def _make_comparison_tables(results: Results) -> list[Block]:
    """Return the table that compares PCA with factor analysis, or nothing without common factors."""
    if results.solution is None or results.solution.extraction == "principal":
        return []
    comparison = results.solution.against_pca.loc[["pca", "solution"]]
    columns = [
        make_column(
            make_message("Method"), [make_message("Principal components"), make_message("Factor analysis")]
        ),
        make_column(
            make_message("The question it answers"),
            [
                make_message("How can the items be condensed?"),
                make_message("What makes the items correlate?"),
            ],
        ),
        make_column(make_message("Variance"), comparison["share"], PERCENT_FORMAT),
        make_column("RMSR", comparison["rmsr"], THREE_DECIMAL_FORMAT),
        make_column(make_message("Largest residual"), comparison["largest_residual"], COEFFICIENT_FORMAT),
    ]
    note = make_message(
        "Each with {dimensions}. Components account for more variance because they include each item's "
        "unique variance; $factors model only the common variance. Residuals are the correlations left "
        "unexplained, and RMSR is their root mean square.",
        dimensions=make_plural_message("{count} dimension", "{count} dimensions", results.retention.factors),
    )
    return [
        Table(
            "pca-and-fa",
            make_message("Principal components beside factor analysis"),
            columns,
            (base_notes.describe_exploratory_base(results), note),
        )
    ]


def _make_biplot(results: Results) -> Scatter:
    """Return the biplot of the first two components: item loadings as arrows, scores as points."""
    formatter = study_labels.make_formatter(results)
    loadings = results.pca.loadings.iloc[:, :2]
    scores = results.pca.compute_biplot_scores()
    shares = results.pca.variance["share"]
    lengths = (loadings**2).sum(axis=1) ** 0.5
    arrow_tips = loadings.loc[lengths.nlargest(MAX_ARROW_COUNT).index] * 2.6 / lengths.max()
    axis_titles = [
        formatter(make_message("Component {n} ({share:.1%})", n=n + 1, share=shares.iloc[n]))
        for n in range(2)
    ]
    axes = Axis((1, 0), "", axis_titles[0]), Axis((0, 1), "", axis_titles[1])
    scatter = Scatter(
        LOADING_PLOT_SIZE, axes, [*arrow_tips.to_numpy(), *([(-2, -2), (2, 2)] if len(scores) else [])], 1.25
    )
    scatter.marks.append(BackgroundShape("cloud", scores, LIGHT_GREY))
    scatter.add_arrows(arrow_tips, BLUE)
    # Label only the longest arrow in each 10° sector, because the labels of adjacent arrows would overlap.
    sectors = np.degrees(np.arctan2(arrow_tips.iloc[:, 1], arrow_tips.iloc[:, 0])) // 10
    is_labelled = ~pd.Series(sectors).duplicated() & (lengths[arrow_tips.index] > lengths.max() / 2)
    labelled_tips = arrow_tips if len(arrow_tips) <= 8 else arrow_tips[is_labelled].head(MAX_LABEL_COUNT)
    label_items(results, scatter, labelled_tips, TEXT_COLOUR)
    return scatter
