"""Result type and criteria for a total score across scales."""

from dataclasses import dataclass

MIN_SUBSCALE_CORRELATION = 0.30
MIN_BETWEEN_SCALE_ALPHA = 0.70


@dataclass(frozen=True, eq=False)
class TotalScore:
    """Whether the scales support a total score, and that score's reliability."""

    name: str | None
    """Its column in `scale_scores`, or `None` where the scales do not support a total."""
    overlapping: bool
    """Whether some scales share items, which rules a total out."""
    lowest_correlation: float
    shared: float
    """Standardised alpha with the scale scores as its items: a measure of their common variance."""
    items: int
    alpha: float
    """Coefficient alpha of all the keyed items."""
    alpha_lower: float
    alpha_upper: float
