"""Tumour burden of one scan."""

from collections.abc import Iterable

import numpy as np

from ..core.geometry import to_world
from ..core.image import SUV_UNITS, Image, Region
from ..processing.alignment import align
from ..processing.components import label_parts

Totals = dict[str, float | None]
TOTALS = {
    "total_mtv": ("ml", "Volume of the union of the segments"),
    "total_tlg": ("g", "Sum of SUV × voxel volume over the union of the segments"),
    "dmax": ("mm", "Largest distance between the centroids of two lesions"),
}
"""Each total's unit and definition."""


def totals(image: Image, regions: Iterable[Region]) -> Totals:
    """Total MTV, total TLG and Dmax on the image's own voxels; None where there is no lesion, or no SUV for TLG.

    A voxel in several segments counts once, and one with no finite value does not count. Every 26-connected part
    of a segment is a lesion, so that one label may hold a whole patient's disease; a single lesion has Dmax 0.
    """
    voxels, centroids = [], []
    for region in (align(region, image) for region in regions if region.mask.any()):
        start = np.array([axis.start for axis in region.box_in(image)])
        voxels.append(np.ravel_multi_index(tuple((np.argwhere(region.mask) + start).T), image.array.shape))
        centroids.append(_centroids(region))
    if not voxels:
        return dict.fromkeys(TOTALS)
    values = image.array[np.unravel_index(np.unique(np.concatenate(voxels)), image.array.shape)].astype(float)
    values = values[np.isfinite(values)]
    millilitres = float(np.prod(image.spacing)) / 1000
    points = np.concatenate(centroids)
    return {
        "total_mtv": values.size * millilitres,
        "total_tlg": float(values.sum()) * millilitres if image.unit in SUV_UNITS else None,
        "dmax": max(float(np.linalg.norm(points - point, axis=1).max()) for point in points),
    }


def _centroids(region: Region) -> np.ndarray:
    parts = label_parts(region.mask)[0][region.mask] - 1
    sums = np.stack([np.bincount(parts, weights=index) for index in np.nonzero(region.mask)], axis=1)
    return to_world(region.affine, sums / np.bincount(parts)[:, None])
