"""A scan at a glance: a maximum intensity projection, and three slices through the lesion, with its outline."""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image as Bitmap
from scipy import ndimage

from ...core.geometry import nearest_neighbour, thinned, to_world
from ...core.image import Image, Region
from ...core.placement import place
from ...core.units import SUV_UNITS

_MARGIN = 45.0
"""Shown on each side of the lesion, in mm."""
_OUTLINE = (0, 230, 255)
_SOFT_TISSUE, _BONE = (-160, 240), (-200, 1200)
_PLANES = (((0, -1, 0), (1, 0, 0)), ((0, 0, 1), (1, 0, 0)), ((0, 0, 1), (0, 1, 0)))
"""Axial, coronal and sagittal: the picture's up and its right, in LPS. The patient's right or front is on the left."""


def overview(image: Image, regions: Sequence[Region], unit: str, ct: Image | None = None, side: int = 160) -> bytes:
    """A JPEG of four squares in a row. The slices pass through the largest region; PET is laid over ``ct``."""
    image = image.canonical()
    regions = [placed for region in regions if (placed := place(region, image)).mask.size]
    largest = max(regions, key=lambda region: np.count_nonzero(region.mask), default=None)
    window = _window(image, largest, unit)
    centre, width = _field_of_view(image, largest)
    squares = [_projection(image, regions, _BONE if unit == "HU" else window, unit in SUV_UNITS, side)]
    for up, right in _PLANES:
        plane = np.eye(4)
        plane[:3, :3] = np.transpose([np.negative(up), right, np.cross(up, right)]) * width / side
        plane[:3, 3] = centre - plane[:3, :2].sum(axis=1) * (side - 1) / 2
        shades = _shades(_cut(image, plane, side), window)
        colours = (
            _fused(shades, _shades(_cut(ct, plane, side), _SOFT_TISSUE) if ct else None)
            if unit in SUV_UNITS
            else _grey(shades)
        )
        cut = [region for region in regions if _may_cut(plane, region)]
        masks = [nearest_neighbour(region.mask, region.affine, plane, (side, side, 1))[..., 0] for region in cut]
        squares.append(_outlined(colours, masks))
    picture = io.BytesIO()
    Bitmap.fromarray(np.hstack(squares)).save(picture, "JPEG", quality=80, subsampling=0)
    return picture.getvalue()


def _may_cut(plane: np.ndarray, region: Region) -> bool:
    corners = np.indices((2, 2, 2)).reshape(3, -1).T * np.add(region.mask.shape, 1) - 1
    depths = to_world(np.linalg.inv(plane) @ region.affine, corners)[:, 2]
    return depths.min() <= 0 <= depths.max()


def _window(image: Image, region: Region | None, unit: str) -> tuple[float, float]:
    if unit == "HU":
        return _SOFT_TISSUE
    sample = thinned(image.array, 48)
    low, high = np.quantile(np.nan_to_num(sample, posinf=0, neginf=0).astype(float), [0.01, 0.998])
    if unit not in SUV_UNITS:
        return low, high if high > low else low + 1
    own = np.nan_to_num(image.array[region.box_in(image)][region.mask], posinf=0).max() if region else high
    return 0, max(float(own), 4.0)  # never so low that a mask on cold tissue looks hot


def _field_of_view(image: Image, region: Region | None) -> tuple[np.ndarray, float]:
    """The centre, which lies in the region even if that is hollow, and the width in mm."""
    if region is None:
        shape = np.array(image.array.shape)
        return to_world(image.affine, shape // 2), float((shape * image.spacing).max())
    stride = max(region.mask.shape) // 64 + 1
    voxels = np.argwhere(region.mask[::stride, ::stride, ::stride]) * stride
    voxels = voxels if len(voxels) else np.argwhere(region.mask)
    middle = voxels[np.linalg.norm((voxels - voxels.mean(axis=0)) * region.spacing, axis=1).argmin()]
    return to_world(region.affine, middle), float((region.spacing * region.mask.shape).max() + 2 * _MARGIN)


def _cut(image: Image, plane: np.ndarray, side: int) -> np.ndarray:
    to_index = np.linalg.inv(image.affine) @ plane
    options = {"output": float, "order": 1, "cval": np.nan}
    return ndimage.affine_transform(image.array, to_index, output_shape=(side, side, 1), **options)[..., 0]


def _projection(
    image: Image, regions: list[Region], window: tuple[float, float], invert: bool, side: int
) -> np.ndarray:
    """Seen from the front, head up."""
    shades = _shades(np.fmax.reduce(image.array, axis=1).astype(float), window)
    shadow = np.zeros(shades.shape, bool)
    for region in regions:
        x, _, z = region.box_in(image)
        shadow[x, z] |= region.mask.any(axis=1)
    sizes = image.spacing[::2]
    steps = (np.arange(side) - (side - 1) / 2) * (sizes * shades.shape).max() / side
    across, up = np.meshgrid(
        steps / sizes[0] + (shades.shape[0] - 1) / 2, -steps / sizes[1] + (shades.shape[1] - 1) / 2
    )
    shown = ndimage.map_coordinates(shades, [across, up], order=1)
    inside = ndimage.map_coordinates(shadow, [across, up], order=0)
    return _outlined(_grey(1 - shown if invert else shown), [inside], (230, 0, 60))


def _shades(values: np.ndarray, window: tuple[float, float]) -> np.ndarray:
    return np.nan_to_num((values - window[0]) / (window[1] - window[0])).clip(0, 1)


def _grey(shades: np.ndarray) -> np.ndarray:
    return np.repeat(shades[..., None], 3, axis=-1)


def _fused(uptake: np.ndarray, anatomy: np.ndarray | None) -> np.ndarray:
    """Uptake runs from black through red and yellow to white, and hides the CT as it rises."""
    hot = (uptake[..., None] * 3 - np.array([0, 1, 2])).clip(0, 1)
    return hot if anatomy is None else hot + 0.6 * _grey(anatomy) * (1 - hot[..., :1])


def _outlined(colours: np.ndarray, masks: list[np.ndarray], colour: tuple[int, int, int] = _OUTLINE) -> np.ndarray:
    pixels = np.rint(255 * colours).astype(np.uint8)
    for mask in masks:
        pixels[ndimage.binary_dilation(mask, iterations=len(mask) // 140 or 1) & ~mask] = colour
    return pixels
