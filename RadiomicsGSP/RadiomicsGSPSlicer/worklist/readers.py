"""One table of all readers' work. Their lesions are matched by where they lie, since each names them as they come."""

from collections import defaultdict
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from RadiomicsGSPLib.core.errors import InputError
from RadiomicsGSPLib.core.image import Image, Region
from RadiomicsGSPLib.core.placement import place

from ..scene.computing import Progress
from .folder import Worklist, measure, readers_in


def compare_readers(worklist: Worklist, progress: Progress | None = None, *, overwrite: bool = False) -> Path:
    """Measure what every reader has saved, with this reader's settings; gives the table."""
    home = worklist.folder / "all-readers"
    lines = [line for name in readers_in(worklist.folder) for line in _lines_of(name, worklist, home)]
    if len({line["reader"] for line in lines}) < 2:
        raise InputError("Only one reader has saved any patient. Open the worklist under a second reader's name.")
    scans: dict[tuple, list[dict[str, Any]]] = defaultdict(list)
    for line in lines:
        scans[line["patient"], line["timepoint"], line["channel"]].append(line)
    matched = [line for own in scans.values() for line in _by_lesion(own, home)]
    table, settings = home / "features.csv", worklist.choices.get("settings", {})
    measure(matched, home / "manifest.csv", table, settings, progress, overwrite)
    return table


def _lines_of(reader: str, worklist: Worklist, home: Path) -> list[dict[str, Any]]:
    return Worklist(worklist.folder, reader, worklist.roster).lines(home)


def _by_lesion(lines: list[dict[str, Any]], home: Path) -> list[dict[str, Any]]:
    """A line for each segment of one scan, with the number of its ``lesion``. A reader's "no lesion" stays."""
    from RadiomicsGSPLib.io.reading import read_regions

    drawn: dict[str, list[tuple[dict[str, Any], Region]]] = defaultdict(list)
    for line in filter(itemgetter("mask"), lines):
        for region in read_regions((home / line["mask"]).resolve()):
            drawn[line["reader"]].append((line | {"segment": str(region.label)}, region))
    known: list[Region] = []
    return [line for line in lines if not line["mask"]] + [
        line | {"lesion": number + 1}
        for own in drawn.values()
        for (line, _), number in zip(own, _numbers([region for _, region in own], known), strict=True)
    ]


def _numbers(regions: list[Region], known: list[Region]) -> list[int]:
    """The place of each among the ``known``, one to one and for the greatest overlap. Those without one are added."""
    from scipy.optimize import linear_sum_assignment

    from RadiomicsGSPLib.segmentation import jaccard

    grid = (known or regions)[0].file_grid
    assert grid is not None
    canvas = Image(np.broadcast_to(False, grid.shape), grid.affine)
    placed = [place(region, canvas) for region in regions]
    overlaps = np.array(
        [[jaccard(own, other) if own.role == other.role and own.mask.size else 0 for other in known] for own in placed]
    )
    pairs = zip(*linear_sum_assignment(overlaps, maximize=True), strict=True)
    numbers = {int(own): int(other) for own, other in pairs if overlaps[own, other] > 0}
    for index, region in enumerate(placed):
        if index not in numbers:
            numbers[index] = len(known)
            known.append(region)
    return [numbers[index] for index in range(len(regions))]
