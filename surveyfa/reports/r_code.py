"""R source generation: identifiers, literals and line wrapping."""

import json
import re
import textwrap
from collections.abc import Iterable
from itertools import count

MAX_LINE_LENGTH = 88
R_IDENTIFIER = re.compile(
    r"(?!(if|else|repeat|while|function|for|in|next|break|TRUE|FALSE|NULL|Inf|NaN|NA|NA_[a-z]+_)$)"
    r"[A-Za-z][A-Za-z0-9_.]*"
)
"""Matches a name that R and lavaan accept in any locale, and that is not a reserved word."""


def make_unique_name(name: str, used_names: set[str]) -> str:
    """Return `name` with underscores appended until it is unique, and add it to `used_names`."""
    name = next(candidate for n in count() if (candidate := name + "_" * n) not in used_names)
    used_names.add(name)
    return name


def format_vector(values: Iterable[str | float]) -> str:
    """Return `values` as an R `c(...)` expression, to be passed through `wrap_code_line`."""
    return f"c({', '.join(map(format_literal, values))})"


def format_literal(value: str | float) -> str:
    """Return `value` as an R literal. JSON strings are valid R strings.

    Spaces become NUL, so that `wrap_code_line`, which restores them, does not break a line there.
    """
    return (
        json.dumps(value, ensure_ascii=False).replace(" ", "\0")
        if isinstance(value, str)
        else f"{value:.15g}"
    )


def wrap_code_line(line: str) -> str:
    """Wrap `line` only after commas and plus signs, where both R and lavaan continue a statement."""
    protected_line = re.sub(r"(?<=[^,+ ]) ", "\0", line)
    lines = textwrap.wrap(
        protected_line,
        MAX_LINE_LENGTH,
        subsequent_indent="    ",
        break_long_words=False,
        break_on_hyphens=False,
    )
    return "\n".join(lines).replace("\0", " ")
