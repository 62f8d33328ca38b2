"""Segments that fall into separate parts."""

from dataclasses import replace
from typing import Literal

import cc3d
import numpy as np

from ..core.geometry import affine_of_box
from ..core.image import Region


def label_parts(mask: np.ndarray, connectivity: Literal[6, 26] = 26) -> tuple[np.ndarray, int]:
    """Number the connected parts of a boolean mask from 1; also gives how many there are."""
    # As bytes: for booleans cc3d takes a shortcut that fails on scattered voxels.
    return cc3d.connected_components(mask.view(np.uint8), -1, connectivity, return_N=True)


def split(region: Region, mode: str) -> list[tuple[Region, int]]:
    """The regions to measure for a mode of ``components``, the largest first, each with its number of parts."""
    labels, count = label_parts(region.mask)
    if count == 1:
        return [(region, 1)]
    if mode == "all":
        note = f"{count} separate parts are measured as one; see the setting components"
        return [(replace(region, notes=(*region.notes, note)), count)]
    parts = cc3d.statistics(labels)
    sizes = parts["voxel_counts"][1:].astype(int)

    def part(index: int, name: str, note: str) -> tuple[Region, int]:
        box = parts["bounding_boxes"][index + 1]
        mask, affine = labels[box] == index + 1, affine_of_box(region.affine, box)
        return replace(region, name=name, mask=mask, affine=affine, notes=(*region.notes, note)), 1

    order = np.argsort(-sizes, kind="stable")
    if mode == "largest":
        return [part(order[0], region.name, f"the largest of {count} parts, {sizes.max()} of {sizes.sum()} voxels")]
    return [part(index, f"{region.name} ({n})", f"part {n} of {count}") for n, index in enumerate(order, 1)]
