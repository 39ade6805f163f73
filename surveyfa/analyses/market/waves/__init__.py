"""Tracking studies: changes between waves."""
