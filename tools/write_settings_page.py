"""Generate docs/settings.md from the fields of `Settings`."""

from pathlib import Path

from surveyfa.cli.commands import MAPPING_FLAGS
from surveyfa.core.settings import Settings, format_metavar, get_setting_help

PAGE_PATH = Path(__file__).resolve().parents[1] / "docs" / "settings.md"
PAGE_HEADER = """\
# Settings

<!-- Written by tools/write_settings_page.py from surveyfa/core/settings/. -->

Each setting is a keyword of `Pipeline`, a study file key, and a flag of `surveyfa run` with `-` for `_`.

| where | example |
| --- | --- |
| Python | `Pipeline(items="A1:O5", missing_values=[-99], names={"Worry": ["N1", "N2"]})` |
| Study file | `missing_values = [-99]` |
| Command | `--missing-values -99,-98 --names "Worry=N1,N2" --brand-names "Coca Cola=Coke" --no-center` |

A study file also holds `data`, the data file, and `output`, a list of files to write. A study file's paths
are relative to that file, and flags override its settings. A list flag takes commas or can be repeated.
`--scale-for`, `--answers-for` and `--missing-values-for` apply to some columns alone. The `high` and `low`
labels of a name need Python or a study file. In Python, `help(Pipeline)` lists every setting.

| setting | takes | default | meaning |
| --- | --- | --- | --- |
"""


def format_setting_row(name, field):
    values = format_metavar(name).split("|")
    accepted_values = ", ".join(value.lower() if value.isupper() else f"`{value}`" for value in values)
    accepted_values = accepted_values.replace("list", "mapping") if name in MAPPING_FLAGS else accepted_values
    default = "" if field.default in (None, (), {}) else f"`{str(field.default).lower()}`"
    return f"| `{name}` | {accepted_values} | {default} | {get_setting_help(name)} |\n"


def render_settings_page():
    return PAGE_HEADER + "".join(
        format_setting_row(name, field) for name, field in Settings.model_fields.items()
    )


if __name__ == "__main__":
    PAGE_PATH.write_text(render_settings_page(), encoding="utf-8", newline="\n")
