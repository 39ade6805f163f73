"""The stages of scales, reliability, confirmatory models and invariance."""

from surveyfa.analyses.measurement.confirmation.compute import (
    build_confirmation,
    compare_structures,
    compare_with_factors,
)
from surveyfa.analyses.measurement.confirmation.design import (
    build_cfa_design,
    choose_confirmation_cases,
    get_configured_estimator,
    infer_estimator,
)
from surveyfa.analyses.measurement.confirmation.invariance import analyse_invariance
from surveyfa.analyses.measurement.confirmation.model import fit_pooled_model
from surveyfa.analyses.measurement.groups.compute import compare_groups
from surveyfa.analyses.measurement.item_analysis.compute import analyse_items
from surveyfa.analyses.measurement.items.compute import summarise_sample
from surveyfa.analyses.measurement.norms.compute import tabulate_norms
from surveyfa.analyses.measurement.scales.compute import (
    assess_reliability,
    estimate_ordinal_alphas,
    tabulate_scoring_key,
)
from surveyfa.analyses.measurement.scales.key import check_declared_key, check_reverse_setting, find_scales
from surveyfa.analyses.measurement.scales.means import (
    add_total_score,
    assess_total_score,
    get_scale_score_table,
    score_subscales,
    select_validation_cases,
)
from surveyfa.analyses.measurement.scales.scorer import make_scorer, tabulate_factor_scores
from surveyfa.analyses.measurement.shortening.compute import tabulate_drops
from surveyfa.core.settings import VALIDATION_SETTINGS
from surveyfa.core.stages import (
    FINDINGS,
    SETTING,
    Stage,
    choose_first,
    make_stage,
    optional,
    required,
    select_settings,
)
from surveyfa.graph import exploration, sample

sample_description = make_stage(
    "Describing items", summarise_sample, cases=required(sample.cases), findings=FINDINGS
)
drop_history = make_stage(
    "Tabulating dropped items",
    tabulate_drops,
    drops=required(sample.drops),
    cases=required(sample.screened_cases),
    retention=required(exploration.retention),
    holdout_mask=optional(sample.drawn_holdout),
    settings=sample.select_resolved_settings(*sample.FITTING_SETTINGS),
    findings=FINDINGS,
)
explored_scales = make_stage(
    "Deriving scales from factors", find_scales, model=required(exploration.factor_model)
)
scales = choose_first(sample.declared_scales, explored_scales)
declared_key_check = make_stage(
    "Checking the declared scoring key",
    check_declared_key,
    scales=required(sample.declared_scales),
    full_correlation=required(sample.full_correlation),
    findings=FINDINGS,
)
reverse_key_check = make_stage(
    "Checking reverse-keyed items",
    check_reverse_setting,
    model=required(exploration.factor_model),
    candidates=required(exploration.candidate_solutions),
    retention=required(exploration.retention),
    findings=FINDINGS,
)
key_check: Stage[object] = choose_first(declared_key_check, reverse_key_check)
validated_cases = make_stage(
    "Selecting the validation sample",
    select_validation_cases,
    cases=required(sample.cases),
    settings=select_settings(*VALIDATION_SETTINGS),
)
subscale_scores = make_stage(
    "Computing scale scores",
    score_subscales,
    scales=required(scales),
    cases=required(sample.cases),
    sample=required(sample_description),
    settings=select_settings(SETTING.min_answered, SETTING.missing),
    findings=FINDINGS,
)
total = make_stage(
    "Assessing a total score",
    assess_total_score,
    cases=required(validated_cases),
    subscale_scores=required(subscale_scores),
    full_correlation=required(sample.full_correlation),
    sample=required(sample_description),
    settings=select_settings(SETTING.scales, SETTING.structure),
)
all_scale_scores = make_stage(
    "Computing the total score",
    add_total_score,
    subscale_scores=required(subscale_scores),
    cases=required(sample.cases),
    sample=required(sample_description),
    total=optional(total),
    settings=select_settings(SETTING.min_answered, SETTING.missing),
)
scale_scores = make_stage(
    "Labelling scale scores",
    get_scale_score_table,
    scale_scores=optional(all_scale_scores),
    cases=optional(validated_cases),
    settings=select_settings(SETTING.criteria, SETTING.compare),
    findings=FINDINGS,
)
ordinal_alphas = make_stage(
    "Estimating ordinal alpha",
    estimate_ordinal_alphas,
    cases=required(validated_cases),
    scales=required(scales),
)
reliability = make_stage(
    "Estimating reliability",
    assess_reliability,
    scales=required(scales),
    full_correlation=required(sample.full_correlation),
    formula=optional(exploration.score_formula),
    scale_scores=optional(subscale_scores),
    ordinal_alphas=optional(ordinal_alphas),
    key_check=optional(key_check),
    findings=FINDINGS,
)
scoring_key = make_stage(
    "Tabulating the scoring key",
    tabulate_scoring_key,
    scales=required(scales),
    full_correlation=required(sample.full_correlation),
    scale_scores=optional(subscale_scores),
)
scorer = make_stage(
    "Storing score weights",
    make_scorer,
    model=required(exploration.factor_model),
    formula=required(exploration.score_formula),
    sample=required(sample_description),
    brand_positions=optional(exploration.brand_positions),
    scale_scores=optional(all_scale_scores),
    settings=select_settings(
        SETTING.scoring,
        SETTING.missing,
        SETTING.min_answered,
        SETTING.respondent,
        SETTING.brand,
        SETTING.wide,
        SETTING.keep_brands,
        SETTING.brand_names,
        SETTING.wave,
    ),
)
scores = make_stage(
    "Labelling factor scores",
    tabulate_factor_scores,
    scorer=required(scorer),
    scores=required(exploration.factor_scores),
    cases=required(sample.cases),
    findings=FINDINGS,
)
item_analysis = make_stage(
    "Analysing items",
    analyse_items,
    cases=required(validated_cases),
    scales=required(scales),
    exploratory_correlation=required(sample.explored_correlation),
    settings=select_settings(SETTING.min_answered, SETTING.scales),
)
norms = make_stage(
    "Tabulating norms",
    tabulate_norms,
    cases=required(validated_cases),
    scale_scores=required(all_scale_scores),
    sample=required(sample_description),
)
confirmatory_cases = make_stage(
    "Selecting the confirmatory sample",
    choose_confirmation_cases,
    cases=required(sample.cases),
    holdout_mask=optional(sample.holdout_mask),
    settings=sample.select_resolved_settings(SETTING.scales, SETTING.group, SETTING.extraction),
    findings=FINDINGS,
)
specified_estimator = make_stage(
    "Checking the estimator",
    get_configured_estimator,
    cases=required(confirmatory_cases),
    settings=select_settings(SETTING.estimator, SETTING.sample_size),
)
default_estimator = make_stage(
    "Choosing the estimator", infer_estimator, correlation=required(sample.explored_correlation)
)
estimator = choose_first(specified_estimator, default_estimator)
model_design = make_stage(
    "Specifying the confirmatory model",
    build_cfa_design,
    cases=required(confirmatory_cases),
    scales=required(scales),
    estimator=required(estimator),
    settings=select_settings(SETTING.structure, SETTING.correlated_errors, SETTING.holdout),
    findings=FINDINGS,
)
fitted_model = make_stage(
    "Fitting the confirmatory model",
    fit_pooled_model,
    design=required(model_design),
    settings=select_settings(SETTING.sample_size),
    findings=FINDINGS,
)
invariance = make_stage(
    "Testing measurement invariance",
    analyse_invariance,
    membership=required(sample.group_membership),
    design=required(model_design),
    pooled_fit=required(fitted_model),
    findings=FINDINGS,
)
confirmation = make_stage(
    "Tabulating the confirmatory model",
    build_confirmation,
    design=required(model_design),
    fitted=required(fitted_model),
    invariance=optional(invariance),
)
structures = make_stage(
    "Comparing factor structures",
    compare_structures,
    design=required(model_design),
    fitted=required(fitted_model),
)
agreement = make_stage(
    "Comparing scales with factors",
    compare_with_factors,
    scales=required(sample.declared_scales),
    model=required(exploration.factor_model),
)
groups = make_stage(
    "Comparing factors across groups",
    compare_groups,
    membership=required(sample.group_membership),
    model=required(exploration.factor_model),
    scores=required(exploration.factor_scores),
    invariance=optional(invariance),
    settings=sample.select_resolved_settings(SETTING.extraction, SETTING.conventions, SETTING.seed),
    findings=FINDINGS,
)
