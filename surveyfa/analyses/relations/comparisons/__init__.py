"""Tests of whether groups differ in their scale scores."""
