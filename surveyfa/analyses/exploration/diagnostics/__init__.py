"""Item and factor diagnostics of the exploratory solution."""
