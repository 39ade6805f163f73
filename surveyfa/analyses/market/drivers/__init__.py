"""Driver analysis: each preference regressed on factor scores, scale scores and items."""
