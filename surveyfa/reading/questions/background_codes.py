"""Missing-value codes of a background column, which is one named in `group`, `compare` or `where`."""

from collections.abc import Collection
from typing import NamedTuple

from surveyfa.core.cutoffs import MIN_CELL_SIZE
from surveyfa.core.findings import Finding
from surveyfa.core.messages import make_message
from surveyfa.reading.cells import Cell, format_raw_cell, normalise_key
from surveyfa.reading.formats.columns import RawColumn
from surveyfa.reading.plan import Ambiguity, SettingChange
from surveyfa.reading.questions import scales
from surveyfa.reading.questions.coding import QuestionCoder
from surveyfa.reading.questions.column_recoding import make_column_profile
from surveyfa.reading.questions.grouping import ColumnGroup
from surveyfa.reading.questions.profiles import ColumnDeclaration, ColumnProfile

MAX_CODE_SHARE = 0.1
"""An 8 or 9 in more than this share of the rows may be a group, so it is reported as ambiguous."""


class BackgroundCodes(NamedTuple):
    """A background column's missing-value codes, with the ambiguities and findings about them."""

    missing: list[Cell]
    ambiguities: list[Ambiguity]
    findings: list[Finding]


def find_background_codes(
    name: str, column: RawColumn, declaration: ColumnDeclaration, named_groups: Collection[str]
) -> BackgroundCodes:
    """Return the cell values of a background column that mean missing, by the rules for items.

    A code that has a value label or is in `named_groups` remains a group. A code that would be ambiguous in
    an item is ambiguous here too, unless fewer than `MIN_CELL_SIZE` rows have it.
    """
    profile = make_column_profile(name, column, declaration)
    known_codes = [cell for cell, count in profile.missing_counts.items() if count]
    counts, group_keys = dict(profile.number_counts), set(map(normalise_key, named_groups))
    inferred_codes, ambiguous_codes = _infer_missing_codes(profile)

    def is_named_group(cell: Cell) -> bool:
        return bool(
            {
                normalise_key(format_raw_cell(cell)),
                normalise_key(column.value_labels.get(cell, format_raw_cell(cell))),
            }
            & group_keys
        )

    inferred_codes = [code for code in inferred_codes if counts.get(code) and code not in column.value_labels]
    inferred_codes = [code for code in inferred_codes if not is_named_group(code)]
    is_frequent = {code: counts[code] > MAX_CODE_SHARE * sum(counts.values()) for code in inferred_codes}
    ambiguous_codes |= {
        code for code in inferred_codes if is_frequent[code] and 0 < code <= scales.MAX_RATING
    }
    codes_to_confirm = tuple(
        code for code in inferred_codes if code in ambiguous_codes and counts[code] >= MIN_CELL_SIZE
    )
    undeclared_codes = [
        cell for cell in known_codes if cell not in declaration.missing and not is_named_group(cell)
    ]
    undeclared_codes += [code for code in inferred_codes if code not in ambiguous_codes]
    ambiguities = [_make_code_ambiguity(name, codes_to_confirm, counts)] if codes_to_confirm else []
    findings = [_make_missing_codes_finding(name, column, undeclared_codes)] if undeclared_codes else []
    return BackgroundCodes([*declaration.missing, *undeclared_codes], ambiguities, findings)


def _infer_missing_codes(profile: ColumnProfile) -> tuple[list[float], set[float]]:
    """Return the numbers inferred to be missing-value codes, and the ambiguous subset of them."""
    if profile.kind in ("words", "free text"):
        return sorted(profile.number_counts.keys() & scales.UNAMBIGUOUS_CODES), set()
    coder, known_codes = QuestionCoder(), set(profile.missing_counts)
    changes = [
        change
        for ambiguity in coder.infer_codings(ColumnGroup([profile], None), [])
        for change in ambiguity.proposed
    ]
    codes = [cell for cell in coder.codings[profile.name].missing if cell not in known_codes]
    ambiguous_codes = {
        code for change in changes if change.setting == "missing_values" for code in change.value
    }
    return [code for code in codes if not isinstance(code, str)], ambiguous_codes


def _make_code_ambiguity(name: str, codes: tuple[float, ...], counts: dict[float, int]) -> Ambiguity:
    """Return the ambiguity that proposes `codes` for `missing_values`."""
    return Ambiguity(
        f"In {name}, {' or '.join(map(format_raw_cell, codes))} ({sum(counts[code] for code in codes):,} of "
        f"{sum(counts.values()):,} rows) may be a missing-value code, and not a group. It is proposed for "
        "`missing_values`. A code listed in `group_names` remains a group.",
        (SettingChange("missing_values", (name,), codes),),
        (("If it is a group", SettingChange("scale", (name,), (min(counts), max(counts)))),),
    )


def _make_missing_codes_finding(name: str, column: RawColumn, codes: list[Cell]) -> Finding:
    message = make_message(
        "In “{column}”, {codes} was read as no answer. If it is a group, name it in `group_names`.",
        column=name,
        codes=[column.value_labels.get(code) or format_raw_cell(code) for code in codes],
    )
    return Finding("missing-codes", message, (name,), "note")
