"""The slides, appendix and methods text of a brand study. Each slide has one headline."""

from collections.abc import Iterator

from surveyfa.analyses.market.brands.pages import map_diagnostics, market, overview, planes, rivals
from surveyfa.analyses.market.brands.pages.tables import make_brand_appendix
from surveyfa.analyses.market.grid import pages as grid
from surveyfa.analyses.results import Results
from surveyfa.core.messages import make_message
from surveyfa.document.blocks import Section
from surveyfa.document.references import Citations
from surveyfa.document.text import Text


def make_slides(results: Results) -> Iterator[Section]:
    """Yield the positioning slides in deck order, or nothing if there is no map."""
    if results.positioning:
        for build_slides in (
            overview.make_summary_slide,
            overview.make_scorecard_slide,
            grid.make_binary_grid_slides,
            overview.make_dimensions_slide,
            overview.make_driver_slides,
            planes.make_map_slides,
            rivals.make_rivals_slide,
            market.make_segment_slides,
            market.make_what_if_slides,
            map_diagnostics.make_diagnostics_slide,
        ):
            yield from build_slides(results)


def make_appendix(results: Results) -> Iterator[Section]:
    """Yield the appendix of brand tables, if there is a map."""
    if results.positioning:
        yield from make_brand_appendix(results)


def describe_methods(results: Results, cite: Citations) -> Iterator[Text]:
    """Yield the methods sentence on adjusting positions for an incomplete rating design."""
    if results.positioning and results.positioning.adjusted:
        yield make_message(
            "Brands' positions were adjusted for who rated which brand, and mean ratings were not."
        )
