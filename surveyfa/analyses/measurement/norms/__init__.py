"""Norms: percentile ranks and T scores of sum scores."""
