"""Classical item analysis against each scale's total, as reported in theses."""
