"""Which analyses contribute to each part of a report, in the order in which they appear."""

from collections.abc import Callable, Iterable

from surveyfa.analyses.exploration.adequacy import pages as adequacy
from surveyfa.analyses.exploration.components import pages as components
from surveyfa.analyses.exploration.diagnostics import pages as diagnostics
from surveyfa.analyses.exploration.factors import pages as factors
from surveyfa.analyses.exploration.naming import pages as naming
from surveyfa.analyses.exploration.retention import pages as retention
from surveyfa.analyses.exploration.stability import pages as stability
from surveyfa.analyses.market.brands import pages as brands
from surveyfa.analyses.market.drivers import pages as drivers
from surveyfa.analyses.market.drivers.pages import deck as driver_deck
from surveyfa.analyses.market.external import pages as external
from surveyfa.analyses.market.grid import pages as grid
from surveyfa.analyses.market.segments import pages as segments
from surveyfa.analyses.market.waves import pages as waves
from surveyfa.analyses.measurement.confirmation import pages as confirmation
from surveyfa.analyses.measurement.groups import pages as groups
from surveyfa.analyses.measurement.item_analysis import pages as item_analysis
from surveyfa.analyses.measurement.items import pages as items
from surveyfa.analyses.measurement.norms import pages as norms
from surveyfa.analyses.measurement.scales import pages as scales
from surveyfa.analyses.measurement.shortening import pages as shortening
from surveyfa.analyses.relations.comparisons import pages as comparisons
from surveyfa.analyses.relations.criteria import pages as criteria
from surveyfa.analyses.results import Results
from surveyfa.document.blocks import Section
from surveyfa.document.references import Citations
from surveyfa.document.text import Text

type SectionBuilder = Callable[[Results], Iterable[Section]]
type MethodsBuilder = Callable[[Results, Citations], Iterable[Text]]

LEAD_SECTIONS: tuple[SectionBuilder, ...] = (confirmation.make_lead_sections,)
"""The sections that open a report, after its summary."""
SECTIONS: tuple[SectionBuilder, ...] = (
    items.make_sections,
    shortening.make_sections,
    adequacy.make_sections,
    retention.make_sections,
    components.make_sections,
    factors.make_sections,
    stability.make_sections,
    naming.make_sections,
    diagnostics.make_sections,
    scales.make_sections,
    item_analysis.make_sections,
    confirmation.make_sections,
    criteria.make_sections,
    comparisons.make_sections,
    norms.make_sections,
    groups.make_sections,
    drivers.make_sections,
    segments.make_sections,
)
"""Consecutive sections with the same name are merged."""
SLIDES: tuple[SectionBuilder, ...] = (
    waves.make_slides,
    external.make_slides,
    grid.make_slides,
    brands.make_slides,
    driver_deck.make_slides,
    segments.make_slides,
)
"""If any of these yields a slide, the report is a deck, with `SECTIONS` as its technical appendix."""
APPENDIX: tuple[SectionBuilder, ...] = (
    waves.make_appendix,
    external.make_appendix,
    grid.make_appendix,
    brands.make_appendix,
    driver_deck.make_appendix,
    segments.make_appendix,
)
"""The sections with the tables that support the slides."""
METHODS: tuple[MethodsBuilder, ...] = (
    items.describe_methods,
    shortening.describe_methods,
    adequacy.describe_methods,
    retention.describe_methods,
    factors.describe_methods,
    scales.describe_methods,
    item_analysis.describe_methods,
    confirmation.describe_methods,
    criteria.describe_methods,
    comparisons.describe_methods,
    stability.describe_methods,
    groups.describe_methods,
    waves.describe_methods,
    external.describe_methods,
    grid.describe_methods,
    brands.describe_methods,
    drivers.describe_methods,
    segments.describe_methods,
)
"""The sentences of the methods paragraph."""
