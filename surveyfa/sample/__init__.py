"""The analysed sample: row selection, respondents, groups, brands, waves and correlations."""
