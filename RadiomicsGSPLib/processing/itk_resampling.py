"""Resampling by SimpleITK itself, for the cases in which only its own rounding gives PyRadiomics' voxels.

From 1 mm to 2 mm, each new voxel lies exactly between two old ones, and the last bit of its position decides which
is the nearest. From 1 mm to 3 mm, it lies exactly on one, and the last bit decides whether 40 is cut to 40 or to 39.
Those bits depend on the position of the file's first voxel, so the image that ITK sees must begin there.
"""

import numpy as np
import SimpleITK as sitk

from ..core.geometry import Box, whole_box
from ..core.image import FileGrid
from .axes import stored_spacing

INTERPOLATORS = {"nearest": "sitkNearestNeighbor", "linear": "sitkLinear", "cubic": "sitkBSpline"}


def resampled_by_itk(
    values: np.ndarray,
    box: Box,
    affine: np.ndarray,
    *,
    mask_affine: np.ndarray,
    first: np.ndarray,
    spacing: np.ndarray,
    shape: tuple[int, ...],
    interpolator: str,
) -> np.ndarray:
    """``values`` fill ``box`` of a file with this ``affine``, which is 0 elsewhere. The result has their type.

    The new grid has the axes of the mask's file, and begins at its index ``first``.
    """
    image = sitk.GetImageFromArray(values.T)
    if any(axis.start for axis in box):
        image = sitk.ConstantPad(image, [int(axis.start) for axis in box], [0, 0, 0])
    image, mask = _placed(image, affine), _placed(sitk.Image([1, 1, 1], sitk.sitkUInt8), mask_affine)
    resampler = sitk.ResampleImageFilter()
    resampler.SetOutputOrigin(mask.TransformContinuousIndexToPhysicalPoint(first.tolist()))
    resampler.SetOutputSpacing(spacing.tolist())
    resampler.SetOutputDirection(mask.GetDirection())
    resampler.SetSize(shape)
    resampler.SetInterpolator(getattr(sitk, INTERPOLATORS.get(interpolator, interpolator)))
    return sitk.GetArrayFromImage(resampler.Execute(image)).T


def nearest_by_itk(
    grid: FileGrid, axis: int, first: np.ndarray, spacing: np.ndarray, shape: tuple[int, ...]
) -> np.ndarray:
    """Along one axis of the new grid, the index of the file's nearest voxel, or −1 beyond the file.

    The file's axes must be x, y and z in this order. Only then does each round by itself, so that one line is enough.
    """
    along = np.arange(3) == axis
    numbers = np.arange(1, grid.shape[axis] + 1, dtype=np.int32).reshape(np.where(along, -1, 1))
    line = resampled_by_itk(
        numbers,
        whole_box(numbers.shape),
        grid.affine,
        mask_affine=grid.affine,
        first=first * along,
        spacing=spacing,
        shape=tuple(np.where(along, shape, 1).tolist()),
        interpolator="nearest",
    )
    return line.ravel() - 1


def _placed(image: sitk.Image, affine: np.ndarray) -> sitk.Image:
    spacing = stored_spacing(affine)
    image.SetOrigin(affine[:3, 3].tolist())
    image.SetSpacing(spacing.tolist())
    image.SetDirection((affine[:3, :3] / spacing).ravel().tolist())
    return image
