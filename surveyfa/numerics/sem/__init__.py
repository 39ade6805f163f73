"""Confirmatory factor analysis (CFA) and measurement invariance.

Build `SampleStatistics` with `sample.make_sample_from_rows`, declare a `CfaModel`, and pass both to
`fitting.fit_cfa` or `invariance.fit_invariance_models`.
"""
