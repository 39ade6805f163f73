"""Factor retention: choosing the number of factors."""
