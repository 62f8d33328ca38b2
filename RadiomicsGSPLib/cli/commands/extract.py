from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ...core.errors import InputError
from ...io.outputs import Writer
from ..options import JOBS, OVERWRITE, PATH, SEGMENTS, pairs, settings_options
from ..reading import reading_options

if TYPE_CHECKING:
    from ...core.image import Image
    from ...io.options import ReadOptions


@click.command("extract")
@click.argument("image", type=PATH)
@click.argument("mask", type=PATH)
@settings_options
@SEGMENTS
@click.option(
    "--role",
    "roles",
    multiple=True,
    callback=pairs,
    metavar="SEGMENT=ROLE",
    help="lesion, reference or other; liver or blood for a reference with ratios. Only lesions count in the totals.",
)
@click.option("-o", "--output", type=PATH, help="Table to write: .csv, .xlsx or .json. Without it, a summary is shown.")
@click.option("--uncertainty", is_flag=True, help="Add each feature's SD over perturbed copies, as <column>_sd.")
@click.option("--all", "everything", is_flag=True, help="Show every feature in the terminal.")
@click.option("--report", type=PATH, help="Also write a one-page HTML report with pictures of each lesion.")
@click.option("--ct", type=PATH, help="The PET's CT, as a file or DICOM folder: for the report, and for regions_from.")
@click.option("--pet", type=PATH, help="The PET of the same visit, for regions_from.")
@JOBS
@OVERWRITE
@reading_options
def command(
    image: Path,
    mask: Path,
    preset: str | None,
    settings: Path | None,
    overrides: tuple[str, ...],
    segments: tuple[str, ...],
    roles: dict[str, str],
    output: Path | None,
    uncertainty: bool,
    everything: bool,
    report: Path | None,
    ct: Path | None,
    pet: Path | None,
    jobs: int | None,
    overwrite: bool,
    reading: "ReadOptions",
) -> None:
    """Features of one scan, a row for each segment.

    IMAGE is a NIfTI, NRRD or MetaImage file, or a DICOM folder. MASK is a label map, .seg.nrrd, RTSTRUCT or DICOM SEG.
    """
    from ...core.image import files_read
    from ...core.settings import Settings
    from ...core.settings.loading import suv_kind
    from ...extraction import extract
    from ...extraction.deriving import wanted_channel
    from ...io.reading import read_case
    from ...io.tables import provenance_path, table_paths
    from ..summary import print_notes, print_result, print_totals

    writer = Writer("extract", overwrite, [image, mask, settings, ct, pet])
    writer.check(*table_paths(output), report)
    scan, regions = read_case(image, mask, segments=segments, suv=suv_kind(settings, overrides), options=reading)
    resolved = Settings.load(preset, settings, overrides, scan)
    if not (preset or settings or scan.unit) and resolved.unit == "any":
        hint = "The image names no unit, so the preset is generic. For SUV, HU or MR, give --preset pet, ct or mr."
        click.secho(hint, fg="yellow", err=True)
    needed = wanted_channel(scan, resolved)
    if (ct and not report and needed != "ct") or (pet and needed != "pet"):
        raise click.UsageError(
            "--ct and --pet serve the setting regions_from, and --ct also --report. Give one of these."
        )
    anatomy = _read_ct(ct, scan) if ct and report else None
    writer.inputs += files_read(scan, regions)
    writer.check(*table_paths(output), report)
    options: dict[str, Any] = {"overrides": overrides, "segments": segments, "roles": roles, "reading": reading}
    result = extract(
        scan, regions, preset, settings, uncertainty=uncertainty, ct=anatomy or ct, pet=pet, jobs=jobs, **options
    )
    if output:
        result.save(output, overwrite=overwrite)
        click.echo(f"Wrote {output} ({len(result.rows)} × {len(result.columns):,}) and {provenance_path(output).name}.")
    if everything or not output:
        print_result(result, everything)
    else:
        print_totals(result)
    print_notes(result, to_stderr=bool(output) and not everything)
    if report:
        from ...report.lesion import write_lesion_report

        write_lesion_report(report, scan, regions, result, ct=anatomy, jobs=jobs, overwrite=overwrite)
        click.echo(f"Wrote {report}.")
    if any(row.error and not row.is_empty for row in result.measurements):
        raise click.exceptions.Exit(1)


def _read_ct(path: Path, scan: "Image") -> "Image":
    from ...extraction.pipeline import read_channel

    ct = read_channel(path, "ct")
    if ct.frame_of_reference and scan.frame_of_reference not in ("", ct.frame_of_reference):
        raise InputError(f"{path} is in another frame of reference than the image, so the two cannot be fused.")
    return ct
