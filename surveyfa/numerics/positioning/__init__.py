"""Kernels of a brand study: preference regression, brand effects, map geometry and choice shares."""
