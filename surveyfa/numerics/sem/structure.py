"""The factor structures of a confirmatory model. The settings import this, so it needs no NumPy."""

from typing import Literal

Structure = Literal["correlated", "second-order", "bifactor"]
