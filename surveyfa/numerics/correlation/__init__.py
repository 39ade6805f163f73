"""Moments and correlation matrices of weighted and incomplete data."""
