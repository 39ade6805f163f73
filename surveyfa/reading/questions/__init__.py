"""Grouping columns into questions, and inferring their scales, labels and missing-value codes."""
