"""The exploratory analysis: adequacy, retention, factors, scores and their stability."""
