"""Convert a sheet to named columns, with one row per respondent and brand."""
