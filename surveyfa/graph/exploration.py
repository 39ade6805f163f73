"""The stages of the exploratory analysis: adequacy, retention, rotation and factor scores."""

from surveyfa.analyses.exploration.adequacy.compute import assess_adequacy
from surveyfa.analyses.exploration.components.compute import compute_principal_components
from surveyfa.analyses.exploration.diagnostics.compute import diagnose_items
from surveyfa.analyses.exploration.factors.compute import orient_factors, rotate_factors, tabulate_factors
from surveyfa.analyses.exploration.naming.compute import build_naming_prompts
from surveyfa.analyses.exploration.retention.candidates import make_candidate_solutions
from surveyfa.analyses.exploration.retention.compute import compute_max_factor_count, retain_factors
from surveyfa.analyses.exploration.retention.rules import apply_rules
from surveyfa.analyses.exploration.scores.compute import (
    compute_brand_positions,
    compute_factor_scores,
    derive_score_formula,
)
from surveyfa.analyses.exploration.stability.compute import bootstrap_loadings, label_intervals
from surveyfa.core.stages import FINDINGS, SETTING, make_stage, optional, required, select_settings
from surveyfa.graph import sample

adequacy = make_stage(
    "Testing sampling adequacy",
    assess_adequacy,
    correlation=required(sample.explored_correlation),
    findings=FINDINGS,
)
components = make_stage(
    "Extracting principal components",
    compute_principal_components,
    correlation=required(sample.explored_correlation),
    cases=required(sample.cases),
    settings=select_settings(SETTING.pca_matrix, SETTING.min_answered),
)
candidate_solutions = make_stage(
    "Preparing candidate solutions",
    make_candidate_solutions,
    correlation=required(sample.explored_correlation),
    settings=select_settings(SETTING.seed),
)
max_factor_count = make_stage(
    "Checking the number of factors",
    compute_max_factor_count,
    correlation=required(sample.explored_correlation),
    settings=sample.select_resolved_settings(SETTING.factors, SETTING.extraction),
)
rule_counts = make_stage(
    "Applying retention rules",
    apply_rules,
    correlation=required(sample.explored_correlation),
    candidates=required(candidate_solutions),
    settings=select_settings(SETTING.draws, SETTING.percentile, SETTING.variance_target, SETTING.seed),
)
retention = make_stage(
    "Choosing the number of factors",
    retain_factors,
    max_count=required(max_factor_count),
    rule_counts=required(rule_counts),
    correlation=required(sample.explored_correlation),
    candidates=required(candidate_solutions),
    drops=optional(sample.drops),
    settings=sample.select_resolved_settings(SETTING.factors, SETTING.extraction, SETTING.conventions),
    findings=FINDINGS,
)
rotated_solution = make_stage(
    "Rotating factors",
    rotate_factors,
    retention=required(retention),
    correlation=required(sample.explored_correlation),
    candidates=required(candidate_solutions),
    settings=sample.select_resolved_settings(SETTING.extraction, SETTING.conventions, SETTING.rotation),
    findings=FINDINGS,
)
factor_model = make_stage(
    "Ordering and naming factors",
    orient_factors,
    rotated=required(rotated_solution),
    full_correlation=required(sample.full_correlation),
    declared_scales=optional(sample.declared_scales),
    settings=select_settings(SETTING.names),
    findings=FINDINGS,
)
solution = make_stage(
    "Tabulating loadings",
    tabulate_factors,
    model=required(factor_model),
    rotated=required(rotated_solution),
    retention=required(retention),
    settings=sample.select_resolved_settings(SETTING.extraction, SETTING.rotation),
)
diagnostics = make_stage(
    "Diagnosing items",
    diagnose_items,
    model=required(factor_model),
    solution=required(solution),
    adequacy=required(adequacy),
    findings=FINDINGS,
)
resampled_solutions = make_stage(
    "Bootstrap",
    bootstrap_loadings,
    rotated=required(rotated_solution),
    settings=select_settings(SETTING.bootstrap, SETTING.seed),
    findings=FINDINGS,
)
stability = make_stage(
    "Computing bootstrap intervals",
    label_intervals,
    intervals=required(resampled_solutions),
    model=required(factor_model),
)
score_formula = make_stage(
    "Computing score weights",
    derive_score_formula,
    model=required(factor_model),
    settings=select_settings(SETTING.scoring, SETTING.min_answered),
)
factor_scores = make_stage(
    "Computing factor scores",
    compute_factor_scores,
    model=required(factor_model),
    formula=required(score_formula),
    settings=select_settings(SETTING.missing),
)
brand_positions = make_stage(
    "Estimating brand positions",
    compute_brand_positions,
    panel=required(sample.brand_panel),
    model=required(factor_model),
    scores=required(factor_scores),
)
naming_prompts = make_stage(
    "Selecting marker items",
    build_naming_prompts,
    model=required(factor_model),
    brand_positions=optional(brand_positions),
    settings=select_settings(SETTING.names, SETTING.scales),
)
