"""Number formatting in APA style."""

from collections.abc import Collection
from itertools import count

MINUS_SIGN, UNDEFINED_TEXT = "\N{MINUS SIGN}", "\N{EM DASH}"


def format_number(value: float, spec: str = ",.2f") -> str:
    """Format `value` by `spec` with a Unicode minus sign, omitted if the value rounds to zero."""
    text = format(value, spec)
    if not any(digit in text for digit in "123456789"):
        text = format(abs(value), spec)
    return text.replace("-", MINUS_SIGN)


def format_coefficient(value: float, spec: str = ".2f") -> str:
    """Format a value that is normally within ±1, such as a loading, without its leading zero."""
    text = format_number(value, spec)
    return text.replace("0.", ".", 1) if text.lstrip(f"+{MINUS_SIGN}").startswith("0.") else text


def choose_percent_format(shares: Collection[float]) -> str:
    """Return ".0%", or ".1%" if only that makes the rounded `shares` sum to their rounded total."""
    return (
        ".1%" if _has_rounding_discrepancy(shares, 2) and not _has_rounding_discrepancy(shares, 3) else ".0%"
    )


def is_rounded_sum_exact(shares: Collection[float]) -> bool:
    """Return whether `shares`, rounded by `choose_percent_format`, sum to their rounded total."""
    return not (_has_rounding_discrepancy(shares, 2) and _has_rounding_discrepancy(shares, 3))


def _has_rounding_discrepancy(shares: Collection[float], decimals: int) -> bool:
    """Return whether the sum of the rounded `shares` differs from their rounded sum."""
    return abs(sum(round(share, decimals) for share in shares) - round(sum(shares), decimals)) > 1e-9


def format_p_value(value: float) -> str:
    """Format a p-value for a table cell: `.042` or `< .001`."""
    return "< .001" if value < 0.001 else format_coefficient(value, ".3f")


def format_p_statement(value: float) -> str:
    """Format a p-value for a sentence, with no-break spaces: `p = .042` or `p < .001`."""
    text = format_p_value(value) if value < 0.001 else f"= {format_p_value(value)}"
    return f"p {text}".replace(" ", "\N{NO-BREAK SPACE}")


def format_partial_share(share: float) -> str:
    """Format a share below 1 as a percentage, with enough decimals that it does not round to 100%."""
    return next(text for decimals in count(1) if float((text := f"{share:.{decimals}%}")[:-1]) < 100)
