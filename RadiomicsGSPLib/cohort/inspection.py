"""Back from a row of a batch's table to the voxels that it describes."""

import os
import re
from pathlib import Path

from ..core.errors import InputError
from ..core.image import Image, Region
from ..core.settings.loading import suv_kind
from ..io.options import ReadOptions
from ..io.reading import read_case
from ..io.tables import Table, provenance_path, read_table
from ..processing.alignment import align
from ..processing.components import split
from .manifest import parse_row
from .variants import lesions_of, perturbed, resegmented


def load_row(table: str | Path | Table, index: int) -> tuple[Image, Region]:
    """The image and region of row ``index``, counted from 0, with its method and perturbation applied.

    The manifest's folder must lie where it did, seen from the table.
    """
    table = table if isinstance(table, Table) else read_table(table)
    if "batch" not in table.provenance:
        raise InputError(
            f"{table.path} needs the provenance file that batch wrote, {provenance_path(table.path).name}."
        )
    row, run, settings = table.rows[index], table.provenance["batch"], table.provenance["settings"]
    folder = Path(os.path.realpath(table.path.parent / run["manifest"])).parent
    scan = parse_row(row, folder, ReadOptions(**run["reading"]))
    (request,) = scan.requests
    is_part = settings["components"] == "split" and re.search(r"part \d+ of \d+", row["notes"])
    name = re.sub(r" \(\d+\)$", "", request.segment) if is_part else request.segment
    image, regions = read_case(
        scan.image, request.mask, segments=[name] if name else (), suv=suv_kind(settings, ()), options=scan.reading
    )
    given = align(regions[0], image, ignore_frame_of_reference=scan.reading.ignore_frame_of_reference)
    parts = {part.name: part for part in lesions_of(image, given, settings["components"])}
    if row["status"] == "failed":
        return image, parts.get(request.segment, given)
    if request.segment not in parts:
        raise InputError(f"{request.mask} has changed: it gives no '{request.segment}' now. Run the batch again.")
    region = resegmented(image, parts[request.segment], request.method)
    image, region = perturbed(image, region, int(row.get("perturbation", 0)), run["seed"])
    if settings["components"] == "largest":
        [(region, _)] = split(align(region, image.canonical()), "largest")
    return image, align(region, image)
