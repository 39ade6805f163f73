"""Loading and matching the TOML lexicons in this package."""

import re
import tomllib
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from typing import Any


@cache
def load_lexicon(name: str) -> dict[str, Any]:
    """Return the parsed contents of `name`.toml in this package."""
    return tomllib.loads((files("surveyfa.reading.words") / f"{name}.toml").read_text(encoding="utf-8"))


def compile_alternatives(patterns: Iterable[str]) -> re.Pattern[str]:
    """Return a case-insensitive pattern that matches any of `patterns`, or nothing if it is empty."""
    return re.compile("|".join(patterns) or "(?!)", re.IGNORECASE)


def is_in_category(category: str, text: str) -> bool:
    """Return whether all of `text` matches a pattern listed under `category` in words.toml."""
    return bool(_compile_category(category).fullmatch(text))


@cache
def _compile_category(category: str) -> re.Pattern[str]:
    return compile_alternatives(load_lexicon("words")[category])
