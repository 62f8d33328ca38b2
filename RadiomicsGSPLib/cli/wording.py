"""The library's notes, worded for the command line."""

import shlex
from collections.abc import Iterable

import click

from ..core.notes import Flag, Option, joined


def worded(*notes: str, command: click.Command | None = None) -> str:
    """With each option named as ``command`` takes it; by default, as the running command does."""
    parameters = (command or click.get_current_context().command).params
    flags = {parameter.name: max(parameter.opts, key=len) for parameter in parameters}

    def name_option(option: Option) -> str:
        flag = flags.get(option.name, f"--{option.name.replace('_', '-')}")
        return " ".join([flag, *map(shlex.quote, _arguments(option.value))])

    return joined(notes, name_option)


def remark(note: str) -> str:
    return f"Flag {note.code}: {worded(note)}" if isinstance(note, Flag) else f"Note: {worded(note)}"


def _arguments(value: object) -> Iterable[str]:
    if value is None or value is True:
        return []
    if isinstance(value, dict):
        return [f"{key}={item}" for key, item in value.items()]
    return [f"{value:g}" if isinstance(value, float) else str(value)]
