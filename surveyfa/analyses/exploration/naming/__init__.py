"""Prompts for naming the factors."""
