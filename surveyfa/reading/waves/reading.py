"""Read a later wave with the first study's layout and codings."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtri

from surveyfa.core.errors import SurveyError
from surveyfa.core.findings import Finding
from surveyfa.core.messages import format_list, make_message
from surveyfa.core.settings import Settings
from surveyfa.reading.cells import format_raw_cell
from surveyfa.reading.formats.opening import Source, get_source_path, open_sheet
from surveyfa.reading.layouts.rows import TableLayout
from surveyfa.reading.layouts.table import SheetTable
from surveyfa.reading.questions import scales
from surveyfa.reading.questions.coding import QuestionCoder
from surveyfa.reading.questions.items import Declarations
from surveyfa.reading.questions.profiles import ColumnProfile
from surveyfa.reading.result import Coding, Responses
from surveyfa.reading.selection import NameResolver, format_name_range
from surveyfa.reading.thresholds import ONE_SIDED_ALPHA, SAMPLE_ROW_COUNT
from surveyfa.reading.waves.direction import detect_reflected_items, detect_reflected_means
from surveyfa.reading.waves.matching import match_items
from surveyfa.reading.waves.mismatches import make_mismatch_finding, raise_on_mismatches
from surveyfa.reading.waves.scale import detect_range_excess, detect_scale_changes, group_items_by_scale
from surveyfa.reading.waves.scorer import Scorer
from surveyfa.reading.words import labels


def read_wave(source: Source, scorer: Scorer, settings: Settings) -> Responses:
    """Read a later wave with the items, codings and brand layout that are stored in `scorer`.

    A mismatch with the first study raises `SurveyError`, or is a warning if `check_wave` is False.
    """
    with open_sheet(source, settings) as sheet:
        table = SheetTable(sheet)
        layout = TableLayout(
            table, _make_wave_settings(NameResolver(table.names), scorer, settings), strict=False
        )
        column_by_item, findings = match_items(scorer.wordings, layout.table, settings.check_wave)
        columns = layout.load_columns(list(column_by_item.values()))
        declarations, coder = Declarations(layout.names, layout.settings), QuestionCoder()
        # Ignore the wave's category order: in a small sample it need not match the first study's scale.
        profiles = {
            item: declarations.make_item_profile(name, replace(columns[name], is_ordered=False))
            for item, name in column_by_item.items()
        }
        _reject_unmapped_labels(profiles, scorer)
        mismatches = [
            finding
            for item, profile in profiles.items()
            for finding in _check_value_labels(item, scorer.codings[item], profile)
        ]
        codings = {item: _extend_coding(item, scorer, profile, coder) for item, profile in profiles.items()}
        codings = _widen_response_ranges(codings, profiles, scorer, mismatches)
        if settings.check_wave:
            raise_on_mismatches(mismatches)
        wordings = {item: layout.table.wordings.get(name, item) for item, name in column_by_item.items()}
        findings += (
            coder.make_findings()
            + _check_respondent_column(layout, scorer)
            + _check_screening_settings(scorer, settings)
        )
        coding_by_column = {column_by_item[item]: coding for item, coding in codings.items()}
        responses = layout.build_responses(
            coding_by_column, pd.DataFrame(index=layout.table.index), wordings, findings
        )
    responses.data.columns = pd.Index(list(column_by_item))
    brand_findings = _check_new_brands(responses, scorer)
    mismatches = mismatches or _compare_distributions(responses, scorer)
    if settings.check_wave:
        raise_on_mismatches(mismatches)
    findings = [*responses.findings, *mismatches, *brand_findings]
    return replace(responses, codings=codings, findings=tuple(findings), path=get_source_path(source))


def _compare_distributions(responses: Responses, scorer: Scorer) -> list[Finding]:
    """Return the mismatches of the first check that fails: scale, reflected means, reflected items.

    Each check is valid only if the earlier ones pass. A large wave is subsampled by respondent.
    """
    row_indices = np.flatnonzero(responses.data.notna().any(axis=1))
    if scorer.brand_positions is not None and responses.brand is not None:
        row_indices = row_indices[responses.brand.iloc[row_indices].isin(scorer.brand_positions.index)]
    respondent_index = (
        row_indices
        if responses.respondent is None
        else responses.respondent.cat.codes.to_numpy()[row_indices]
    )
    respondent_index = pd.factorize(respondent_index)[0]
    if not len(row_indices):
        return []
    is_sampled = respondent_index % (respondent_index.max() // SAMPLE_ROW_COUNT + 1) == 0
    data = responses.data.iloc[row_indices[is_sampled]]
    respondent_index = pd.factorize(respondent_index[is_sampled])[0]
    respondent_counts = data.notna().groupby(respondent_index).any().sum()
    return (
        detect_scale_changes(data, respondent_counts, scorer)
        or detect_reflected_means(data, respondent_counts, scorer)
        or detect_reflected_items(data, respondent_index, scorer)
    )


def _make_wave_settings(names: NameResolver, scorer: Scorer, settings: Settings) -> Settings:
    """Return settings with the first study's layout, and the roles that are required or present."""
    respondent = settings.respondent or names.find_name(scorer.respondent or "")
    wide = settings.wide or scorer.wide
    if scorer.centred and wide is None and respondent is None:
        raise SurveyError(
            f"The new rows require the `respondent` column '{scorer.respondent}', because each respondent's "
            "mean is subtracted before scoring, as it was in the first study."
        )
    brand = None if wide else settings.brand or names.find_name(scorer.brand or "")
    if scorer.centred and not (wide or brand):
        raise SurveyError(
            f"The new rows require the `brand` column '{scorer.brand}', because a respondent's mean depends "
            "on which brands they rated."
        )
    known_brands = () if scorer.brand_positions is None else scorer.brand_positions.index
    return Settings(
        items=scorer.weights.index,
        respondent=respondent,
        brand=brand,
        brand_names={name: name for name in known_brands} | {**scorer.brand_names, **settings.brand_names},
        wide=wide,
        wave=names.find_name(scorer.wave or "") if wide or brand else None,
        answers=settings.answers,
        missing_values=settings.missing_values,
        where=settings.where,
    ).model_copy(update={"keep_brands": scorer.keep_brands})


def _reject_unmapped_labels(profiles: Mapping[str, ColumnProfile], scorer: Scorer) -> None:
    """Raise `SurveyError` if the wave has text labels where the first study had only numbers.

    Those numbers do not show which end of the scale was "agree".
    """
    text_profiles = {
        item: profile
        for item, profile in profiles.items()
        if profile.kind == "words" and not profile.labels and not scorer.codings[item].labels
    }
    rating_labels = sorted(
        {
            text
            for profile in text_profiles.values()
            for text in profile.text_counts
            if labels.is_rating_label(text)
        }
    )
    if (
        rating_labels
        and len(candidate_codings := labels.find_numberings(rating_labels)) == 1
        and labels.is_complete_set(rating_labels)
    ):
        order = ",".join(sorted(rating_labels, key=candidate_codings[0].__getitem__))
        raise SurveyError(
            f"The responses in {format_name_range(list(text_profiles))} are text, but the first study had "
            "only numbers. "
            f'Set `answers` to the labels in the order of those numbers, such as --answers "{order}".'
        )


def _check_respondent_column(layout: TableLayout, scorer: Scorer) -> list[Finding]:
    """Return a warning if the first study's `respondent` column is absent from the wave."""
    if scorer.respondent is None or layout.settings.respondent is not None:
        return []
    message = make_message(
        "There is no column “{column}”, so the scores have no IDs. Set `respondent` to the column that "
        "has them.",
        column=scorer.respondent,
    )
    return [Finding("no-column", message)]


def _check_screening_settings(scorer: Scorer, settings: Settings) -> list[Finding]:
    """Return a note for each of `where` and `exclude` that screened the first study but is unset now.

    They are not reapplied, since a filter such as `wave` = 1 may concern that study alone.
    """
    messages = {
        "where": make_message(
            "The first study kept only some rows by `where`. Set it again to screen these rows."
        ),
        "exclude": make_message("The first study left out rows by `exclude`. Such rows are scored here."),
    }
    unset = [name for name in scorer.screened_by if not getattr(settings, name)]
    return [Finding("not-screened", messages[name], level="note") for name in unset]


def _check_new_brands(responses: Responses, scorer: Scorer) -> list[Finding]:
    """Return a note on brands that the first study lacked. Raise `SurveyError` if all are new."""
    if scorer.brand_positions is None or responses.brand is None:
        return []
    rated_brands = list(responses.brand[responses.data.notna().any(axis=1)].unique())
    new_brands = tuple(brand for brand in rated_brands if brand not in scorer.brand_positions.index)
    if new_brands and len(new_brands) == len(rated_brands):
        raise SurveyError(
            f"None of the brands ({format_list(new_brands)}) is one of the first study's "
            f"({format_list(list(scorer.brand_positions.index))}), which are the reference for the scores. "
            "Map any alternative spellings in `brand_names`."
        )
    message = make_message(
        "These brands were not in the first study: {brands}. Each is scored against the old brands that the "
        "same respondent rated, and moves none of them. If one is an old brand, say so in `brand_names`.",
        brands=new_brands,
    )
    return [Finding("new-brands", message, new_brands, "note")] if new_brands else []


def _extend_coding(item: str, scorer: Scorer, profile: ColumnProfile, coder: QuestionCoder) -> Coding:
    """Return the first study's coding of `item`, with the wave's extra labels and its missing codes.

    `profile` and `coder` are updated in place.
    """
    old_coding = scorer.codings[item]
    code_by_label = {labels.normalise_label(text): number for text, number in old_coding.labels.items()}
    profile.mark_missing([*old_coding.missing, *filter(labels.is_missing_label, profile.text_counts)])
    profile.missing_counts = {
        cell: count
        for cell, count in profile.missing_counts.items()
        if labels.normalise_label(format_raw_cell(cell)) not in code_by_label
    }
    if old_coding.scale:
        coder.record_coding(
            profile,
            old_coding.scale,
            scales.find_codes_outside_scale(old_coding.scale, profile.number_counts),
        )
    else:
        normal_quantiles = ndtri([ONE_SIDED_ALPHA, 1 - ONE_SIDED_ALPHA])
        expected_range = (scorer.means[item] + normal_quantiles * scorer.deviations[item]).tolist()
        # Include the first study's range, since a small wave underestimates the measure's range.
        value_counts = profile.number_counts | dict.fromkeys(expected_range, 1)
        coder.record_coding(profile, None, scales.find_isolated_codes(value_counts, expected_range[1]))
    new_labels = {
        text: number
        for text, number in profile.labels.items()
        if labels.normalise_label(text) not in code_by_label
    }
    return replace(
        old_coding, labels={**new_labels, **old_coding.labels}, missing=coder.codings[profile.name].missing
    )


def _widen_response_ranges(
    codings: dict[str, Coding],
    profiles: Mapping[str, ColumnProfile],
    scorer: Scorer,
    mismatches: list[Finding],
) -> dict[str, Coding]:
    """Return `codings` with each response range that the wave exceeds widened. Extend `mismatches`.

    Both endpoints move equally, so that reverse-keying is unchanged.
    """
    for scale, items in group_items_by_scale(scorer).items():
        value_counts_by_item = {
            item: profiles[item].number_counts for item in items if not profiles[item].labels
        }
        if not scale:
            continue
        excess, findings = detect_range_excess(scale, value_counts_by_item)
        if findings:
            excess = excess if math.isfinite(excess) else 0
            widened_scale = (scale[0] - excess, scale[1] + excess)
            codings = codings | {item: replace(codings[item], scale=widened_scale) for item in items}
            mismatches += findings
    return codings


def _check_value_labels(item: str, old_coding: Coding, profile: ColumnProfile) -> list[Finding]:
    """Return a mismatch if a value label has another code than it had in the first study."""
    if profile.scale and profile.scale != old_coding.scale:
        raise SurveyError(
            f"The `answers` for '{profile.name}' give a scale of {profile.scale[0]:g} to "
            f"{profile.scale[1]:g}, which does not match the scale of the first study."
        )
    code_by_label = {labels.normalise_label(text): number for text, number in old_coding.labels.items()}
    for code, label in profile.column.value_labels.items():
        old_code = code_by_label.get(labels.normalise_label(label))
        if old_code is not None and old_code != profile.labels.get(
            format_raw_cell(code), code_by_label.get(format_raw_cell(code), code)
        ):
            message = make_message(
                "In {column} the answer “{label}” has the code {code}, but it counted as {before} in the "
                "first study. If only the scale's direction differs, set `answers` to the labels in the old "
                "order.",
                column=profile.name,
                label=label,
                code=format_raw_cell(code),
                before=old_code,
            )
            return [make_mismatch_finding(message, [item])]
    return []
