"""Cluster respondents into segments, and test whether the segments differ from a continuum."""
