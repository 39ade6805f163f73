"""Update templates/locales/*.json with the messages in the code and the templates.

Run it after changing a `make_message(...)` call, and fill in each empty translation that it lists.
Translations of messages that no longer exist are dropped.
"""

import ast
import json
from collections.abc import Iterator
from pathlib import Path

from jinja2 import Environment
from jinja2.ext import extract_from_ast

ROOT = Path(__file__).resolve().parents[1]
LOCALES_DIRECTORY = ROOT / "surveyfa" / "templates" / "locales"
LANGUAGES = ("ja", "zh-Hant")
FORM_COUNT_BY_FUNCTION = {"make_message": 1, "make_plural_message": 2, "say": 1}
"""`say` is the templates' name for `make_message`."""
NOTE = "Model-written translations. No native speaker has reviewed them."


def collect_messages() -> dict[str, tuple[tuple[str, ...], str]]:
    """Map each English template to its singular and plural forms and the first file that uses it."""
    messages: dict[str, tuple[tuple[str, ...], str]] = {}
    for directory, pattern, extract in (
        ("surveyfa", "*.py", _extract_from_python),
        ("surveyfa/templates", "*.html", _extract_from_jinja),
    ):
        for source_path in sorted(
            path.relative_to(ROOT).as_posix() for path in (ROOT / directory).rglob(pattern)
        ):
            for forms in extract((ROOT / source_path).read_text(encoding="utf-8")):
                messages.setdefault(forms[0], (forms, source_path))
    return messages


def _extract_from_python(source: str) -> Iterator[tuple[str, ...]]:
    """Yield each message's singular form and any plural form, in source order."""
    calls = [
        n for n in ast.walk(ast.parse(source)) if isinstance(n, ast.Call) and isinstance(n.func, ast.Name)
    ]
    for call in sorted(calls, key=lambda call: (call.lineno, call.col_offset)):
        if form_count := FORM_COUNT_BY_FUNCTION.get(call.func.id):
            yield tuple(map(ast.literal_eval, call.args[:form_count]))


def _extract_from_jinja(source: str) -> Iterator[tuple[str, ...]]:
    for _, function, forms in extract_from_ast(
        Environment().parse(source), list(FORM_COUNT_BY_FUNCTION), babel_style=False
    ):
        yield forms[: FORM_COUNT_BY_FUNCTION[function]]


def read_catalogue(lang: str) -> dict[str, str]:
    """Return the translations by English template."""
    return json.loads((LOCALES_DIRECTORY / f"{lang}.json").read_bytes())["translations"]


def update_catalogue(lang: str) -> list[str]:
    """Rewrite one catalogue, and return the messages that it has no translation for."""
    old_translations = read_catalogue(lang)
    translations = {english: old_translations.get(english, "") for english in collect_messages()}
    text = json.dumps({"note": NOTE, "translations": translations}, ensure_ascii=False, indent=1)
    (LOCALES_DIRECTORY / f"{lang}.json").write_text(f"{text}\n", encoding="utf-8", newline="\n")
    return [english for english, translation in translations.items() if not translation]


if __name__ == "__main__":
    for language in LANGUAGES:
        for message in update_catalogue(language):
            print(f"{language}.json lacks: {message!a}")
