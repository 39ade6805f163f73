"""The table that converts a sum score to a percentile rank and a T score."""

from collections.abc import Iterator, Sequence

from surveyfa.analyses.measurement.scales.pages import get_score_label
from surveyfa.analyses.results import Results
from surveyfa.analyses.wording import base_notes
from surveyfa.core import notation
from surveyfa.core.messages import make_message
from surveyfa.document.blocks import Block, Paragraph, Section
from surveyfa.document.tables import COUNT_FORMAT, DECIMAL_FORMAT, NumberFormat, Table, make_column

MAX_PRINTED_SUMS = 60
MAX_PRINTED_SCALES = 8
PERCENTILE_RANK_FORMAT = NumberFormat(
    lambda rank: "< 1" if rank < 1 else "> 99" if rank > 99 else notation.format_number(rank, ".0f"), "0.0"
)


def make_sections(results: Results) -> Iterator[Section]:
    """Yield the norms section, with separate tables for the subscales and the total score."""
    if results.norms is None:
        return
    scales, total_name = list(results.norms["scale"].unique()), results.total.name if results.total else None
    scales_by_table = {
        "norms": [scale for scale in scales if scale != total_name],
        "norms-total": [scale for scale in scales if scale == total_name],
    }
    tables = [
        make_norms_table(results, table_scales, name)
        for name, table_scales in scales_by_table.items()
        if table_scales
    ]
    overflow_notice = (
        []
        if all(table.printed for table in tables)
        else [Paragraph(make_message("The Excel report has the norms that are too long to print."))]
    )
    blocks: list[Block] = [*tables, *overflow_notice]
    guide = make_message(
        "These norms describe this sample. They hold for others only as far as it represents them."
    )
    yield Section("norms", make_message("Norms"), guide, blocks)


def make_norms_table(results: Results, scales: Sequence[str], name: str = "norms") -> Table:
    """Return the table of percentile ranks and T scores for `scales`, printed only if it is short."""
    assert results.norms is not None
    norms = results.norms[results.norms["scale"].isin(scales)]
    sums = sorted(set(norms["sum"]))
    columns = [
        make_column(
            make_message("Sum"),
            sums,
            COUNT_FORMAT if all(value % 1 == 0 for value in sums) else DECIMAL_FORMAT,
        )
    ]
    for scale in scales:
        scale_norms = norms[norms["scale"] == scale].set_index("sum")
        for heading, values, number_format in (
            ("PR", scale_norms["percentile"], PERCENTILE_RANK_FORMAT),
            ("T", scale_norms["t_score"], COUNT_FORMAT),
        ):
            value_by_sum = values.to_dict()
            columns.append(
                make_column(
                    heading,
                    [value_by_sum.get(value, "") for value in sums],
                    number_format,
                    spanner=get_score_label(results, scale),
                )
            )
    note = (
        base_notes.describe_scale_bases(results),
        make_message(
            "PR is the percentile rank: the percentage below a sum, plus half of those at it. "
            "T has a mean of 50 and an SD of 10."
        ),
        make_message("With missing values, the sum is the mean times the number of items.")
        if results.sample and results.sample.has_missing_values
        else "",
    )
    is_printed = len(sums) <= MAX_PRINTED_SUMS and len(scales) <= MAX_PRINTED_SCALES
    return Table(
        name,
        make_message("Percentile ranks and T scores of the sum scores"),
        columns,
        note,
        printed=is_printed,
        keep_together=True,
    )
