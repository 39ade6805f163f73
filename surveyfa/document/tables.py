"""Format-independent tables of unrounded values. The writers decide the layout."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import repeat
from typing import Any, NamedTuple

import pandas as pd

from surveyfa.core import notation
from surveyfa.core.messages import Message, make_message
from surveyfa.core.notation import UNDEFINED_TEXT
from surveyfa.document.text import Text, TextFormatter


class NumberFormat(NamedTuple):
    """A function that formats a number as text, and the equivalent Excel format code."""

    format_value: Callable[[float], str]
    excel_code: str


COUNT_FORMAT = NumberFormat(partial(notation.format_number, spec=",.0f"), "#,##0")
DECIMAL_FORMAT = NumberFormat(notation.format_number, "#,##0.00")
SIGNED_FORMAT = NumberFormat(partial(notation.format_number, spec="+,.2f"), "+0.00;-0.00;0.00")
COEFFICIENT_FORMAT = NumberFormat(notation.format_coefficient, "#.00")
THREE_DECIMAL_FORMAT = NumberFormat(partial(notation.format_coefficient, spec=".3f"), "#.000")
PERCENT_FORMAT = NumberFormat(partial(notation.format_number, spec=".1%"), "0.0%")
INTEGER_PERCENT_FORMAT = NumberFormat(partial(notation.format_number, spec=".0%"), "0%")
BARE_PERCENT_FORMAT = NumberFormat(lambda share: notation.format_number(100 * share, ".0f"), "0%")
PERCENTAGE_POINT_FORMAT = NumberFormat(
    lambda share: notation.format_number(100 * share, "+.1f"), "+0.0%;-0.0%;0.0%"
)
P_VALUE_FORMAT = NumberFormat(notation.format_p_value, '[<0.001]"< .001";#.000')


class Cell(NamedTuple):
    """One value or interval of a table, with its number format and emphasis."""

    value: Any
    """Text, or a number in `number_format`. An empty string is a blank, and None or NaN is undefined."""
    number_format: NumberFormat | None = None
    is_bold: bool = False
    shade: float = 0
    """The intensity of the background colour, from 0 to 1."""
    upper: float | None = None
    """The upper bound of an interval whose lower bound is `value`."""

    @property
    def is_number(self) -> bool:
        """Whether the cell holds a non-missing number."""
        return (
            self.number_format is not None
            and not isinstance(self.value, str | Message)
            and not pd.isna(self.value)
        )

    def render_text(self, formatter: TextFormatter) -> str:
        """Return the cell as displayed: text, a formatted number, an interval or `UNDEFINED_TEXT`."""
        if self.number_format is None or isinstance(self.value, str | Message):
            return formatter(self.value)
        if not self.is_number:
            return UNDEFINED_TEXT
        format_value = self.number_format.format_value
        if self.upper is None:
            return format_value(self.value)
        return f"[{format_value(self.value)}, {format_value(self.upper)}]"


@dataclass
class Column:
    """A table column: its heading and cells."""

    heading: Text
    cells: list[Cell]
    spanner: Text = ""
    """A heading above `heading`, merged with adjacent columns that have the same one."""

    @property
    def is_text(self) -> bool:
        """Whether no cell has a number format."""
        return all(cell.number_format is None for cell in self.cells)


def make_column(
    heading: Text,
    values: Iterable[Any],
    number_format: NumberFormat | None = None,
    *,
    is_bold: Iterable[Any] = repeat(False),
    spanner: Text = "",
) -> Column:
    """Return a column of `values` in one format. `is_bold` has one flag for each value."""
    cells = [Cell(value, number_format, bool(flag)) for value, flag in zip(values, is_bold, strict=False)]
    return Column(heading, cells, spanner)


def make_marked_cell(value: float, number_format: NumberFormat, sign: float) -> Cell:
    """Return a cell with ▲ or ▼ before `value` according to `sign`, or no mark if `sign` is 0.

    The cell remains numeric in Excel.
    """
    if not (mark := "▲" if sign > 0 else "▼" if sign < 0 else ""):
        return Cell(value, number_format)
    marked_format = NumberFormat(
        lambda number: mark + number_format.format_value(number), f'"{mark}"{number_format.excel_code}'
    )
    return Cell(value, marked_format, is_bold=bool(sign > 0))


def make_interval_column(
    lower: Iterable[float],
    upper: Iterable[float],
    number_format: NumberFormat = DECIMAL_FORMAT,
    spanner: Text = "",
) -> Column:
    """Return a "95% CI" column of [lower, upper] cells."""
    cells = [Cell(low, number_format, upper=high) for low, high in zip(lower, upper, strict=True)]
    return Column(make_message("95% CI"), cells, spanner)


def make_matrix_columns(frame: pd.DataFrame, number_format: NumberFormat, spanner: Text = "") -> list[Column]:
    """Return a table column for each column of `frame`."""
    return [make_column(str(name), values, number_format, spanner=spanner) for name, values in frame.items()]


@dataclass
class Table:
    """A named table with its title, columns and note."""

    name: str
    title: Text
    columns: Sequence[Column]
    note: Text = ""
    bands: Mapping[int, Text] = field(default_factory=dict)
    """Row group headings, by the index of the group's first row. An empty heading draws a rule."""
    printed: bool = True
    """False for a table that appears only in the workbook."""
    keep_together: bool = False
    """Whether to keep the table on one page, even if that leaves a gap on the previous page."""
    band_heading: Text = ""
    """The heading of the spreadsheet column that holds `bands`, if they are not factors."""

    @property
    def stubs(self) -> int:
        """The number of leading text columns, which label the rows."""
        return next((i for i, column in enumerate(self.columns) if not column.is_text), 1)

    def iter_flat_columns(self, formatter: TextFormatter) -> Iterator[tuple[str, list[Cell]]]:
        """Yield (heading, cells) for a spreadsheet, with a single heading row and one number per cell.

        An interval becomes two columns, and the bands become a final column.
        """
        for column in self.columns:
            heading = ": ".join(filter(None, (formatter(column.spanner), formatter(column.heading))))
            if all(cell.upper is None for cell in column.cells):
                yield heading, column.cells
                continue
            yield (
                formatter(make_message("{heading}, lower", heading=heading)),
                [cell._replace(upper=None) for cell in column.cells],
            )
            yield (
                formatter(make_message("{heading}, upper", heading=heading)),
                [Cell(cell.upper, cell.number_format) for cell in column.cells],
            )
        if any(self.bands.values()):
            starts = map(self.find_band_start, range(len(self.columns[0].cells)))
            yield (
                formatter(self.band_heading or make_message("$Factor")),
                [Cell(self.bands.get(start, "")) for start in starts],
            )

    def find_band_start(self, row: int) -> int:
        """Return the first row of the band that contains `row`, or -1 if there is none."""
        return max((start for start in self.bands if start <= row), default=-1)

    def to_dataframe(self, formatter: TextFormatter) -> pd.DataFrame:
        """Return the flat columns as a DataFrame of unrounded numbers and rendered text."""

        def convert_cell(cell: Cell) -> Any:
            if cell.number_format is None:
                return formatter(cell.value)
            return cell.value if cell.is_number else None

        columns = [
            pd.Series([convert_cell(cell) for cell in cells], name=heading)
            for heading, cells in self.iter_flat_columns(formatter)
        ]
        return pd.concat(columns, axis=1)


def make_estimate_columns(
    estimates: pd.DataFrame, lower: pd.DataFrame | None, upper: pd.DataFrame | None, heading: Text
) -> Iterator[Column]:
    """Yield a column for each column of `estimates`, with its 95% CI if the bounds are given."""
    for factor in estimates.columns:
        if lower is None or upper is None:
            yield make_column(factor, estimates[factor], DECIMAL_FORMAT)
        else:
            yield make_column(heading, estimates[factor], DECIMAL_FORMAT, spanner=factor)
            yield make_interval_column(lower[factor], upper[factor], spanner=factor)
