"""The stages of reading, screening, dropping items, groups and correlations."""

from functools import partial

from surveyfa.analyses.measurement.shortening.compute import choose_drops
from surveyfa.core.stages import (
    FINDINGS,
    SETTING,
    SOURCE,
    choose_first,
    make_stage,
    optional,
    required,
    select_settings,
)
from surveyfa.sample.auto_settings import resolve_auto_settings
from surveyfa.sample.benchmark import choose_benchmark
from surveyfa.sample.correlation import (
    estimate_correlations,
    estimate_full_sample_correlations,
    label_correlations,
)
from surveyfa.sample.dropping import resolve_dropped_items
from surveyfa.sample.holdout import draw_holdout, label_holdout, select_exploratory_cases, select_holdout_rows
from surveyfa.sample.membership import find_groups
from surveyfa.sample.panel import build_brand_panel
from surveyfa.sample.pearson import (
    compute_pearson_correlations,
    require_enough_rows,
    require_independent_items,
)
from surveyfa.sample.row_selection import choose_cases, screen_cases
from surveyfa.sample.scales import resolve_declared_scales
from surveyfa.sample.source import load_responses
from surveyfa.sample.wave_membership import find_waves
from surveyfa.sample.withholding import find_withheld_respondents

READING_SETTINGS = (
    SETTING.items,
    SETTING.codebook,
    SETTING.scale,
    SETTING.reverse,
    SETTING.missing_values,
    SETTING.answers,
    SETTING.respondent,
    SETTING.weight,
    SETTING.group,
    SETTING.sheet,
    SETTING.encoding,
    SETTING.delimiter,
    SETTING.identical_rows,
    SETTING.sample_size,
    SETTING.preference,
    SETTING.best,
    SETTING.brand,
    SETTING.wide,
    SETTING.brand_names,
    SETTING.keep_brands,
    SETTING.focus,
    SETTING.scales,
    SETTING.compare,
    SETTING.group_names,
    SETTING.where,
    SETTING.criteria,
    SETTING.wave,
    SETTING.external_preference,
)
responses = make_stage(
    "Reading the data",
    load_responses,
    source=SOURCE,
    settings=select_settings(*READING_SETTINGS),
    findings=FINDINGS,
)
screened_cases = make_stage(
    "Screening rows",
    screen_cases,
    responses=required(responses),
    settings=select_settings(SETTING.missing, SETTING.center, SETTING.wide, SETTING.exclude),
    findings=FINDINGS,
)
auto_settings = make_stage(
    "Resolving automatic settings",
    resolve_auto_settings,
    cases=required(screened_cases),
    settings=select_settings(SETTING.extraction, SETTING.rotation, SETTING.factors, SETTING.scales),
)
select_resolved_settings = partial(select_settings, overrides=auto_settings)
"""Like `select_settings`, with `extraction`, `rotation` and `factors` resolved for the data."""
FITTING_SETTINGS = (
    SETTING.sample_size,
    SETTING.missing,
    SETTING.correlation,
    SETTING.extraction,
    SETTING.conventions,
    SETTING.rotation,
    SETTING.seed,
)
"""What a refit of the exploratory model on fewer items reads."""
drawn_holdout = make_stage(
    "Drawing the holdout sample",
    draw_holdout,
    cases=required(screened_cases),
    settings=select_settings(SETTING.holdout, SETTING.seed),
)
listed_drops = make_stage(
    "Selecting the listed items to drop",
    resolve_dropped_items,
    responses=required(responses),
    settings=select_settings(SETTING.drop),
)
automatic_drops = make_stage(
    "Selecting items to drop",
    choose_drops,
    cases=required(screened_cases),
    holdout_mask=optional(drawn_holdout),
    settings=select_resolved_settings(
        *FITTING_SETTINGS,
        SETTING.factors,
        SETTING.draws,
        SETTING.percentile,
        SETTING.variance_target,
        SETTING.scales,
        SETTING.drop,
    ),
    findings=FINDINGS,
)
drops = choose_first(automatic_drops, listed_drops)
cases = make_stage(
    "Selecting items",
    choose_cases,
    cases=required(screened_cases),
    drops=optional(drops),
    settings=select_settings(SETTING.scales),
    findings=FINDINGS,
)
holdout_mask = make_stage(
    "Setting the holdout sample aside",
    select_holdout_rows,
    drawn_mask=required(drawn_holdout),
    cases=required(cases),
)
explored_cases = make_stage(
    "Selecting the exploratory sample",
    select_exploratory_cases,
    cases=required(cases),
    holdout_mask=optional(holdout_mask),
)
holdout = make_stage(
    "Labelling the holdout sample", label_holdout, holdout_mask=required(holdout_mask), cases=required(cases)
)
row_count_check = make_stage(
    "Checking the sample size",
    require_enough_rows,
    cases=required(explored_cases),
    settings=select_resolved_settings(SETTING.sample_size, SETTING.missing, SETTING.extraction),
)
pearson_moments = make_stage(
    "Computing Pearson correlations",
    compute_pearson_correlations,
    cases=required(explored_cases),
    settings=select_settings(SETTING.sample_size, SETTING.missing),
)
collinearity_check = make_stage(
    "Checking for collinear items",
    require_independent_items,
    pearson=required(pearson_moments),
    settings=select_resolved_settings(SETTING.extraction),
    findings=FINDINGS,
)
explored_correlation = make_stage(
    "Estimating correlations",
    estimate_correlations,
    cases=required(explored_cases),
    pearson=required(pearson_moments),
    settings=select_settings(SETTING.missing, SETTING.correlation, SETTING.sample_size),
    findings=FINDINGS,
)
full_correlation = make_stage(
    "Estimating correlations in the full sample",
    estimate_full_sample_correlations,
    exploratory_correlation=required(explored_correlation),
    cases=required(cases),
    settings=select_settings(SETTING.missing, SETTING.correlation, SETTING.sample_size),
)
correlation = make_stage(
    "Labelling correlations", label_correlations, correlation=required(explored_correlation)
)
declared_scales = make_stage(
    "Resolving the declared scales",
    resolve_declared_scales,
    cases=required(cases),
    settings=select_settings(SETTING.scales),
)
withheld_respondents = make_stage(
    "Protecting small groups",
    find_withheld_respondents,
    cases=required(cases),
    settings=select_settings(SETTING.segments),
)
group_membership = make_stage(
    "Assigning groups",
    find_groups,
    cases=required(cases),
    withheld_masks=required(withheld_respondents),
    findings=FINDINGS,
)
wave_membership = make_stage("Assigning waves", find_waves, cases=required(cases))
brand_panel = make_stage(
    "Indexing brands",
    build_brand_panel,
    cases=required(cases),
    settings=select_settings(SETTING.focus),
    findings=FINDINGS,
)
benchmark = make_stage(
    "Weighting competitors",
    choose_benchmark,
    panel=required(brand_panel),
    settings=select_settings(SETTING.competitors),
)
