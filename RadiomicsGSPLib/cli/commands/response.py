"""``radiomics-gsp response``."""

from pathlib import Path
from typing import Any

import click

from ...core.notes import Flag
from ...core.text import listing
from ..options import OVERWRITE, PATH, pairs
from ..reading import reading_from_pairs, reading_options
from ..wording import remark, worded

_ROLE: dict[str, Any] = {"multiple": True, "callback": pairs, "metavar": "SEGMENT=ROLE"}


@click.command("response")
@click.argument("image", type=PATH)
@click.argument("mask", type=PATH)
@click.argument("later_image", type=PATH)
@click.argument("later_mask", type=PATH)
@click.option("-o", "--output", type=PATH, metavar="DIR", help="Folder for the page and the tables.")
@click.option("--matches", type=PATH, metavar="FILE", help="Corrected matches: an edited matches.csv.")
@click.option("--aligned", is_flag=True, help="The scans are aligned already: do not register them.")
@click.option("--role", "roles", help="lesion, liver, blood or other, in both masks; repeatable.", **_ROLE)
@click.option("--later-role", "later_roles", help="As --role, in the follow-up's mask alone.", **_ROLE)
@click.option(
    "--unit",
    type=click.Choice(["SUV", "SUVlbm", "SUVlbmJames"], case_sensitive=False),
    help="Of images that name no unit. By default they are taken to be SUV by body weight.",
)
@click.option(
    "--suv",
    type=click.Choice(["SUVlbmJames", "SUVlbm"], case_sensitive=False),
    help="Lean body mass by James or by Janmahasatian. By default that of the images, or else James.",
)
@click.option("--ignore-dates", is_flag=True, help="Accept a follow-up that is dated before the baseline.")
@OVERWRITE
@click.option(
    "--later",
    "later_reading",
    multiple=True,
    callback=pairs,
    metavar="OPTION=VALUE",
    help="One of the options below for the follow-up, as in weight=68; repeatable. Otherwise they are for the "
    "baseline, but height, sex and those that start with --ignore are for both.",
)
@reading_options
def command(aligned: bool, later_reading: dict[str, str], output: Path | None, **options: Any) -> None:
    """Response between two PET scans, by PERCIST 1.0. It proposes; the reader decides.

    The baseline comes first, then the follow-up. Each mask holds the scan's lesions and, if possible, a liver
    reference. The follow-up's mask may be empty.
    """
    import numpy as np

    from ...followup import response

    later = reading_from_pairs(later_reading)
    found = response(output=output, transform=np.eye(4) if aligned else None, later_reading=later, **options)
    click.echo(f"Proposed: {found.title}")
    for note in found.reasons:
        click.echo(f"  {worded(note)}")
    click.echo(f"Lesions: {found.tally}.")
    for note in (*(each.note for each in found.checks if each.note not in found.reasons), *found.notes):
        if isinstance(note, Flag):
            click.echo(remark(note))
    if doubtful := [f"{row['match']} ({row['flags']})" for row in found.lesions if row["flags"]]:
        click.echo(f"Check these matches: {listing(doubtful, 12)}.")
    if output:
        click.echo(f"Wrote {output / 'report.html'} and its tables.")
