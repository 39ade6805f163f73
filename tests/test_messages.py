"""Message formatting and the translation catalogues.

If a catalogue test fails, run `python tools/update_catalogues.py` and translate what it lists.
"""

import re
import runpy
from string import Formatter

import pytest
from support import ROOT

from surveyfa.core.messages import make_message, make_plural_message

CATALOGUE_TOOL = runpy.run_path(str(ROOT / "tools" / "update_catalogues.py"))


def extract_placeholders(template):
    format_fields = {(name, spec) for _, name, spec, _ in Formatter().parse(template) if name}
    return format_fields | set(re.findall(r"`\w+`", template))


@pytest.mark.parametrize("lang", CATALOGUE_TOOL["LANGUAGES"])
def test_a_catalogue_is_complete_and_current(lang):
    translations, messages = CATALOGUE_TOOL["read_catalogue"](lang), CATALOGUE_TOOL["collect_messages"]()
    assert set(translations) == set(messages)
    assert [english for english, translation in translations.items() if not translation] == []
    assert [
        e
        for e, translation in translations.items()
        if extract_placeholders(translation) != extract_placeholders(messages[e][0][-1])
    ] == []


def test_counts_and_lists_follow_the_language():
    assert [str(make_plural_message("{count} $factor", "{count} $factors", n)) for n in (1, 2)] == [
        "1 factor",
        "2 factors",
    ]
    assert make_plural_message("{count} $factor", "{count} $factors", 2).render_text("ja") == "2因子"
    assert (
        make_message("{list}", list=list("abcdefghijk")).render_text("zh-Hant")
        == "a、b、c、d、e、f、g、h及其他3項"
    )


def test_component_terminology_replaces_only_marked_terms():
    message = make_message("$Factors: set `factors` for factor analysis of {factor}.", factor="my factor")
    assert (
        message.render_text(components=True) == "Components: set `factors` for factor analysis of my factor."
    )


def test_every_factor_is_marked_unless_it_is_a_term_of_factor_analysis():
    """Without the `$` marker, "factor" is not replaced by "component" in a PCA report."""
    unmarked = re.compile(r"(?<![`{_$-])(?<!ommon )\b[Ff]actors?\b(?! analysis)")
    exploratory = [
        english
        for english, (_, source_path) in CATALOGUE_TOOL["collect_messages"]().items()
        if "confirmation" not in source_path and "manuscript" not in source_path
    ]
    assert list(filter(unmarked.search, exploratory)) == []
