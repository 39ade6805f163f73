"""Font family lists for pages and figures, and the error for a character that no font covers."""

import sys
import unicodedata
from collections.abc import Iterable

from surveyfa.core.errors import SurveyError
from surveyfa.core.messages import Language

LATIN_FAMILIES = ("Noto Sans", "Segoe UI", "Helvetica Neue", "Arial", "DejaVu Sans")
_JAPANESE = ("Noto Sans CJK JP", "Noto Sans JP", "Hiragino Sans", "Yu Gothic", "Meiryo")
_TAIWANESE = ("Noto Sans CJK TC", "Noto Sans TC", "PingFang TC", "Microsoft JhengHei")
_SERIF = ("Times New Roman", "Liberation Serif", "Noto Serif")
_MINCHO = ("Yu Mincho", "Hiragino Mincho ProN", "MS Mincho", "Noto Serif CJK JP")
_KAI = ("DFKai-SB", "BiauKai", "Kaiti TC", "Noto Serif CJK TC")
_EAST_ASIAN_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "IDEOGRAPHIC", "FULLWIDTH", "BOPOMOFO")


def get_font_families(lang: Language) -> tuple[str, ...]:
    """Return the sans-serif font families for `lang`, in order of preference.

    Text in a figure has no language tag, so this order selects the regional glyph variants.
    """
    return LATIN_FAMILIES + (_TAIWANESE + _JAPANESE if lang == "zh-Hant" else _JAPANESE + _TAIWANESE)


def format_css_families(lang: Language, serif: bool = False) -> str:
    """Return the CSS `font-family` value for `lang`, with serif families first if `serif`."""
    serif_families = _SERIF + (_KAI + _MINCHO if lang == "zh-Hant" else _MINCHO + _KAI) if serif else ()
    return ", ".join([*(f"'{family}'" for family in serif_families + get_font_families(lang)), "sans-serif"])


def make_missing_font_error(characters: Iterable[str], output: str, extra_advice: str = "") -> SurveyError:
    """Return the error that no installed font covers `characters`, naming the fonts to install."""
    missing = sorted(set(characters))
    examples = ", ".join(f"{character} (U+{ord(character):04X})" for character in missing[:5])
    suggested_fonts = " and ".join(dict.fromkeys(map(_suggest_font, missing)))
    return SurveyError(
        f"No installed font covers {examples}, so {output} would show empty boxes. Install "
        f"{suggested_fonts}, or change that text.{extra_advice} HTML and Excel output does not need the font."
    )


def _suggest_font(character: str) -> str:
    """Return a font that covers `character`, with this platform's installation command if known."""
    name = unicodedata.name(character, "")
    if name.startswith(_EAST_ASIAN_SCRIPTS):
        font, debian_package, brew_cask = "Noto Sans CJK", "fonts-noto-cjk", "font-noto-sans-cjk"
    elif unicodedata.category(character).startswith("S"):
        font, debian_package, brew_cask = "Symbola", "fonts-symbola", "font-symbola"
    elif name:
        font, debian_package, brew_cask = f"Noto Sans {name.split()[0].title()}", "fonts-noto-core", None
    else:
        return "the font that the text was written for"
    if sys.platform == "linux":
        return f"{font} (on Debian and Ubuntu: sudo apt install {debian_package})"
    return f"{font} (brew install --cask {brew_cask})" if brew_cask and sys.platform == "darwin" else font
