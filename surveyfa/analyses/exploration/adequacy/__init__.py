"""Sampling adequacy: KMO and Bartlett's test of sphericity."""
