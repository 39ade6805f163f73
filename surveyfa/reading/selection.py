"""Resolve a setting's column selectors: a name, number (#12), range (A1:O5) or glob (Q3_*)."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property

from surveyfa.core.errors import SurveyError, suggest_close_match
from surveyfa.core.messages import format_list
from surveyfa.reading.cells import normalise_key

MAX_NAME_LENGTH = 50
"""The maximum length of a name in a message, where two must fit on a line."""
_TYPABLE_NAME = re.compile(r"\w[\w .()\[\]-]{0,29}(?<! )")


class NameResolver:
    """Resolves selectors against names in file order. `noun` describes the names in error messages."""

    def __init__(self, names: Iterable[str], noun: str = "column") -> None:
        self.names, self.noun = list(names), noun
        self._positions = {name: position for position, name in enumerate(self.names)}

    def find_name(self, selector: str) -> str | None:
        """Return the name that `selector` denotes, or None.

        An exact match takes precedence, then a column number (#12), then the only name that differs just in
        case or spacing.
        """
        if selector in self._positions:
            return selector
        if (
            self.noun == "column"
            and re.fullmatch(r"#[1-9]\d{0,6}", selector)
            and int(selector[1:]) <= len(self.names)
        ):
            return self.names[int(selector[1:]) - 1]
        return self._name_by_key.get(normalise_key(selector))

    def require_name(self, selector: str, setting: str) -> str:
        """Return the name that `selector` denotes, or raise a `SurveyError` that cites `setting`."""
        if (name := self.find_name(selector)) is None:
            raise self.make_unknown_name_error(selector, setting)
        return name

    def select_names(
        self, entries: Iterable[str], setting: str | None, excluded: Collection[str] = ()
    ) -> list[str]:
        """Return the distinct names that `entries` match, in the order of `entries`.

        Ranges and globs skip the names in `excluded`. An entry that matches nothing raises a `SurveyError`
        that cites `setting`, or is ignored if `setting` is None.
        """
        matches = [name for entry in entries for name in self._resolve_entry(entry, setting, excluded)]
        return list(dict.fromkeys(matches))

    def select_with_signs(
        self, entries: Iterable[str], setting: str, excluded: Collection[str] = ()
    ) -> dict[str, int]:
        """Map each name that `entries` match to -1 if its entry starts with a minus, or else to 1."""
        signs: dict[str, int] = {}
        for entry in entries:
            is_negated = entry.startswith(("-", "\N{MINUS SIGN}")) and self.find_name(entry) is None
            signs |= dict.fromkeys(
                self.select_names([entry[is_negated:].strip()], setting, excluded), -1 if is_negated else 1
            )
        return signs

    def sort_in_file_order(self, names: Iterable[str]) -> list[str]:
        """Return the distinct `names` in file order."""
        return sorted(set(names), key=self._positions.__getitem__)

    def format_selector(self, names: Iterable[str], excluded: Collection[str] = ()) -> str:
        """Return a selector of comma-separated ranges that matches `names`.

        A range may span names in `excluded`. A name that is long or hard to type is given by its number.
        """
        runs: list[list[int]] = []
        for position in sorted({self._positions[name] for name in names}):
            between = self.names[runs[-1][-1] + 1 : position] if runs else []
            if runs and all(name in excluded for name in between):
                runs[-1][1:] = [position]
            else:
                runs.append([position])
        return ",".join(":".join(map(self._format_name, run)) for run in runs)

    def _format_name(self, position: int) -> str:
        """Return the name at `position` or, if it is hard to type, its number (#12)."""
        return self.names[position] if _TYPABLE_NAME.fullmatch(self.names[position]) else f"#{position + 1}"

    def expand_patterns[Value](self, patterns: Mapping[str, Value], setting: str) -> dict[str, list[Value]]:
        """Map each name to the values of the `patterns` that match it, the most specific last.

        The pattern `*` is ignored.
        """
        matches = [
            (self.select_names([pattern], setting), value)
            for pattern, value in patterns.items()
            if pattern != "*"
        ]
        values: dict[str, list[Value]] = {}
        for names, value in sorted(matches, key=lambda match: -len(match[0])):
            for name in names:
                values.setdefault(name, []).append(value)
        return values

    def make_unknown_name_error(self, selector: str, setting: str) -> SurveyError:
        """Return the `SurveyError` for a `selector` that matches no name, with a suggestion."""
        hint = (
            suggest_close_match(selector, self.names) or f" The valid names are: {format_list(self.names)}."
        )
        return SurveyError(f"`{setting}` names '{selector}', but there is no such {self.noun}.{hint}")

    @cached_property
    def _name_by_key(self) -> dict[str, str | None]:
        """Each normalised key with its name, or with None if several names share the key."""
        name_by_key: dict[str, str | None] = {}
        for name in self.names:
            name_by_key[normalise_key(name)] = None if normalise_key(name) in name_by_key else name
        return name_by_key

    def _resolve_entry(self, entry: str, setting: str | None, excluded: Collection[str]) -> list[str]:
        """Return the names that a comma-separated `entry` matches.

        Names may contain commas, so each step consumes the longest run of parts that has a match.
        """
        if entry_matches := self._match_pattern(entry, excluded):
            return entry_matches
        parts, names = entry.split(","), list[str]()
        max_part_count = 2 * max((name.count(",") for name in self.names), default=0) + 1
        while parts:
            for part_count in range(min(max_part_count, len(parts)), 0, -1):
                if matches := self._match_pattern(",".join(parts[:part_count]).strip(), excluded):
                    break
            if setting and not matches and (selector := parts[0].strip()):
                endpoints = (
                    [endpoint.strip() for endpoint in selector.split(":")] if selector.count(":") == 1 else []
                )
                raise self.make_unknown_name_error(
                    next((endpoint for endpoint in endpoints if not self.find_name(endpoint)), selector),
                    setting,
                )
            names, parts = names + matches, parts[part_count:]
        return names

    def _match_pattern(self, pattern: str, excluded: Collection[str]) -> list[str]:
        """Return the names that a single name, range or glob matches."""
        if (name := self.find_name(pattern)) is not None:
            return [name]
        for colon in re.finditer(":", pattern):
            first = self.find_name(pattern[: colon.start()].strip())
            last = self.find_name(pattern[colon.end() :].strip())
            if first is not None and last is not None:
                low, high = sorted((self._positions[first], self._positions[last]))
                return [name for name in self.names[low : high + 1] if name not in excluded]
        if "*" not in pattern and "?" not in pattern:
            return []
        names = [name for name in self.names if name not in excluded]
        exact_regex, normalised_regex = compile_glob(pattern), compile_glob(normalise_key(pattern))
        return list(filter(exact_regex.fullmatch, names)) or [
            name for name in names if normalised_regex.fullmatch(normalise_key(name))
        ]


def compile_glob(pattern: str) -> re.Pattern[str]:
    """Compile a glob in which only `*` and `?` are wildcards, since brackets are common in headers."""
    return re.compile(re.sub(r"(\\\*)+", ".*", re.escape(pattern)).replace(r"\?", "."), re.DOTALL)


def format_name_range(names: Sequence[str]) -> str:
    """Format `names` for a message as a range from the first to the last, abbreviating long names."""
    endpoints = dict.fromkeys((names[0], names[-1]))
    is_pair = len(names) == 2  # two names need not be adjacent, so they are listed
    if not any(" " in name for name in endpoints):
        return (", " if is_pair else ":").join(endpoints)
    return (", " if is_pair else " \N{EN DASH} ").join(f"“{truncate_middle(name)}”" for name in endpoints)


def truncate_middle(text: str, max_length: int = MAX_NAME_LENGTH) -> str:
    """Replace the middle of a long `text` by an ellipsis, since a grid's rows differ at the end."""
    return text if len(text) <= max_length else f"{text[: max_length // 2]}…{text[-max_length // 2 :]}"
