"""Parse a sheet's header: title rows, a survey platform's extra rows, and the column names."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import zip_longest

from surveyfa.core.errors import SurveyError
from surveyfa.core.findings import Finding
from surveyfa.core.messages import make_message, make_plural_message
from surveyfa.reading.cells import clean_text, is_blank, is_number, normalise_text, split_stem_and_row
from surveyfa.reading.formats.sheet import Sheet, get_nonblank_cells
from surveyfa.reading.thresholds import MIN_EVIDENCE_COUNT, SAMPLE_COLUMN_COUNT
from surveyfa.reading.words import vocabulary
from surveyfa.reading.words.labels import is_known_label, is_rating_label

type TextRow = list[str]

_NO_ROW_TEXT = ("", "Response", "Open-Ended Response")
_UNNAMED = re.compile(r"Unnamed: \d+")  # pandas' name for a blank header


@dataclass(frozen=True, eq=False)
class SurveyPlatform:
    """A survey platform's export format: an entry of platforms.toml, which documents the fields."""

    name: str
    markers: re.Pattern[str]
    min_marker_count: int

    metadata: re.Pattern[str]
    extra_row: re.Pattern[str]
    second_row: str | None = None
    status_column: str | None = None
    invalid_statuses: tuple[str, ...] = ()


@dataclass(frozen=True)
class SheetHeader:
    """A sheet's column names, wordings and metadata columns, and the platform that exported it."""

    names: list[str]
    wordings: dict[str, str]
    metadata: frozenset[str]
    start_row: int
    """The index of the first data row."""
    status_column: str | None
    platform: SurveyPlatform | None
    findings: list[Finding]


def read_header(sheet: Sheet) -> SheetHeader:
    """Locate and parse the header rows of `sheet`. Without a header, the columns are named V1, V2…"""
    header_index = 0 if sheet.has_column_names else _find_header_row(sheet)
    first_row, *rows_below = sheet.head_rows[header_index:]
    first_row = first_row if sheet.has_column_names else [clean_text(cell) for cell in first_row]
    if not sheet.has_column_names and _is_data_row(first_row):
        message = make_message("The file has no header row, so its columns were named V1, V2 and so on.")
        names = [f"V{number}" for number in range(1, len(first_row) + 1)]
        return SheetHeader(names, {}, frozenset(), header_index, None, None, [Finding("no-header", message)])
    platform = _detect_platform(first_row, rows_below)
    extra_row_indices = [
        i for i, row in enumerate(rows_below[:2]) if platform and any(map(platform.extra_row.match, row))
    ]
    has_second_row = extra_row_indices == [1] or (
        not extra_row_indices and _has_second_header_row(first_row, rows_below, platform)
    )
    second_row = _pad_row(rows_below[0] if has_second_row else sheet.wordings, len(first_row))
    if has_second_row and platform and platform.second_row == "row":
        first_row, second_row = _join_stems_and_rows(first_row, second_row)
    elif has_second_row and len(set(first_row)) <= len(set(second_row)) / 2:
        # The first row holds only section titles.
        first_row, second_row = second_row, _pad_row([], len(first_row))
    elif header_index and len(get_nonblank_cells(sheet.head_rows[header_index - 1])) > 1:
        # A header cell that is merged across two rows has its text in the upper row.
        row_above = _pad_row(sheet.head_rows[header_index - 1], len(first_row))
        first_row = [name or cell_above for name, cell_above in zip(first_row, row_above, strict=True)]
    if has_second_row:
        _reject_expanded_export(sheet, second_row, rows_below)
    names, renumbered_names = _make_unique_names(first_row)
    # Legacy Qualtrics exports name the metadata columns V1 to V10, with the real names in the second row.
    platform_names = {
        name: wording if wording and re.fullmatch(r"V\d+", name) else name
        for name, wording in zip(names, second_row, strict=True)
    }
    metadata = {
        name
        for name, platform_name in platform_names.items()
        if platform and platform.metadata.fullmatch(platform_name)
    }
    auxiliary_columns = {
        name
        for name, wording in zip(names, second_row, strict=True)
        if _is_auxiliary_column(name) or _is_auxiliary_column(wording)
    }
    start_row = header_index + 1 + has_second_row + len(extra_row_indices)
    status_columns = (
        name
        for name, platform_name in platform_names.items()
        if platform and platform_name == platform.status_column
    )
    return SheetHeader(
        names,
        {name: wording for name, wording in zip(names, second_row, strict=True) if wording},
        frozenset(metadata | auxiliary_columns),
        start_row,
        next(status_columns, None),
        platform,
        _make_header_findings(platform, start_row, renumbered_names),
    )


def _reject_expanded_export(sheet: Sheet, wordings: TextRow, rows_below: list[TextRow]) -> None:
    """Raise `SurveyError` for an export with one column per response option of each question."""
    options_by_stem: dict[str, dict[str, list[str]]] = {}
    for wording, cells in zip(wordings, zip_longest(*rows_below[1:], fillvalue=""), strict=False):
        if (parts := split_stem_and_row(wording)) and len(set(get_nonblank_cells(cells))) <= 1:
            options_by_stem.setdefault(parts[0], {})[parts[1]] = list(cells)
    option_set_counts = Counter(
        tuple(options)
        for options in options_by_stem.values()
        if any(map(is_rating_label, options))
        and max(len(get_nonblank_cells(cells)) for cells in zip(*options.values(), strict=True)) == 1
    )
    if any(len(options) > 2 and count > 2 for options, count in option_set_counts.items()):
        raise SurveyError(
            f"{sheet.name} has one column per response option. Export it again with one column per question: "
            "in SurveyMonkey, set Columns to Condensed."
        )


def _is_auxiliary_column(text: str) -> bool:
    """Return whether a header, or its grid row, denotes a write-in box or an attention check."""
    return vocabulary.is_in_category("auxiliary", (split_stem_and_row(text) or ("", text))[1])


def _pad_row(cells: Sequence[str | None], width: int) -> TextRow:
    """Return the cleaned `cells`, truncated or padded with "" to `width`."""
    return [clean_text(cell or "") for cell in cells[:width]] + [""] * (width - len(cells))


@cache
def _load_platforms() -> list[SurveyPlatform]:
    return [
        SurveyPlatform(
            name,
            vocabulary.compile_alternatives(entry["markers"]),
            entry["min_marker_count"],
            vocabulary.compile_alternatives(entry["markers"] + entry["metadata"]),
            vocabulary.compile_alternatives([entry["extra_row"]] if "extra_row" in entry else []),
            entry.get("second_row"),
            entry.get("status_column"),
            tuple(entry.get("invalid_statuses", ())),
        )
        for name, entry in vocabulary.load_lexicon("platforms").items()
    ]


def _detect_platform(first_row: TextRow, rows_below: list[TextRow]) -> SurveyPlatform | None:
    """Return the survey platform whose export format the header rows match, or None."""
    names = rows_below[0] if first_row[:2] == ["V1", "V2"] and rows_below else first_row
    scores = {
        platform: sum(map(bool, map(platform.markers.fullmatch, names))) for platform in _load_platforms()
    }
    for platform in scores:
        if any(platform.extra_row.match(cell) for row in rows_below[:2] for cell in row[:3]):
            return platform
        if platform.second_row == "row" and rows_below and _has_response_subheader(rows_below):
            return platform
        # An ID column is common in any file, so it counts only if it is blank in a second header row.
        if platform.second_row == "row" and not (
            rows_below and get_nonblank_cells(rows_below[0]) and not clean_text(rows_below[0][0])
        ):
            scores[platform] -= 1
    return max(
        (platform for platform in scores if scores[platform] >= platform.min_marker_count),
        key=scores.__getitem__,
        default=None,
    )


def _has_response_subheader(rows_below: list[TextRow]) -> bool:
    """Return whether the second row has SurveyMonkey's "Response" cells.

    They identify the platform even if its metadata columns were deleted.
    """
    later_cells = {clean_text(cell) for row in rows_below[1:] for cell in row}
    return any(
        clean_text(cell) in _NO_ROW_TEXT[1:] and clean_text(cell) not in later_cells for cell in rows_below[0]
    )


def _find_header_row(sheet: Sheet) -> int:
    """Return the index of the first row over half as full as the fullest, or with question stems."""
    cell_counts = [len(get_nonblank_cells(row)) for row in sheet.head_rows]
    if not any(cell_counts):
        raise SurveyError(f"{sheet.name} is empty.")
    max_count = max(cell_counts)
    for row_index, (row, count) in enumerate(zip(sheet.head_rows, cell_counts, strict=True)):
        if count > max_count / 2 or (
            count > 1 and _has_question_stems(list(map(clean_text, row)), sheet.head_rows[row_index + 1 :])
        ):
            break
    return row_index


def _has_question_stems(row: TextRow, rows_below: list[TextRow]) -> bool:
    platform = _detect_platform(row, rows_below)
    return platform is not None and platform.second_row == "row"


def _is_data_row(first_row: TextRow) -> bool:
    """Return whether the first row is data, and not a header.

    Items may be numbered (7, or 2.1), but then no number occurs twice.
    """
    cells = [normalise_text(cell) for cell in first_row if not is_blank(cell)]
    response_cells = [cell for cell in cells if is_number(cell) or is_known_label(cell)]
    if len(response_cells) <= len(cells) / 2:
        return False
    if len(set(response_cells)) < len(response_cells):
        return True
    decimals = [re.findall(r"\d+", cell) for cell in response_cells if is_number(cell) and not cell.isdigit()]
    sections = [list(map(int, parts)) for parts in decimals]
    return sections != sorted(sections)


def _has_second_header_row(
    first_row: TextRow, rows_below: list[TextRow], platform: SurveyPlatform | None
) -> bool:
    """Return whether the next row has free text in columns that otherwise hold numbers or known labels."""
    cells = get_nonblank_cells(rows_below[0])[:SAMPLE_COLUMN_COUNT] if rows_below else []
    if not cells or sum(map(is_number, cells)) > len(cells) / 2:
        return False
    if (
        len(cells) > 2
        and 2 * max(Counter(cells).values()) > len(cells)
        and not _has_response_subheader(rows_below)
    ):
        return False  # mostly one repeated text: a screened-out respondent, since wordings are distinct
    if platform and platform.second_row:
        pairs = zip(first_row, rows_below[0], strict=False)
        marker_text = "".join(cell for name, cell in pairs if platform.markers.fullmatch(name))
        if marker_text or platform.second_row == "row":
            return not any(map(str.isdigit, marker_text))
    columns = [
        get_nonblank_cells(cells) for cells in zip_longest(*rows_below[1:MIN_EVIDENCE_COUNT], fillvalue="")
    ]
    candidate_cells = [
        cell
        for cell, cells in zip(rows_below[0], columns, strict=False)
        if cells and all(map(_is_response_value, cells))
    ]
    return sum(not _is_response_value(cell) for cell in candidate_cells) > max(len(candidate_cells) / 2, 2)


def _is_response_value(cell: str) -> bool:
    return is_blank(cell) or is_number(cell) or is_known_label(cell)


def _join_stems_and_rows(stems: TextRow, rows: TextRow) -> tuple[TextRow, TextRow]:
    """Return (names, wordings) from a two-row header. A name includes its stem only if needed."""
    names, wordings, stem, row_counts = [], [], "", Counter(rows)
    for cell, row in zip(stems, rows, strict=True):
        stem = cell if cell and not _UNNAMED.fullmatch(cell) else stem
        wordings.append(stem if row in _NO_ROW_TEXT else f"{stem} - {row}")
        names.append(row if row_counts[row] == 1 and row not in _NO_ROW_TEXT else wordings[-1])
    return names, wordings


def _make_unique_names(cells: TextRow) -> tuple[TextRow, TextRow]:
    """Return a unique name for each column, and the names that needed a numeric suffix."""
    names: dict[str, None] = {}
    renumbered_names, original_names, repeat_counts = [], set(cells), Counter[str]()
    for number, cell in enumerate(cells, 1):
        name = base = cell or f"column {number}"
        while name in names or (name != cell and name in original_names):
            repeat_counts[base] += 1
            name = f"{base} ({repeat_counts[base] + 1})"
        names[name] = None
        renumbered_names += [name] if name != base else []
    return list(names), renumbered_names


def _make_header_findings(
    platform: SurveyPlatform | None, start_row: int, renumbered_names: TextRow
) -> list[Finding]:
    findings = []
    if platform:
        message = make_message(
            "The file is laid out like an export from {platform}, and was read as one.",
            platform=platform.name,
        )
        findings.append(Finding("platform", message, level="note"))
    if start_row > 1:
        message = make_message(
            "The first {count} rows were read as titles and headers, not as answers.", count=start_row
        )
        findings.append(Finding("header-rows", message, level="note"))
    if renumbered_names:
        message = make_plural_message(
            "{count} column has the same name as an earlier one, and was numbered: {columns}.",
            "{count} columns have the same name as an earlier one, and were numbered: {columns}.",
            len(renumbered_names),
            columns=renumbered_names,
        )
        findings.append(Finding("repeated-names", message, tuple(renumbered_names), "note"))
    return findings
