"""Exploratory factor analysis: retention, extraction, rotation and scores."""
