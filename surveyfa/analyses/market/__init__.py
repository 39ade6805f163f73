"""Market research: brands, drivers, segments and trackers."""
