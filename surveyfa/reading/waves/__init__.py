"""Read a later wave with the first study's codings, and check that the two are comparable."""

from surveyfa.reading.waves.reading import read_wave

__all__ = ["read_wave"]
