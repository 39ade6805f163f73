"""`surveyfa app`: a local browser interface to the same pipeline and study file as the command."""
