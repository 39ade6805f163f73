"""The `surveyfa` command."""
