"""A native chart's XML and workbook. python-pptx's versions lack error bars and let text become formulas."""

from pptx.oxml.ns import nsdecls

from surveyfa.document.palette import DARK_GREY, GREY, LIGHT_GREY, TEXT_COLOUR
from surveyfa.writers.powerpoint import series_xml
from surveyfa.writers.powerpoint.data_sheet import DataSheet
from surveyfa.writers.powerpoint.drawing_builder import LANGUAGE_TAGS, Box, DrawingBuilder, SlideParagraph
from surveyfa.writers.powerpoint.plot import NativePlot, ValueAxis
from surveyfa.writers.powerpoint.series_xml import (
    build_rich_text,
    build_text_properties,
    build_value_elements,
)

_AXIS_IDS = build_value_elements(axId=1) + build_value_elements(axId=2)


class NativeChartData:
    """Implements `xml_bytes` and `xlsx_blob`, the interface that python-pptx requires of chart data."""

    def __init__(self, plot: NativePlot, builder: DrawingBuilder) -> None:
        self._plot, self._builder = plot, builder
        self._sheet = DataSheet(max(len(series.values) for series in plot.series))
        marks = (
            self._build_scatter_xml(plot.y_axis)
            if isinstance(plot.y_axis, ValueAxis)
            else self._build_bar_xml(list(plot.y_axis))
        )
        plot_layout = self._build_layout_xml(plot.plot_area, build_value_elements(layoutTarget="inner"))
        frame = self._build_outline_xml(LIGHT_GREY if plot.has_frame else None)
        chart = (
            build_value_elements(autoTitleDeleted=1)
            + f"<c:plotArea>{plot_layout}{marks}{frame}</c:plotArea>"
            + self._build_legend_xml()
            + build_value_elements(plotVisOnly=1, dispBlanksAs="gap")
        )
        options = build_value_elements(lang=LANGUAGE_TAGS[builder.formatter.lang][0], roundedCorners=0)
        style = self._build_outline_xml(None) + self._build_text_style_xml(TEXT_COLOUR)
        namespaces = nsdecls("c", "a", "r")
        self._xml = f"<c:chartSpace {namespaces}>{options}<c:chart>{chart}</c:chart>{style}</c:chartSpace>"
        self.xlsx_blob = self._sheet.write_workbook()

    def xml_bytes(self, _chart_type: object) -> bytes:
        """Return the chart part's XML. python-pptx calls this method by name."""
        return self._xml.encode()

    def _build_scatter_xml(self, y_axis: ValueAxis) -> str:
        plot = self._plot
        series = _join_series_xml(
            [
                series_xml.build_scatter_series(self._builder, self._sheet, plot, chart_series)
                for chart_series in plot.series
            ]
        )
        options = build_value_elements(scatterStyle="lineMarker", varyColors=0)
        x_axis_xml = self._build_value_axis_xml(plot.x_axis, 1, "min", "midCat")
        y_axis_xml = self._build_value_axis_xml(y_axis, 2, "min", "midCat")
        return f"<c:scatterChart>{options}{series}{_AXIS_IDS}</c:scatterChart>{x_axis_xml}{y_axis_xml}"

    def _build_bar_xml(self, labels: list[str]) -> str:
        plot, builder, categories = self._plot, self._builder, self._sheet.add_text_column("", labels)
        series = _join_series_xml(
            [
                series_xml.build_bar_series(builder, self._sheet, plot, chart_series, categories)
                for chart_series in plot.series
            ]
        )
        bar_properties = build_value_elements(
            barDir="bar", grouping="stacked" if plot.is_stacked else "clustered", varyColors=0
        )
        category_axis = (
            build_value_elements(axId=2)
            + f"<c:scaling>{build_value_elements(orientation='maxMin')}</c:scaling>"
            + build_value_elements(delete=0, axPos="l", majorTickMark="none", minorTickMark="none")
            + build_value_elements(tickLblPos="low" if plot.plot_area.left > 20 else "none")
            + self._build_axis_style_xml(TEXT_COLOUR)
            + build_value_elements(crossAx=1, crosses="autoZero", auto=0, tickLblSkip=1, noMultiLvlLbl=1)
        )
        spacing = build_value_elements(gapWidth=60, overlap=100 if plot.is_stacked else 0)
        axis_ids = build_value_elements(axId=2) + build_value_elements(axId=1)
        bars = f"<c:barChart>{bar_properties}{series}{spacing}{axis_ids}</c:barChart>"
        value_axis = self._build_value_axis_xml(plot.x_axis, 1, "max", "between")
        return f"{bars}<c:catAx>{category_axis}</c:catAx>{value_axis}"

    def _build_value_axis_xml(self, axis: ValueAxis, axis_id: int, crosses: str, cross_between: str) -> str:
        """Return a `c:valAx` element. `axis_id` is 1 for the x axis and 2 for the y axis."""
        builder, rotation_attributes = self._builder, ' rot="-5400000" vert="horz"' if axis_id == 2 else ""
        title_text = build_rich_text(
            builder, SlideParagraph(axis.title, self._plot.font_size, DARK_GREY), rotation_attributes
        )
        title = f"<c:title>{title_text}{build_value_elements(overlay=0)}</c:title>" if axis.title else ""
        limits = build_value_elements(orientation="minMax", max=float(axis.high), min=float(axis.low))
        content = (
            build_value_elements(axId=axis_id)
            + f"<c:scaling>{limits}</c:scaling>"
            + build_value_elements(delete=int(axis.step is None), axPos="b" if axis_id == 1 else "l")
            + title
            + f'<c:numFmt formatCode="{axis.format_code}" sourceLinked="0"/>'
            + build_value_elements(majorTickMark="out", minorTickMark="none", tickLblPos="nextTo")
            + self._build_axis_style_xml(DARK_GREY)
            + build_value_elements(crossAx=3 - axis_id, crosses=crosses, crossBetween=cross_between)
            + (build_value_elements(majorUnit=float(axis.step)) if axis.step else "")
        )
        return f"<c:valAx>{content}</c:valAx>"

    def _build_legend_xml(self) -> str:
        plot = self._plot
        if not plot.legend_height:
            return ""
        hidden_entries = "".join(
            f"<c:legendEntry>{build_value_elements(idx=n, delete=1)}</c:legendEntry>"
            for n, series in enumerate(plot.series)
            if not series.in_legend
        )
        layout_xml = self._build_layout_xml(Box(0, 0, plot.size[0], plot.legend_height))
        position, overlay = build_value_elements(legendPos="t"), build_value_elements(overlay=0)
        return f"<c:legend>{position}{hidden_entries}{layout_xml}{overlay}</c:legend>"

    def _build_layout_xml(self, box: Box, target: str = "") -> str:
        """Return a manual `c:layout` for `box`, in proportions of the chart's size."""
        x, y, w, h = (
            float(length / chart_length)
            for length, chart_length in zip(box, self._plot.size * 2, strict=True)
        )
        layout_xml = build_value_elements(xMode="edge", yMode="edge", x=x, y=y, w=w, h=h)
        return f"<c:layout><c:manualLayout>{target}{layout_xml}</c:manualLayout></c:layout>"

    def _build_outline_xml(self, colour: str | None) -> str:
        """Return a `c:spPr` element with no fill, and an outline unless `colour` is None."""
        return f"<c:spPr><a:noFill/>{self._builder.build_stroke_xml(colour)}</c:spPr>"

    def _build_axis_style_xml(self, text_colour: str) -> str:
        """Return the style elements of an axis: a grey line, and tick labels in `text_colour`."""
        line = self._builder.build_stroke_xml(GREY)
        return f"<c:spPr>{line}</c:spPr>{self._build_text_style_xml(text_colour)}"

    def _build_text_style_xml(self, colour: str) -> str:
        return build_text_properties(
            self._builder, SlideParagraph("", self._plot.font_size, colour), ' rot="0" vert="horz"'
        )


def _join_series_xml(series: list[str]) -> str:
    """Wrap each series' XML in a `c:ser` element with its index and order."""
    return "".join(
        f"<c:ser>{build_value_elements(idx=n, order=n)}{xml}</c:ser>" for n, xml in enumerate(series)
    )
