"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

PATH = click.Path(path_type=Path)


def settings_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add ``preset``, ``settings`` and ``overrides``: the arguments of ``Settings.load``."""
    for option in (
        click.option("--set", "overrides", multiple=True, metavar="KEY=VALUE", help="Change one setting; repeatable."),
        click.option("--settings", type=PATH, help="Settings file, provenance file or PyRadiomics parameter file."),
        click.option(
            "--preset",
            metavar="NAME",
            help="pet, ct, generic, gsp-paper, psma-paper, fractal-paper, pyradiomics, ibsi-phantom or ibsi-a to "
            "ibsi-e. By default the image's unit chooses among the first three.",
        ),
    ):
        command = option(command)
    return command
