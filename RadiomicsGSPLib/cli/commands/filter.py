import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ...core.errors import SettingsError
from ..options import PATH, settings_options
from ..reading import reading_options

if TYPE_CHECKING:
    from ...io.options import ReadOptions


@click.command("filter")
@click.argument("image", type=PATH)
@settings_options
@click.option("-o", "--output", type=PATH, required=True, help="Folder for the maps, one NIfTI file each.")
@reading_options
def command(
    image: Path,
    preset: str | None,
    settings: Path | None,
    overrides: tuple[str, ...],
    output: Path,
    reading: "ReadOptions",
) -> None:
    """Response maps of the whole image, on the resampled grid.

    \b
    Example:
      radiomics-gsp filter pet.nii.gz --set "filters={type: log, sigma: [2, 4]}" -o maps
    """
    from dataclasses import replace

    from ...core.settings import Settings
    from ...core.settings.loading import suv_kind
    from ...extraction.result import describe_run, fingerprint
    from ...io.atomic import replacing
    from ...io.reading import read_image
    from ...io.writing import write_image
    from ...processing.filters import response_maps

    picture = read_image(image, suv=suv_kind(settings, overrides), options=reading)
    resolved = Settings.load(preset, settings, overrides, picture)
    if not resolved.filters:
        raise SettingsError("These settings have no filters. Add some, as in --set filters=wavelet.")
    for name, response in response_maps(picture, resolved):
        write_image(replace(response, array=response.array.astype("float32")), output / f"{name}.nii.gz")
        click.echo(output / f"{name}.nii.gz")
    record = describe_run(resolved) | {"inputs": {"image": fingerprint(picture.files)}, "image": picture.provenance}
    with replacing(output / "provenance.json") as scratch:
        scratch.write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")
