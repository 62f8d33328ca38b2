from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..options import PATH, settings_options
from ..reading import reading_options

if TYPE_CHECKING:
    from ...io.options import ReadOptions


@click.command("extract")
@click.argument("image", type=PATH)
@click.argument("mask", type=PATH)
@settings_options
@click.option("--segment", "segments", multiple=True, metavar="NAME", help="A segment's name or label; repeatable.")
@click.option("-o", "--output", type=PATH, help="Table to write: .csv, .xlsx or .json. Without it, a summary is shown.")
@click.option("--all", "everything", is_flag=True, help="Show every feature in the terminal.")
@click.option("--report", type=PATH, help="Also write a one-page HTML report with pictures of each lesion.")
@reading_options
def command(
    image: Path,
    mask: Path,
    preset: str | None,
    settings: Path | None,
    overrides: tuple[str, ...],
    segments: tuple[str, ...],
    output: Path | None,
    everything: bool,
    report: Path | None,
    reading: "ReadOptions",
) -> None:
    """Features of one scan, a row for each segment.

    IMAGE is a NIfTI, NRRD or MetaImage file, or a DICOM folder. MASK is a label map, .seg.nrrd, RTSTRUCT or DICOM SEG.
    """
    from ...core.settings.loading import suv_kind
    from ...extraction import extract
    from ...io.atomic import refuse_overwriting
    from ...io.reading import read_case
    from ...io.tables import check_table_path, provenance_path

    if output:
        check_table_path(output)
    scan, regions = read_case(image, mask, segments=segments, suv=suv_kind(settings, overrides), options=reading)
    inputs = [image, mask, settings, *scan.files, *(path for region in regions for path in region.files)]
    refuse_overwriting(output, inputs)
    refuse_overwriting(report, [*inputs, output])
    result = extract(scan, regions, preset, settings, overrides=overrides, segments=segments, reading=reading)
    failed = [row for row in result.rows if row["status"] == "failed"]
    if output:
        result.save(output)
        click.echo(f"Wrote {output} ({len(result.rows)} × {len(result.columns):,}) and {provenance_path(output).name}.")
    if everything or not output:
        from ..summary import print_result

        print_result(result, everything)
    else:
        for row in result.rows:
            if row["notes"]:
                click.echo(f"{row['segment']}{' failed' * (row in failed)}: {row['notes']}", err=True)
    if report:
        from ...report.lesion import write_lesion_report

        write_lesion_report(report, scan, regions, result)
        click.echo(f"Wrote {report}.")
    if failed:
        raise click.exceptions.Exit(1)
