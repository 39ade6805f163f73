"""The content of a PowerPoint deck, read back from the file."""

import zipfile
from io import BytesIO
from typing import get_args

import numpy as np
import openpyxl
import pandas as pd
import pytest
from support import load_bfi, render_report

from surveyfa import Pipeline
from surveyfa.document import scatter
from surveyfa.document.blocks import Chart, Paragraph, Points, Section
from surveyfa.document.charts import Scorecard
from surveyfa.reports.contents import build_report
from surveyfa.writers import powerpoint

SPECIAL_BRAND_NAMES = ["=1+1 <b>&", "https://example.org", "{=SUM(A1)}", "<r>x</r>", "+41"]


@pytest.fixture(scope="module")
def analysis_and_deck(run_brand_study, render_deck):
    analysis = run_brand_study(SPECIAL_BRAND_NAMES, slopes=(1, -0.5), group="age")
    return analysis, render_deck(analysis)


def find_shapes(deck, kind):
    return [shape for slide in deck.slides for shape in slide.shapes if getattr(shape, f"has_{kind}", False)]


def find_charts(deck, description):
    matches = [
        shape
        for shape in find_shapes(deck, "chart")
        if shape.element.xpath(".//p:cNvPr/@descr")[0].startswith(description)
    ]
    assert matches
    return matches


def read_table_rows(shape):
    return [[cell.text for cell in row.cells] for row in shape.table.rows]


def read_chart_values(element, xpath):
    return np.array(element.xpath(f"{xpath}//c:v/text()"), float)


def load_chart_worksheet(shape):
    return openpyxl.load_workbook(BytesIO(shape.chart.part.chart_workbook.xlsx_part.blob)).active


def test_a_deck_is_widescreen_with_the_document_headlines_and_native_charts(analysis_and_deck):
    analysis, deck = analysis_and_deck
    document = build_report(analysis, "en")
    titles = [slide.shapes.title.text.replace("\n", " ") for slide in deck.slides]
    headlines = [document.voice(section.message) for section in document.sections if section.message]
    assert titles[1 : len(headlines) + 1] == headlines
    appendix = {title.removesuffix(" (continued)") for title in titles[len(headlines) + 1 :]}
    assert appendix == {document.voice(s.title) for s in document.sections if not (s.message or s.technical)}
    assert "Appendix: the brands in numbers" in appendix
    assert "Methods" not in appendix
    assert deck.slide_width * 9 == deck.slide_height * 16
    native_types = (Scorecard, *powerpoint.figures.PLOT_BUILDERS)
    raster_charts = [
        chart
        for chart in document.get_blocks_by_name(Chart).values()
        if not isinstance(chart.drawing, native_types)
    ]
    assert sum(len(slide.element.xpath("//p:pic")) for slide in deck.slides) == len(raster_charts) <= 1


def test_chart_caches_match_their_worksheets_which_have_no_formulas_or_links(analysis_and_deck):
    texts = set()
    for shape in find_shapes(analysis_and_deck[1], "chart"):
        sheet = load_chart_worksheet(shape)
        cells = [cell for row in sheet.iter_rows() for cell in row]
        assert not [cell for cell in cells if cell.data_type == "f" or cell.hyperlink]
        texts |= {cell.value.strip() for cell in cells if isinstance(cell.value, str)}
        for reference in shape.chart.element.xpath("//c:numRef | //c:strRef"):
            sheet_cells = np.ravel(sheet[reference[0].text.partition("!")[2].replace("$", "")])
            cached_values = {int(point.get("idx")): point[0].text for point in reference.iterfind(".//{*}pt")}
            for index, cell in enumerate(sheet_cells):
                if isinstance(cell.value, str):
                    assert cell.value.strip() == (cached_values[index] or "")
                else:
                    assert cell.value == (
                        pytest.approx(float(cached_values[index])) if index in cached_values else None
                    )
    assert set(SPECIAL_BRAND_NAMES) <= texts


def test_bars_are_the_slopes_and_error_bars_their_intervals(analysis_and_deck):
    result = analysis_and_deck[0].preferences["liking"]
    slopes, importance = (shape.chart for shape in find_charts(analysis_and_deck[1], "Slopes and importance"))
    table = result.coefficients.loc[list(slopes.plots[0].categories)]
    estimates = read_chart_values(slopes.element, "//c:ser/c:val")
    assert estimates == pytest.approx(table["estimate"])
    assert estimates - read_chart_values(slopes.element, "//c:minus") == pytest.approx(table["lower"])
    assert estimates + read_chart_values(slopes.element, "//c:plus") == pytest.approx(table["upper"])
    assert importance.series[0].values == pytest.approx(list(result.importance[table.index]))
    value_axis = slopes.value_axis
    assert value_axis.minimum_scale <= table["lower"].min() < table["upper"].max() <= value_axis.maximum_scale


def test_segment_share_and_gap_charts_match_the_results(analysis_and_deck):
    result = analysis_and_deck[0].preferences["liking"]
    segment_chart, share_chart, gap_chart = (
        find_charts(analysis_and_deck[1], prefix)[0].chart
        for prefix in ("Slopes by segment", "Shares of", "Where the lead")
    )
    for series in segment_chart.series:
        assert series.values == pytest.approx(list(result.segments.loc[series.name]))
        upper_bounds = series.values + read_chart_values(series._element, "c:errBars/c:plus")
        assert upper_bounds == pytest.approx(result.segments_upper.loc[series.name])
    brands = list(share_chart.plots[0].categories)
    assert share_chart.series[0].values == pytest.approx(list(result.shares[brands]))
    assert share_chart.series[1].values == pytest.approx(list(result.observed_shares[brands]))
    preference_gaps = result.gaps["gap"][analysis_and_deck[0].positioning.rivals.index]
    assert np.sum([series.values for series in gap_chart.series], axis=0) == pytest.approx(preference_gaps)
    labels = [
        f"{rival} ({preference_gap:+.2f})".replace("-", "−")
        for rival, preference_gap in preference_gaps.items()
    ]
    assert list(gap_chart.plots[0].categories) == labels


def test_a_map_has_equal_aspect_and_labels_each_brand_at_its_coordinates(analysis_and_deck):
    positioning = analysis_and_deck[0].positioning
    expected = positioning.plane(*positioning.planes[0]).brands
    for shape in find_charts(analysis_and_deck[1], "How people see"):
        chart, actual = shape.chart.element, {}
        plot_size = [
            float(chart.xpath(f"//c:plotArea/c:layout//c:{dimension}/@val")[0]) for dimension in "wh"
        ]
        axis_ranges = np.subtract(
            *(np.array(chart.xpath(f"//c:{bound}/@val"), float) for bound in ("max", "min"))
        )
        x_scale, y_scale = axis_ranges / plot_size / [shape.width, shape.height]
        assert x_scale == pytest.approx(y_scale, rel=1e-5)
        for label in chart.xpath("//c:dLbl"):
            point_xpath = f"../../*/c:numRef//c:pt[@idx = {label[0].get('val')}]"
            actual["".join(label.xpath(".//a:t/text()"))] = read_chart_values(label, point_xpath)
        assert np.array([actual[brand] for brand in expected.index]) == pytest.approx(expected.to_numpy())


def test_the_scorecard_has_every_rating_and_mean(analysis_and_deck):
    means = analysis_and_deck[0].preferences["liking"].scorecard
    ratings = analysis_and_deck[0].positioning.attributes
    header, *body = read_table_rows(find_shapes(analysis_and_deck[1], "table")[0])
    expected = [
        [brand, *(f"{rating:.1f}" for rating in ratings.loc[brand, header[1:-1]]), f"{mean:.2f}"]
        for brand, mean in means["mean"].items()
    ]
    assert body == expected
    interval_bounds = read_chart_values(
        find_charts(analysis_and_deck[1], "Base")[0].chart.element, "//c:ser[1]/c:xVal"
    )
    assert interval_bounds == pytest.approx(means[["lower", "upper"]].to_numpy().ravel())


def test_a_questionnaire_deck_has_every_section_and_no_respondent_id(render_deck, injection_wordings):
    frame = load_bfi().head(400).assign(id=lambda rows: [f"person-{row}" for row in rows.index])
    questionnaire = Pipeline(
        items="A1:N5", codebook=injection_wordings, respondent="id", factors=4, draws=20
    ).run(frame)
    deck, document = render_deck(questionnaire), build_report(questionnaire, "en")
    assert {document.voice(s.title) for s in document.sections} <= {s.shapes.title.text for s in deck.slides}
    assert injection_wordings["A2"] in [
        cell for shape in find_shapes(deck, "table") for row in read_table_rows(shape) for cell in row
    ]
    assert not any(b"person-" in part.blob for part in deck.part.package.iter_parts())
    heat_map = next(
        table for table in map(read_table_rows, find_shapes(deck, "table")) if table[0][1:3] == ["1", "2"]
    )
    order = questionnaire.diagnostics.items.index
    actual = np.array([[cell.replace("−", "-") or 1 for cell in row[1:-1]] for row in heat_map[1:]], float)
    assert actual == pytest.approx(questionnaire.correlation.matrix.loc[order, order].to_numpy(), abs=0.00501)
    scree = find_charts(deck, "Scree")[0].chart.series[0]
    assert list(scree.values)[:4] == pytest.approx(
        np.linalg.eigvalsh(questionnaire.correlation.matrix)[:-5:-1]
    )


def test_long_tables_repeat_their_headers_and_a_big_heat_map_is_a_picture(render_deck):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(300, 3)).repeat(20, axis=1) + rng.normal(size=(300, 60)))
    deck = render_deck(Pipeline(items="q*", factors=3, draws=20).run(frame.add_prefix("q")), "ja")
    parts = [table for table in map(read_table_rows, find_shapes(deck, "table")) if "歪度" in table[0]]
    assert len(parts) > 1
    assert [row[0] for part in parts for row in part[1:]] == [f"q{n}" for n in range(60)]
    assert (
        len([text for slide in deck.slides for text in slide.element.xpath("//p:pic//@descr") if text]) == 1
    )
    assert {lang for slide in deck.slides for lang in slide.element.xpath("//a:r/a:rPr/@lang")} == {"ja-JP"}


def test_overflowing_text_continues_on_further_slides_without_loss(run_small_study, render_deck, monkeypatch):
    words = [f"word{n}" for n in range(2000)]
    blocks = [Paragraph(" ".join(words[:1900])), Points("List", words[1900:], "numbered")]
    monkeypatch.setattr(
        "surveyfa.reports.contents.make_summary_sections", lambda results: [Section("s", "Long", "", blocks)]
    )
    slides = [
        slide for slide in render_deck(run_small_study()).slides if slide.shapes.title.text.startswith("Long")
    ]
    rendered_words = " ".join(
        text for slide in slides for text in slide.element.xpath("//a:t/text()")
    ).split()
    assert [word for word in rendered_words if word.startswith("word")] == words
    first_list_item = slides[-1].element.xpath("//a:p[.//a:buAutoNum]")[0]
    assert first_list_item.xpath(".//@startAt") == [str(int(first_list_item.text[4:]) - 1899)]


def test_every_map_mark_type_has_a_native_renderer():
    assert {*powerpoint.plane.SERIES_BUILDERS, scatter.BackgroundShape} == set(get_args(scatter.Mark))


def test_a_deck_is_deterministic_and_has_no_date_or_author(run_small_study):
    first, second = (render_report(run_small_study(), [".pptx"], "zh-Hant")[".pptx"] for _ in range(2))
    assert first == second
    with zipfile.ZipFile(BytesIO(first)) as archive:
        assert {entry.date_time[0] for entry in archive.infolist()} == {1980}
        assert [name for name in archive.namelist() if "docProps" in name] == ["docProps/core.xml"]
        assert b"Canny" not in archive.read("docProps/core.xml")
        assert b'<a:ea typeface="Microsoft JhengHei"' in archive.read("ppt/theme/theme1.xml")
