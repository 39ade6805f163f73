"""Items and scales: reliability, shortening, confirmatory models and invariance."""
