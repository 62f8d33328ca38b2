"""Back from a row of a batch's table to the voxels that it describes."""

from contextlib import suppress
from pathlib import Path

from ..core.errors import InputError, RadiomicsError
from ..core.identity import LESION
from ..core.image import Image, Region
from ..core.settings import Settings
from ..core.settings.loading import suv_kind
from ..extraction.deriving import wanted_channel
from ..extraction.provenance import fingerprint
from ..extraction.regions import Variation, identified_regions
from ..io.reading import read_case
from ..io.roles import in_role
from ..io.tables import Table, provenance_path, read_table
from ..processing.alignment import align
from ..processing.perturbation import Perturbation
from ..processing.resolution import at_resolution
from .links import cases_behind
from .manifest import Case


def settings_of_row(table: Table, index: int) -> dict:
    """The settings with which a row was measured, as ``Settings.load`` takes them."""
    channel = table.rows[index].get("channel", "")
    return table.provenance.get("channels", {}).get(channel, table.provenance)["settings"]


def load_row(table: str | Path | Table, index: int) -> tuple[Image, Region]:
    """The image and region behind a row, with its method and perturbation applied.

    A rim, core or habitat lies on the resampled grid, and not on the image's.

    Parameters
    ----------
    table
        A table that ``batch`` wrote, with its provenance and its private file beside it. The images must lie where
        they did, seen from the table.
    index
        The row, counted from 0.

    Examples
    --------
    >>> image, region = load_row("cohort.csv", 0)
    >>> region.name
    'Lesion'
    """
    table = table if isinstance(table, Table) else read_table(table)
    if "batch" not in table.provenance:
        raise InputError(
            f"{table.path} needs the provenance file that batch wrote, {provenance_path(table.path).name}."
        )
    row, run, settings = table.rows[index], table.provenance["batch"], settings_of_row(table, index)
    measured = {found["sha256"] for case in table.provenance["cases"] for found in case["inputs"].values()}
    resolved, suv, cases = Settings.load(settings=settings), suv_kind(settings, ()), cases_behind(table, row)
    wanted = row["region"] if resolved.derived else LESION
    for case in cases:
        (request,) = case.requests
        image, regions = _read(case, case.image, suv)
        for path, files in ((case.image, image.files), (request.mask, regions[0].files)):
            if row["status"] != "failed" and fingerprint(files)["sha256"] not in measured:
                raise InputError(f"{path} has changed since it was measured. Run the batch again.")
        if wanted != LESION:  # a rim leaves out the scan's other lesions
            for line in (*(each for each in cases if each is not case), *cases_behind(table, row, other_masks=True)):
                with suppress(RadiomicsError):
                    regions += _read(line, image, suv)[1]
        needs_partner = wanted != LESION and wanted_channel(image, resolved)
        other, partner = (
            read_case(named[0], request.mask, options=named[1])[0] if named else None
            for named in (request.segment_on, request.partner if needs_partner else None)
        )
        copy = int(row.get("perturbation") or 0)
        for target in identified_regions(
            at_resolution(image, resolved),
            regions,
            resolved.components,
            Variation(request.method, [copy], Perturbation(**run["perturbation"]), run["seed"], other),
            only=row["segment"],
            ignore_frame_of_reference=case.reading.ignore_frame_of_reference,
            derive=resolved if wanted != LESION else None,
            other=partner,
        ):
            if target.identity.region == wanted == LESION:
                return target.image, align(target.region, target.image)
            if target.identity.region == wanted:
                if target.error:
                    raise target.error
                return target.image, target.region
    raise InputError(f"No file is known for line {table.lines[index]} of {table.path}. Run the batch again.")


def _read(case: Case, image: str | Image, suv: str) -> tuple[Image, list[Region]]:
    (request,) = case.requests
    segments = [request.segment] if request.segment else ()
    scan, regions = read_case(image, request.mask, segments=segments, suv=suv, options=case.reading)
    return scan, [in_role(region, request.role) for region in regions] if request.role else regions
