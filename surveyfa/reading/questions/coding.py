"""Inferring each question's `Coding`: its scale, its labels' numbers and its missing-value codes."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import replace

from surveyfa.core.findings import Finding
from surveyfa.core.messages import Message, make_message, make_plural_message
from surveyfa.reading.cells import Cell, format_raw_cell, normalise_key
from surveyfa.reading.plan import Ambiguity, SettingChange
from surveyfa.reading.questions import scales
from surveyfa.reading.questions.grouping import ColumnGroup
from surveyfa.reading.questions.profiles import (
    ColumnProfile,
    ProfileBlock,
    drop_empty_columns,
    pool_number_counts,
)
from surveyfa.reading.questions.scale_endpoints import iter_suspect_endpoints
from surveyfa.reading.questions.scales import ScaleRange
from surveyfa.reading.questions.text_responses import make_order_findings, recode_text_block
from surveyfa.reading.result import Coding
from surveyfa.reading.selection import format_name_range

QUALTRICS_UNSELECTED_CODE = -99
"""The code that Qualtrics writes for a checkbox that was displayed and not selected."""


class QuestionCoder:
    """Infers codings question by question, and accumulates the findings about them."""

    def __init__(self) -> None:
        self.codings: dict[str, Coding] = {}
        self.findings: list[Finding] = []
        self._inferred_missing: dict[str, dict[Cell, int]] = {}
        self._declared_missing: dict[str, dict[Cell, int]] = {}

    def infer_codings(
        self, group: ColumnGroup, items: ProfileBlock, *, is_preference: bool = False
    ) -> list[Ambiguity]:
        """Record the coding of each column in `group`, and return the ambiguities about them.

        `items` are all the item columns, which help to test whether a scale endpoint is a missing-value code.
        """
        block, scale, missing_codes, ambiguities = group.columns, None, set[float](), list[Ambiguity]()
        if group.kind == "words":
            scale = recode_text_block(block, self.findings, ambiguities)
        elif group.kind == "rating":
            if is_preference or len(block) > 1 or block[0].labels:  # one column of 1s is a constant
                self._recode_unselected(block)
            unscaled_profiles = [profile for profile in block if profile.scale is None]
            scale, missing_codes = self._infer_rating_scale(unscaled_profiles, items, ambiguities)
        tally = pool_number_counts(block)
        block_maximum = max(
            (number for number in tally if number not in scales.CONVENTIONAL_CODES), default=0
        )
        for profile in block:
            # Record the codes of the entire block, since a later wave may have them in any of its columns.
            if profile.scale:
                self.record_coding(
                    profile, profile.scale, scales.find_codes_outside_scale(profile.scale, tally)
                )
            elif scale:
                self.record_coding(
                    profile, scale, scales.find_codes_outside_scale(scale, tally) | missing_codes
                )
            else:
                self._record_measure(profile, block_maximum)
        for finding in make_order_findings(block, ambiguities):
            if finding.code != "high-is-negative":
                self.findings.append(finding)
            elif not is_preference:  # a preference is not reflected, since `best_ends` holds its direction
                self.findings.append(finding)
                self.codings |= {name: _reflect_coding(self.codings[name]) for name in finding.items}
        return ambiguities

    def _record_measure(self, profile: ColumnProfile, block_maximum: float) -> None:
        """Record a measure's coding. Its scale is its labels' range, if that covers all responses."""
        missing_codes = scales.find_isolated_codes(profile.number_counts, block_maximum)
        if not profile.column.is_high_cardinality:
            missing_codes |= scales.find_spike_codes(profile.number_counts, block_maximum)
        if profile.is_in_category("age"):
            missing_codes |= {number for number in profile.number_counts if number > scales.MAX_AGE}
        labelled_codes = sorted(set(profile.get_all_labels().values()) - missing_codes)
        response_values = profile.number_counts.keys() - missing_codes
        is_spanned = len(labelled_codes) > 1 and all(
            labelled_codes[0] <= number <= labelled_codes[-1] for number in response_values
        )
        self.record_coding(
            profile,
            (labelled_codes[0], labelled_codes[-1]) if is_spanned and response_values else None,
            missing_codes,
        )

    def record_coding(
        self, profile: ColumnProfile, scale: ScaleRange | None, inferred_codes: Iterable[float]
    ) -> None:
        """Record a column's coding, and mark the undeclared `inferred_codes` as missing in `profile`."""
        self._declared_missing[profile.name] = dict(profile.missing_counts)
        self._inferred_missing[profile.name] = {
            code: profile.number_counts.get(code, 0) for code in inferred_codes
        }
        profile.mark_missing(self._inferred_missing[profile.name])
        missing = tuple(sorted(profile.missing_counts, key=lambda cell: (isinstance(cell, str), cell)))
        self.codings[profile.name] = Coding(scale, profile.get_all_labels(), missing)

    def make_findings(self, private_texts: Collection[str] = ()) -> list[Finding]:
        """Return the accumulated findings, followed by the counts of missing-value codes.

        Cells in `private_texts` are counted but not quoted.
        """
        findings = list(self.findings)
        cell_count, codes, names = _summarise_missing_codes(self._inferred_missing)
        if cell_count:
            message = make_plural_message(
                "{count} cell holds a usual code for no answer ({codes}), and was read as missing: "
                "{columns}. If it is a real answer, set `scale`.",
                "{count} cells hold a usual code for no answer ({codes}), and were read as missing: "
                "{columns}. If they are real answers, set `scale`.",
                cell_count,
                codes=codes,
                columns=names,
            )
            findings.append(Finding("missing-codes", message, names))
        cell_count, codes, names = _summarise_missing_codes(self._declared_missing)
        if cell_count:
            quoted_codes: list[str | Message] = [
                code for code in codes if normalise_key(code) not in private_texts
            ]
            quoted_codes += [make_message("other text")] * (len(quoted_codes) < len(codes))
            message = make_plural_message(
                "{count} cell that means no answer ({codes}) was read as missing: {columns}.",
                "{count} cells that mean no answer ({codes}) were read as missing: {columns}.",
                cell_count,
                codes=quoted_codes,
                columns=names,
            )
            findings.append(Finding("missing-codes", message, names, "note"))
        return findings

    def _add_warning(self, code: str, message: Message, block: ProfileBlock) -> None:
        self.findings.append(Finding(code, message, tuple(profile.name for profile in block)))

    def _recode_unselected(self, block: ProfileBlock) -> None:
        """If 1 is the only response, recode unselected cells as 0: Qualtrics's -99, else blanks."""
        tally = pool_number_counts(block)
        if tally.keys() - {QUALTRICS_UNSELECTED_CODE} != {1} or any(
            profile.scale not in (None, (0, 1)) for profile in block
        ):
            return
        if QUALTRICS_UNSELECTED_CODE not in tally and not any(
            profile.column.match_rows(None).any() for profile in block
        ):
            return
        for profile in block:
            profile.labels |= (
                {str(QUALTRICS_UNSELECTED_CODE): 0.0, "1": 1.0}
                if QUALTRICS_UNSELECTED_CODE in tally
                else {"": 0.0}
            )
            profile.number_counts[0.0] = profile.number_counts.pop(QUALTRICS_UNSELECTED_CODE, 0)
        message = make_message(
            "The only answers in {columns} are ticks, so the other cells were read as not ticked (0). If "
            "some respondents were never asked, delete their rows.",
            columns=format_name_range([profile.name for profile in block]),
        )
        self._add_warning("ticks", message, block)

    def _infer_rating_scale(
        self, block: ProfileBlock, items: ProfileBlock, ambiguities: list[Ambiguity]
    ) -> tuple[ScaleRange | None, set[float]]:
        """Return the scale of the pooled responses and labels, and the adjacent missing-value codes.

        The scale is `None` if the block holds no ratings. Appends to `ambiguities`.
        """
        if not any(profile.kind == "rating" for profile in block):
            return None, set()
        tally = pool_number_counts(block)
        labelled_codes = {code for profile in block for code in profile.get_all_labels().values()}
        tally.update(dict.fromkeys(labelled_codes, 0))
        if not (full_scale := scales.infer_rating_scale(tally)):
            return None, set()
        scale, missing_codes, names = full_scale, set[float](), tuple(profile.name for profile in block)
        in_range_tally = Counter(
            {value: n for value, n in tally.items() if full_scale[0] <= value <= full_scale[1]}
        )
        for suspect in iter_suspect_endpoints(
            drop_empty_columns(block), full_scale, in_range_tally, labelled_codes, drop_empty_columns(items)
        ):
            scale, missing_codes = suspect.scale, missing_codes | set(suspect.values)
            if not suspect.is_conclusive:
                ambiguities.append(
                    _make_endpoint_ambiguity(suspect.values, names, in_range_tally, full_scale)
                )
        self._warn_fractional_responses(block, tally)
        scale_gaps = [value for value in scales.find_scale_gaps(tally, scale) if value not in labelled_codes]
        # Zero is exempt, since a scale such as -2, -1, 1, 2 omits it by design.
        unused_steps = [value for value in scale_gaps if value and not tally[value]]
        if len(unused_steps) > 1 + (scale[1] >= scales.LONG_SCALE_MAXIMUM) and not ambiguities:
            ambiguities.append(_make_gap_ambiguity(scale_gaps, names, tally, scale))
        elif scale_gaps:
            message = make_message(
                "Almost nobody answered {values} in {columns}, so the codes may not be the steps of the "
                "scale. Check them against the questionnaire, and set `answers` to the codes in order, or "
                "`missing_values`.",
                values=scale_gaps,
                columns=format_name_range(names),
            )
            self._add_warning("scale-gap", message, block)
        return scale, missing_codes

    def _warn_fractional_responses(self, block: ProfileBlock, tally: Counter[float]) -> None:
        if fractional_values := [value for value, count in tally.items() if count and not value.is_integer()]:
            message = make_message(
                "Answers between the steps of the scale, such as {value}, were kept as they are: {count} "
                "in {columns}. Unless they are imputed, correct them. A double answer typed as 3,4 reads "
                "as 3.4.",
                value=fractional_values[0],
                count=sum(tally[value] for value in fractional_values),
                columns=format_name_range([profile.name for profile in block]),
            )
            affected = [profile for profile in block if profile.number_counts.keys() & fractional_values]
            self._add_warning("between-steps", message, affected)


def _make_endpoint_ambiguity(
    values: tuple[float, ...], names: tuple[str, ...], tally: Counter[float], scale: ScaleRange
) -> Ambiguity:
    """Return the ambiguity that proposes the endpoint `values` for `missing_values`."""
    return Ambiguity(
        f"In {format_name_range(names)}, {' or '.join(map(format_raw_cell, values))} "
        f"({sum(tally[v] for v in values):,} of {tally.total():,} responses) does not behave like a scale "
        "endpoint. It is proposed for `missing_values`.",
        (SettingChange("missing_values", names, values),),
        (("If it is a valid response", SettingChange("scale", names, scale)),),
    )


def _make_gap_ambiguity(
    scale_gaps: list[float], names: tuple[str, ...], tally: Counter[float], scale: ScaleRange
) -> Ambiguity:
    """Return the ambiguity that proposes the observed codes as consecutive steps in `answers`."""
    observed_codes = sorted(v for v, n in tally.items() if n and scale[0] <= v <= scale[1] and v.is_integer())
    return Ambiguity(
        f"No respondent chose {' or '.join(map(format_raw_cell, scale_gaps))} in {format_name_range(names)}, "
        "so the codes may not be equally spaced scale points. Check the questionnaire: "
        f"{', '.join(map(format_raw_cell, observed_codes))} are proposed as `answers`, in that order.",
        (SettingChange("answers", names, tuple(map(format_raw_cell, observed_codes))),),
        (("If the codes are the scale points", SettingChange("scale", names, scale)),),
    )


def _reflect_coding(coding: Coding) -> Coding:
    """Return the coding marked as reflected, with its labels' range as the default scale."""
    codes = coding.labels.values()
    return replace(coding, scale=coding.scale or (min(codes), max(codes)), turned=True)


def _summarise_missing_codes(
    counts_by_column: dict[str, dict[Cell, int]],
) -> tuple[int, list[str], tuple[str, ...]]:
    """Return the number of missing cells, their codes by descending frequency, and their columns."""
    nonzero_counts = {name: counts for name, counts in counts_by_column.items() if any(counts.values())}
    pooled_counts = sum(map(Counter, nonzero_counts.values()), Counter[Cell]())
    return (
        pooled_counts.total(),
        [format_raw_cell(cell) for cell, _ in pooled_counts.most_common()],
        tuple(nonzero_counts),
    )
