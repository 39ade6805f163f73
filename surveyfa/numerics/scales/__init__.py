"""Reliability and scores of sum scales."""
