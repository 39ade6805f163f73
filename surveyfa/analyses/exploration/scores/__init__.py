"""Factor scores, and the brands' positions on them."""
