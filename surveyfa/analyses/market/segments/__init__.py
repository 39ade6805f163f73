"""Segmentation of respondents by their factor scores or their individual preference coefficients."""
