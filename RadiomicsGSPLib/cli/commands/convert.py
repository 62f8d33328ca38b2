"""``radiomics-gsp convert``."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ...core.errors import InputError
from ...core.units import SUV_UNITS
from ...io.outputs import Writer
from ..options import OVERWRITE, PATH
from ..reading import reading_options
from ..wording import remark

if TYPE_CHECKING:
    from ...core.image import Image
    from ...io.options import ReadOptions


@click.command()
@click.argument("source", metavar="DICOM_DIR", type=PATH)
@click.option(
    "-o", "--output", type=PATH, help="File to write: .nii.gz, .nii, .nrrd or .mha; for a mask also .seg.nrrd or .dcm."
)
@click.option("--list", "listing", is_flag=True, help="List the folder's series and masks, and write nothing.")
@click.option(
    "--suv",
    type=click.Choice(SUV_UNITS, case_sensitive=False),
    help="Normalise PET by body weight (the default), lean body mass (Janmahasatian or James) or body surface area.",
)
@click.option("--mask", type=PATH, help="Write this RTSTRUCT, SEG or label map on the image's grid instead.")
@click.option("--segment", "segments", multiple=True, metavar="NAME", help="With --mask: a name or label; repeatable.")
@OVERWRITE
@reading_options
def command(
    source: Path,
    output: Path | None,
    listing: bool,
    suv: str | None,
    mask: Path | None,
    segments: tuple[str, ...],
    overwrite: bool,
    reading: "ReadOptions",
) -> None:
    """Save a DICOM series, or a mask drawn on it, as one file. PET comes out as body-weight SUV.

    A mask is written as a label map or, with names and overlap, as .seg.nrrd or DICOM SEG (.dcm).
    """
    from ...core.image import shareable_name
    from ...io.reading import read_case, read_image
    from ...io.writing import check_ending, image_file, labels_of, regions_file
    from ...processing.alignment import align

    if listing:
        _list(source)
        return
    if output is None:
        raise click.UsageError("Give the file to write with -o, or --list to see what the folder holds.")
    if segments and mask is None:
        raise click.UsageError("--segment chooses among the segments of --mask, which is not given.")
    if suv and mask:
        raise click.UsageError("--suv has no effect with --mask, which writes the mask alone. Leave one out.")
    check_ending(output, is_mask=mask is not None)
    writer = Writer("convert" if mask is None else "convert with a mask", overwrite, [source, mask])
    writer.check(output)
    if mask is None:
        image = read_image(source, suv=suv or "SUV", options=reading)
        if suv and "suv" not in image.provenance:
            raise InputError(f"--suv has no effect on {source}: it converts PET DICOM only, without --stored-unit.")
        writer.inputs += image.files
        writer.check(output)
        writer.write([image_file(image, output)])
        click.echo("\n".join([f"Wrote {output}: {_summary(image)}", *_derivation(image), *map(remark, image.notes)]))
        return
    image, regions = read_case(source, mask, segments=segments, options=replace(reading, stored_unit=True))
    writer.inputs += [*image.files, *regions[0].files]
    ignore = reading.ignore_frame_of_reference
    regions = [align(r, image, ignore_frame_of_reference=ignore) if r.mask.any() else r for r in regions]
    regions = [replace(region, name=shareable_name(region, image)) for region in regions]
    writer.write([regions_file(regions, image, output)])
    click.echo(f"Wrote {output}, with these labels:")
    for label, region in zip(labels_of(regions, output), regions, strict=True):
        role = "" if region.role == "lesion" else f" ({region.role})"
        click.echo(f"  {label}  {region.name}{role}: {region.mask.sum():,} voxels.")
        for note in region.notes:
            click.echo(f"     {remark(note)}")
    for note in image.notes:
        click.echo(remark(note))


def _list(folder: Path) -> None:
    from ...io.dicom.folder import list_series

    found = list_series(folder)
    if not found:
        raise InputError(f"{folder} is not a folder that holds a DICOM series or mask. Check the path.")
    for series in found:
        click.echo(f"{series.modality} {series.files[0]}" if series.is_mask else str(series))


def _summary(image: "Image") -> str:
    shape, spacing = " x ".join(map(str, image.array.shape)), " x ".join(f"{size:.4g}" for size in image.spacing)
    return f"{shape} voxels of {spacing} mm" + (f", in {image.unit}" if image.unit else "")


def _derivation(image: "Image") -> list[str]:
    from ...report.words import suv_derivation

    return [f"  {name:<22}{value:<16}{source}".rstrip() for name, value, source in suv_derivation(image.provenance)]
