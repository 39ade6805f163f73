"""Confirmatory factor analysis: fit, validity, alternative structures and measurement invariance."""
