"""Inferring which end of each preference is best. An error here would reverse every conclusion."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from surveyfa.core.errors import SurveyError
from surveyfa.core.findings import Finding
from surveyfa.core.messages import make_message
from surveyfa.core.series import FloatSeries, StrSeries
from surveyfa.core.settings import ScaleEnd, Settings
from surveyfa.reading.ambiguities import collect_proposed_changes
from surveyfa.reading.cells import format_raw_cell, is_number, normalise_key
from surveyfa.reading.plan import Ambiguity, SettingChange
from surveyfa.reading.questions.ranks import is_ranking
from surveyfa.reading.result import Coding
from surveyfa.reading.selection import NameResolver
from surveyfa.reading.words import labels
from surveyfa.reading.words.vocabulary import is_in_category


def infer_best_ends(
    outcomes: pd.DataFrame,
    codings: Mapping[str, Coding],
    wordings: Mapping[str, str],
    role_columns: Mapping[str, StrSeries],
    declared_ends: Mapping[str, ScaleEnd],
    settings: Settings,
    findings: list[Finding],
    ambiguities: list[Ambiguity],
) -> dict[str, ScaleEnd]:
    """Return the best end, "high" or "low", of each preference whose settings or labels determine it.

    Appends to `ambiguities` if the labels are inconclusive or the values look like ranks, and to `findings`
    if the low end is best or `best` contradicts the labels.
    """
    best_ends = dict(declared_ends)
    for name in outcomes.columns:
        step_labels = labels.map_steps_to_labels(codings[name].labels)
        scale_key = step_labels or _find_scale_key(wordings[name], outcomes[name])
        labelled_end = _infer_end_from_labels(scale_key, outcomes[name])
        if name in best_ends:
            if labelled_end not in (None, best_ends[name]):
                findings.append(
                    _make_overruled_finding(
                        name, scale_key, is_set_for_all=isinstance(settings.best, str) and len(best_ends) > 1
                    )
                )
        elif labelled_end:
            best_ends[name] = labelled_end
            findings += [_make_low_is_best_finding(name, scale_key)] if labelled_end == "low" else []
        elif step_labels or len(scale_key) > 1:
            ambiguities.append(
                _make_direction_ambiguity(
                    name,
                    f"The labels of '{name}' ({_format_endpoint_labels(scale_key)}) do not say which end is "
                    "best.",
                )
            )
        elif (
            is_in_category("ranking", name)
            or is_in_category("ranking", wordings[name])
            or _is_brand_ranking(outcomes[name], role_columns)
        ):
            ambiguities.append(_make_direction_ambiguity(name, f"The preference '{name}' looks like ranks."))
    return best_ends


def find_proposed_order_ambiguities(
    ambiguities: Sequence[Ambiguity], preferences: Collection[str]
) -> list[Ambiguity]:
    """Return the best-end ambiguities that would follow from accepting the proposed `answers`."""
    proposed_orders = {
        change.columns[0]: {float(step): text for step, text in enumerate(change.value, 1)}
        for change in collect_proposed_changes(ambiguities)
        if change.setting == "answers" and change.columns[0] in preferences
    }
    return [
        _make_direction_ambiguity(name, f"The labels of '{name}' do not say which end of that order is best.")
        for name, step_labels in proposed_orders.items()
        if not all(map(is_number, step_labels.values()))
        and not _infer_end_from_labels(step_labels, pd.Series(list(step_labels), dtype=float))
    ]


def _make_direction_ambiguity(name: str, reason: str) -> Ambiguity:
    alternatives = (
        (f"If the {end}est number is the best", SettingChange("best", (name,), end))
        for end in ("low", "high")
    )
    return Ambiguity(f"{reason} Set `best` to low or high.", (), tuple(alternatives))


def resolve_declared_ends(settings: Settings, preferences: list[str]) -> dict[str, ScaleEnd]:
    """Return the `best` setting as a mapping from preference column to "high" or "low"."""
    if isinstance(settings.best, str):
        return dict.fromkeys(preferences, settings.best)
    names = NameResolver(preferences, "preference")
    return {
        name: end
        for pattern, end in (settings.best or {}).items()
        for name in names.select_names([pattern], "best")
    }


def _find_scale_key(wording: str, responses: FloatSeries) -> dict[float, str]:
    """Return the labels from a key in the wording, such as "(1 = best, 5 = worst)".

    Unlike a question number, a key spans the response range, or gives an evaluative label to its minimum.
    """
    scale_key = labels.parse_scale_key(wording)
    if len(scale_key) > 1 and min(scale_key) <= responses.min() and responses.max() <= max(scale_key):
        return scale_key
    return {
        n: text
        for n, text in scale_key.items()
        if n == responses.min() and len(text.split()) <= 2 and _get_label_valence(text)
    }


def _infer_end_from_labels(step_labels: Mapping[float, str], responses: FloatSeries) -> ScaleEnd | None:
    """Return the end that the labels mark as best, or `None` if they are inconclusive."""
    if not step_labels:
        return None
    label_texts = [labels.strip_label_number(step_labels[number]) for number in sorted(step_labels)]
    if len(label_texts) == 1:
        is_upper = 2 * min(step_labels) > responses.min() + responses.max()
        direction = _get_label_valence(label_texts[0]) * (1 if is_upper else -1)
    else:
        # Both endpoints need a known valence: "not at all" is the favourable end of "annoying".
        direction = labels.infer_direction(label_texts) or (
            _get_label_valence(label_texts[-1])
            if _get_label_valence(label_texts[0]) == -_get_label_valence(label_texts[-1])
            else 0
        )
    return "high" if direction > 0 else "low" if direction < 0 else None


def _get_label_valence(label: str) -> int:
    """Return 1 for a favourable label, -1 for an unfavourable one, and 0 if it is undetermined."""
    text = normalise_key(label).strip(" .!")
    if is_in_category("low_amount", text) or is_in_category("high_amount", text):
        return 1 if is_in_category("high_amount", text) else -1
    if is_in_category("unfavourable", text):
        return 0 if is_in_category("negated", text) else -1
    return (-1 if is_in_category("negated", text) else 1) if is_in_category("favourable", text) else 0


def _is_brand_ranking(responses: FloatSeries, role_columns: Mapping[str, StrSeries]) -> bool:
    if "brand" not in role_columns:
        return False
    codes = {role: np.asarray(column.cat.codes, np.int64) for role, column in role_columns.items()}
    is_identified = (codes["brand"] >= 0) & (codes.get("respondent", codes["brand"]) >= 0)
    respondent_index = codes["respondent"][is_identified] if "respondent" in codes else None
    return is_ranking(
        np.asarray(responses, float)[is_identified], codes["brand"][is_identified], respondent_index
    )


def _format_endpoint_labels(step_labels: Mapping[float, str]) -> str:
    return ", ".join(
        f"{format_raw_cell(n)} = {step_labels[n].strip()}"
        for n in dict.fromkeys((min(step_labels), max(step_labels)))
    )


def _make_low_is_best_finding(name: str, step_labels: Mapping[float, str]) -> Finding:
    message = make_message(
        "The lowest number of “{column}” is the best, by its labels ({ends}). Its means are as coded, and "
        "everything else counts a lower number as preferred.",
        column=name,
        ends=_format_endpoint_labels(step_labels),
    )
    return Finding("low-is-best", message, (name,), "note")


def _make_overruled_finding(name: str, step_labels: Mapping[float, str], is_set_for_all: bool) -> Finding:
    """Return the warning that `best` contradicts the column's labels.

    Raises `SurveyError` instead if one value of `best` was set for several preferences.
    """
    if is_set_for_all:
        raise SurveyError(
            f"`best` has one value for all preferences, but the labels of '{name}' "
            f"({_format_endpoint_labels(step_labels)}) indicate the opposite end."
            ' Set it by column, such as --best "rank=low", or best = { rank = "low" } in a study file.'
        )
    message = make_message(
        "`best` was followed for “{column}”, although its labels ({ends}) suggest the other end. If that is "
        "a mistake, every conclusion is backwards.",
        column=name,
        ends=_format_endpoint_labels(step_labels),
    )
    return Finding("best-overruled", message, (name,))
