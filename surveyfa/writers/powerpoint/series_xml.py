"""A chart's series as XML, with the child elements in the order that the schema requires."""

from surveyfa.core.messages import make_message
from surveyfa.document.palette import MARKERS, TEXT_COLOUR
from surveyfa.writers.powerpoint.data_sheet import DataSheet
from surveyfa.writers.powerpoint.drawing_builder import (
    DrawingBuilder,
    SlideParagraph,
    build_fill_xml,
    build_opaque_fill_xml,
)
from surveyfa.writers.powerpoint.plot import ChartSeries, DataLabel, NativePlot

_SHAPES = ("circle", "square", "diamond", "triangle", "dash", "plus", "x", "star")
MARKER_SYMBOLS = frozendict(zip(MARKERS, _SHAPES, strict=True))
_LABEL_CONTENTS = ("LegendKey", "Val", "CatName", "SerName", "Percent", "BubbleSize")
_LEADER_LINES_XML = (
    '<c:extLst><c:ext uri="{{CE6537A1-D6FC-4f65-9D91-7224C49458BB}}" '
    'xmlns:c15="http://schemas.microsoft.com/office/drawing/2012/chart"><c15:showLeaderLines val="{:d}"/>'
    "</c:ext></c:extLst>"
)


def build_value_elements(**settings: object) -> str:
    """Return a `<c:name val="value"/>` element for each keyword argument, in order."""
    return "".join(
        f'<c:{name} val="{f"{value:.10g}" if isinstance(value, float) else value}"/>'
        for name, value in settings.items()
    )


def build_text_properties(
    builder: DrawingBuilder, paragraph: SlideParagraph, body_attributes: str = ""
) -> str:
    """Return a `c:txPr` element with the font of `paragraph`."""
    default_font = builder.build_font_xml("defRPr", paragraph)
    end_font = builder.build_font_xml("endParaRPr", paragraph)
    paragraph_xml = f"<a:p><a:pPr>{default_font}</a:pPr>{end_font}</a:p>"
    return f"<c:txPr><a:bodyPr{body_attributes}/><a:lstStyle/>{paragraph_xml}</c:txPr>"


def build_rich_text(builder: DrawingBuilder, paragraph: SlideParagraph, body_attributes: str = "") -> str:
    """Return a `c:tx` element with the centred text of `paragraph`."""
    paragraphs = builder.build_multiline_xml(paragraph._replace(align="ctr"))
    return f"<c:tx><c:rich><a:bodyPr{body_attributes}/><a:lstStyle/>{paragraphs}</c:rich></c:tx>"


def build_bar_series(
    builder: DrawingBuilder, sheet: DataSheet, plot: NativePlot, series: ChartSeries, categories: str
) -> str:
    """Add a bar series to `sheet`, and return the content of its `c:ser` element."""
    lengths = sheet.add_number_column(series.name, series.values, series.format_code)
    name = sheet.build_heading_reference()
    no_inversion = build_value_elements(invertIfNegative=0)
    point_overrides = "".join(
        f"<c:dPt>{build_value_elements(idx=n)}{no_inversion}<c:spPr>{build_fill_xml(colour)}</c:spPr></c:dPt>"
        for n, colour in series.bar_colours.items()
    )
    return (
        f"<c:tx>{name}</c:tx><c:spPr>{build_fill_xml(series.colour)}</c:spPr>{no_inversion}{point_overrides}"
        f"{_build_data_labels(builder, plot, series)}{_build_error_bars(builder, sheet, series)}"
        f"<c:cat>{categories}</c:cat><c:val>{lengths}</c:val>"
    )


def build_scatter_series(
    builder: DrawingBuilder, sheet: DataSheet, plot: NativePlot, series: ChartSeries
) -> str:
    """Add a scatter series to `sheet`, and return the content of its `c:ser` element."""
    assert series.x is not None
    if series.point_names:
        sheet.add_text_column("", [series.point_names.get(n, "") for n in range(len(series.x))])
    x = sheet.add_number_column(f"{series.name} x", series.x)
    y, name = sheet.add_number_column(series.name, series.values), sheet.build_heading_reference()
    marker = build_value_elements(symbol="none")
    if series.marker:
        size = min(max(round(series.marker_size * builder.scale), 2), 72)
        # A fill would hide the cross-shaped markers.
        marker_fill = build_opaque_fill_xml(None if series.marker in "PX*" else series.colour)
        style_xml = f"<c:spPr>{marker_fill}{builder.build_stroke_xml(series.colour)}</c:spPr>"
        marker = (
            build_value_elements(symbol=MARKER_SYMBOLS.get(series.marker, "circle"), size=size) + style_xml
        )
    stroke_xml = builder.build_stroke_xml(
        series.colour if series.line_width else None, series.line_width, series.dash
    )
    return (
        f"<c:tx>{name}</c:tx><c:spPr>{build_opaque_fill_xml(series.colour)}{stroke_xml}</c:spPr>"
        f"<c:marker>{marker}</c:marker>{_build_data_labels(builder, plot, series)}"
        f"<c:xVal>{x}</c:xVal><c:yVal>{y}</c:yVal>{build_value_elements(smooth=0)}"
    )


def _build_error_bars(builder: DrawingBuilder, sheet: DataSheet, series: ChartSeries) -> str:
    if series.error_bars is None:
        return ""
    interval_heading = builder.formatter(make_message("95% CI"))
    minus, plus = (
        sheet.add_number_column(f"{interval_heading} {sign}", lengths)
        for sign, lengths in zip("−+", series.error_bars, strict=True)
    )
    return (
        f"<c:errBars>{build_value_elements(errBarType='both', errValType='cust', noEndCap=1)}"
        f"<c:plus>{plus}</c:plus><c:minus>{minus}</c:minus>"
        f"<c:spPr>{builder.build_stroke_xml(TEXT_COLOUR, 1)}</c:spPr></c:errBars>"
    )


def _build_data_labels(builder: DrawingBuilder, plot: NativePlot, series: ChartSeries) -> str:
    if not series.data_labels:
        return ""
    labels_xml = "".join(
        f"<c:dLbl>{build_value_elements(idx=n)}"
        f"{_build_data_label(builder, plot, data_label, series.format_code)}</c:dLbl>"
        for n, data_label in sorted(series.data_labels.items())
    )
    leader_lines = _LEADER_LINES_XML.format(plot.has_leader_lines)
    return f"<c:dLbls>{labels_xml}{_build_visibility_flags(show_value=False)}{leader_lines}</c:dLbls>"


def _build_data_label(
    builder: DrawingBuilder, plot: NativePlot, data_label: DataLabel, format_code: str
) -> str:
    offset_xml = build_value_elements(
        x=float(data_label.offset[0] / plot.size[0]), y=float(data_label.offset[1] / plot.size[1])
    )
    layout = (
        f"<c:layout><c:manualLayout>{offset_xml}</c:manualLayout></c:layout>"
        if any(data_label.offset)
        else ""
    )
    rotation = data_label.rotation_degrees * 60000  # DrawingML angles are in 1/60,000 degree
    body_attributes = f' rot="{rotation}" vert="horz" wrap="none" lIns="0" tIns="0" rIns="0" bIns="0"'
    text_xml = (
        build_rich_text(builder, data_label.paragraph, body_attributes)
        if data_label.paragraph.text
        else f'<c:numFmt formatCode="{format_code}" sourceLinked="0"/>'
    )
    style_xml = (
        f"<c:spPr><a:noFill/></c:spPr>{build_text_properties(builder, data_label.paragraph, body_attributes)}"
    )
    position = build_value_elements(dLblPos=data_label.position)
    return layout + text_xml + style_xml + position + _build_visibility_flags(show_value=True)


def _build_visibility_flags(show_value: bool) -> str:
    """Return the `c:show*` flags of a data label, all off except possibly the value."""
    return build_value_elements(
        **{f"show{part}": int(show_value and part == "Val") for part in _LABEL_CONTENTS}
    )
