"""The brand-by-attribute table of means and bases, and the analysis of binary (pick-any) grids."""
