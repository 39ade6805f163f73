"""The stages of scale correlations, criteria and group comparisons."""

from surveyfa.analyses.relations.comparisons.compute import compare_scores
from surveyfa.analyses.relations.criteria.compute import (
    correlate_scores,
    label_scale_correlations,
    select_criterion_correlations,
    tabulate_correlation_tests,
    tabulate_score_statistics,
)
from surveyfa.core.stages import FINDINGS, SETTING, make_stage, required, select_settings
from surveyfa.graph import measurement, sample

score_moments = make_stage(
    "Correlating scale scores",
    correlate_scores,
    cases=required(measurement.validated_cases),
    scale_scores=required(measurement.all_scale_scores),
)
scale_statistics = make_stage(
    "Describing scale scores", tabulate_score_statistics, statistics=required(score_moments)
)
scale_correlations = make_stage(
    "Labelling scale correlations", label_scale_correlations, statistics=required(score_moments)
)
scale_pairs = make_stage(
    "Testing scale correlations", tabulate_correlation_tests, statistics=required(score_moments)
)
criteria = make_stage(
    "Tabulating criterion correlations",
    select_criterion_correlations,
    pairs=required(scale_pairs),
    statistics=required(score_moments),
)
comparisons = make_stage(
    "Comparing group means",
    compare_scores,
    cases=required(measurement.validated_cases),
    scale_scores=required(measurement.all_scale_scores),
    withheld=required(sample.withheld_respondents),
    settings=select_settings(SETTING.segments),
    findings=FINDINGS,
)
