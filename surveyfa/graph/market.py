"""The stages of drivers, brands, waves and segments."""

from surveyfa.analyses.market.brands.compute import compute_positioning
from surveyfa.analyses.market.drivers.compute import (
    merge_driver_results,
    regress_on_factors,
    regress_on_scales,
)
from surveyfa.analyses.market.drivers.directions import resolve_directions
from surveyfa.analyses.market.drivers.key_drivers import estimate_item_drivers
from surveyfa.analyses.market.drivers.priorities import assign_item_priorities
from surveyfa.analyses.market.external.compute import map_external_preferences
from surveyfa.analyses.market.grid.compute import tabulate_brands
from surveyfa.analyses.market.segments.compute import find_segments
from surveyfa.analyses.market.waves.compute import add_wave_positions, compare_waves
from surveyfa.core.stages import (
    FINDINGS,
    SETTING,
    choose_first,
    make_stage,
    optional,
    required,
    select_settings,
)
from surveyfa.graph import exploration, measurement, sample

grid = make_stage("Tabulating brands", tabulate_brands, panel=required(sample.brand_panel))
wave_changes = make_stage(
    "Comparing waves",
    compare_waves,
    wave_membership=required(sample.wave_membership),
    panel=required(sample.brand_panel),
    grid=required(grid),
)
waves = make_stage(
    "Estimating brand positions by wave",
    add_wave_positions,
    waves=required(wave_changes),
    wave_membership=required(sample.wave_membership),
    panel=required(sample.brand_panel),
    model=optional(exploration.factor_model),
    formula=optional(exploration.score_formula),
    scores=optional(exploration.factor_scores),
)
external_preferences = make_stage(
    "Mapping external preferences",
    map_external_preferences,
    panel=required(sample.brand_panel),
    brand_positions=optional(exploration.brand_positions),
    model=optional(exploration.factor_model),
    findings=FINDINGS,
)
item_importance = make_stage(
    "Estimating key drivers",
    estimate_item_drivers,
    cases=required(sample.cases),
    settings=select_settings(SETTING.seed),
    findings=FINDINGS,
)
item_directions = make_stage(
    "Resolving item directions",
    resolve_directions,
    cases=required(sample.cases),
    item_drivers=required(item_importance),
    settings=select_settings(SETTING.less_is_better),
    findings=FINDINGS,
)
item_priorities = make_stage(
    "Prioritising items",
    assign_item_priorities,
    cases=required(sample.cases),
    item_drivers=required(item_importance),
    directions=required(item_directions),
    panel=optional(sample.brand_panel),
    benchmark=optional(sample.benchmark),
    wave_membership=optional(sample.wave_membership),
    findings=FINDINGS,
)
scale_regressions = make_stage(
    "Regressing preferences on scales",
    regress_on_scales,
    scales=required(sample.declared_scales),
    cases=required(sample.cases),
    scale_scores=required(measurement.subscale_scores),
    directions=required(item_directions),
    membership=optional(sample.group_membership),
    settings=select_settings(SETTING.seed),
    findings=FINDINGS,
)
factor_regressions = make_stage(
    "Regressing preferences on factors",
    regress_on_factors,
    model=required(exploration.factor_model),
    scores=required(exploration.factor_scores),
    formula=required(exploration.score_formula),
    directions=required(item_directions),
    item_drivers=required(item_priorities),
    membership=optional(sample.group_membership),
    brand_positions=optional(exploration.brand_positions),
    benchmark=optional(sample.benchmark),
    settings=select_settings(SETTING.seed),
    findings=FINDINGS,
)
regressions = choose_first(scale_regressions, factor_regressions)
preferences = make_stage(
    "Combining drivers and advice",
    merge_driver_results,
    item_drivers=required(item_priorities),
    regressions=optional(regressions),
)
positioning = make_stage(
    "Testing brand differences",
    compute_positioning,
    brand_positions=required(exploration.brand_positions),
    model=required(exploration.factor_model),
    solution=required(exploration.solution),
    preferences=required(preferences),
    grid=required(grid),
    benchmark=required(sample.benchmark),
)
segments = make_stage(
    "Finding segments",
    find_segments,
    cases=required(sample.cases),
    withheld=required(sample.withheld_respondents),
    panel=optional(sample.brand_panel),
    model=optional(exploration.factor_model),
    formula=optional(exploration.score_formula),
    scores=optional(exploration.factor_scores),
    settings=select_settings(SETTING.segments, SETTING.seed),
    findings=FINDINGS,
)
