"""How scale scores relate to criteria and differ between groups."""
