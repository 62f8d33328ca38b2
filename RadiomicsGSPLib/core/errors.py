"""Errors that the user can mend. Each message names the cause and the way out."""

from collections.abc import Iterable
from difflib import get_close_matches


class RadiomicsError(Exception):
    """Base of our errors; the command line prints it without a traceback and exits with 2."""


class InputError(RadiomicsError):
    """A file, image, mask or table cannot be used."""


class SettingsError(RadiomicsError):
    """A setting is unknown, out of range, unused or contradicts another."""


class Undefined(RadiomicsError):
    """A feature has no value for this lesion. Its cell stays empty and the message goes to the row's notes."""


def suggest(name: str, valid: Iterable[str]) -> str:
    """A sentence that offers the valid name nearest to a mistyped one, or else all of them."""
    names = list(valid)
    nearest = get_close_matches(name, names, n=1, cutoff=0.6)
    return f"Did you mean '{nearest[0]}'?" if nearest else f"Choose from: {', '.join(names)}."
