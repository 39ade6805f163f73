"""Factor congruence and mean factor scores by group."""
