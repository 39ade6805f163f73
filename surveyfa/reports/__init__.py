"""Assembly of the analyses' pages into the report, the deck, the manuscript and the terminal summary."""
