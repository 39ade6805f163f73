"""Terminal prompts that resolve ambiguities: select a battery by number, or accept a proposal."""

import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import click

from surveyfa.reading.ambiguities import AmbiguityError, format_flags, merge_settings
from surveyfa.reading.plan import SettingsChoice


def run_with_prompts[Result](job: Callable[[dict[str, Any]], Result], settings: dict[str, Any]) -> Result:
    """Return `job(settings)`, prompting for more settings and retrying while the data are ambiguous.

    The error propagates if it has no choices or the session is not interactive.
    """
    while True:
        try:
            return job(settings)
        except AmbiguityError as error:
            if not (error.choices and is_interactive()):
                raise
            click.echo(error.text, err=True)
            new_settings = (
                _prompt_for_choices(error.choices) if error.is_pick else _confirm_proposal(error.choices[0])
            )
            if (updated_settings := settings | merge_settings(settings, new_settings)) == settings:
                raise click.exceptions.Exit(1) from None
            click.echo(
                f"To run this again without the question, add: {format_flags(new_settings)}\n", err=True
            )
            settings = updated_settings


def is_interactive() -> bool:
    """Return whether both stdin and stderr are terminals."""
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


def _confirm_proposal(choice: SettingsChoice) -> Mapping[str, Any]:
    """Return the choice's settings if the user confirms them, or else an empty mapping."""
    return choice.settings if click.confirm("Go on as proposed?", err=True) else {}


def _prompt_for_choices(choices: Sequence[SettingsChoice]) -> Mapping[str, Any]:
    """Prompt for one or more choices by number, and return their merged settings.

    A brand study cannot be combined with another choice.
    """

    def parse_selection(text: str) -> dict[str, Any]:
        numbers = dict.fromkeys(text.replace(",", " ").split())
        if not numbers or not all(n.isdecimal() and 1 <= int(n) <= len(choices) for n in numbers):
            raise click.UsageError(f"Type numbers from 1 to {len(choices)}.")
        selected_settings = [choices[int(number) - 1].settings for number in numbers]
        has_brand_study = any("items" not in choice_settings for choice_settings in selected_settings)
        if has_brand_study and len(selected_settings) > 1:
            raise click.UsageError(
                "A brand study cannot be combined with other choices. Type only its number."
            )
        settings: dict[str, Any] = {}
        for choice_settings in selected_settings:
            items = {"items": f"{settings['items']},{choice_settings['items']}"} if settings else {}
            settings |= merge_settings(settings, choice_settings) | items
        return settings

    return click.prompt("Type a number, or several", value_proc=parse_selection, err=True)
