"""An image as the settings see it, read one box at a time."""

from copy import copy
from dataclasses import replace
from functools import cached_property

import numpy as np

from ..core.errors import InputError
from ..core.geometry import Box, reorient, spacing_of
from ..core.image import FileGrid, Image, Region
from ..core.notes import Flag, Note
from ..core.settings import Settings
from .axes import Reordering
from .missing import filled

_PIECE = 2**15
_OTHER_VOXELS = Flag(
    "the mask's file has other voxels than the image, so PyRadiomics would resample it otherwise", code="mask_grid"
)


class Scan:
    """One image, shared by all of its lesions."""

    def __init__(self, image: Image, settings: Settings) -> None:
        stored, image = image, image.canonical()
        self.stored = stored
        """In the file's axis order."""
        self.notes: list[Note] = []
        if settings.dimensions == 2:
            order = Reordering.putting_last(2 - image.array.shape[::-1].index(1))
            image = replace(image, array=order.array(image.array), affine=order.affine(image.affine, image.array.shape))
        self.image = image
        """In LPS axis order, as every ``Lesion`` is. A 2D image has its single slice last."""
        self.working = stored if settings.convention == "pyradiomics" else image
        """The view that is resampled and filtered. Its axes are what the settings call x, y and z."""
        self.to_working = Reordering.between(image.affine, self.working.affine)
        self.mask_grid = FileGrid(self.working.affine, self.working.array.shape)
        """What PyRadiomics' grid is laid on. It has the axes of ``working``, and may cover only a part of it."""
        self.settings = settings
        self.unit = image.unit if settings.unit == "any" else settings.unit
        if image.unit and image.unit != self.unit:
            raise InputError(
                "The image is in {unit}, but the settings are for {expected}. "
                "Choose a preset or a unit that fits this image, or convert the image.",
                code="wrong_unit",
                unit=image.unit,
                expected=self.unit,
            )

    def for_mask(self, region: Region) -> "Scan":
        """When PyRadiomics resamples, it takes the axes and the corner of the mask's file."""
        grid = region.file_grid
        if grid is None or self.settings.convention != "pyradiomics":
            return self
        asked = np.array(self.settings.resampling.spacing)
        if not asked.any() or np.allclose(self.stored.spacing, np.where(asked > 0, asked, spacing_of(grid.affine))):
            return self
        if self.settings.normalisation.enabled:
            _ = self._moments  # so that all copies share them
        scan = copy(self)
        array, affine = reorient(self.stored.array, self.stored.affine, like=grid.affine)
        to_index = np.linalg.solve(affine, grid.affine)[:3]
        start = np.rint(to_index[:, 3])
        largest_error = np.abs(to_index - np.c_[np.eye(3), start]) @ [*grid.shape, 1]  # in voxels
        if largest_error.max() > 0.01 or (start < 0).any() or (start + grid.shape > array.shape).any():
            scan.notes = [*self.notes, _OTHER_VOXELS]
            return scan
        box = Reordering.between(self.image.affine, affine).box(region.box_in(self.image), self.image.array.shape)
        if any(
            part.start < low or part.stop > low + size for part, low, size in zip(box, start, grid.shape, strict=True)
        ):
            return self  # the region has grown since it was read
        scan.working, scan.mask_grid = replace(self.stored, array=array, affine=affine), grid
        scan.to_working = Reordering.between(self.image.affine, affine)
        return scan

    @property
    def mask_start(self) -> np.ndarray:
        """The index in ``working`` of the first voxel of ``mask_grid``."""
        return np.rint(np.linalg.solve(self.working.affine, self.mask_grid.affine)[:3, 3]).astype(int)

    def raw(self, box: Box) -> np.ndarray:
        """A float64 copy of a box of ``image``, with NaN for whatever is not finite."""
        values = self.image.array[box].copy("K")  # the copy is turned within the cache
        if values.dtype.kind == "f":
            values[np.isinf(values)] = np.nan
        return values.astype(np.float64, order="C")

    @cached_property
    def pixel_type(self) -> np.dtype:
        """The type in which PyRadiomics holds the resampled image. Under IBSI, storage makes no difference."""
        settings, stored = self.settings, self.stored.array.dtype
        changed = settings.normalisation.enabled or settings.enhancement.ewma or settings.enhancement.sharpen
        if settings.convention == "ibsi" or changed or not (stored.kind in "iu" or stored.name == "float32"):
            return np.dtype(float)
        return stored.newbyteorder("=")

    def read(self, box: Box) -> tuple[np.ndarray, np.ndarray | None]:
        """A box of ``working``, enhanced and normalised, and which voxels lack a value (None if none do).

        Those voxels hold their nearest neighbour's value, so that interpolation and filters do not spread them.
        """
        box = self.to_working.inverse.box(box, self.working.array.shape)
        enhancement, normalisation = self.settings.enhancement, self.settings.normalisation
        slicewise = enhancement.ewma or enhancement.sharpen
        values = self.raw((slice(None), slice(None), box[2]) if slicewise else box)
        missing = np.isnan(values)
        values = filled(values, missing)
        if slicewise:
            from .enhancement import enhance

            values, missing = np.ascontiguousarray(enhance(values, enhancement)[box[:2]]), missing[box[:2]]
        if normalisation.enabled:
            mean, deviation = self._moments
            values -= mean
            values /= deviation
            if normalisation.clip:
                values = values.clip(-normalisation.clip, normalisation.clip)
            values *= normalisation.scale
        turned = self.to_working.array
        return np.ascontiguousarray(turned(values)), turned(missing) if missing.any() else None

    @cached_property
    def _moments(self) -> tuple[float, float]:
        """Mean and sample SD of the finite voxels, summed in pieces that stay in the processor's cache."""
        centre = float(np.nan_to_num(self.image.array[0, 0, 0], posinf=0, neginf=0))
        count, total, squares = 0, 0.0, 0.0
        voxels = self.stored.array.ravel("K")
        if self.settings.normalisation.region == "body":
            voxels = voxels[np.isfinite(voxels)]
            voxels = voxels[voxels > 0.1 * np.quantile(voxels, 0.99)] if voxels.size else voxels
        for start in range(0, voxels.size, _PIECE):
            values = np.subtract(voxels[start : start + _PIECE], centre, dtype=float)
            if not np.isfinite(square := values @ values):
                values = values[np.isfinite(values)]
                square = values @ values
            count, total, squares = count + values.size, total + values.sum(), squares + square
        if count < 2 or (variance := (squares - total**2 / count) / (count - 1)) <= 0:
            raise InputError("The image is constant, so it cannot be normalised.", code="constant_image")
        return centre + total / count, float(np.sqrt(variance))
