"""The grid that features are measured on. Only the boxes that are asked for are ever computed."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..core.errors import SettingsError
from ..core.geometry import (
    Box,
    affine_of_box,
    bounding_box,
    box_shape,
    box_within,
    enclosing_box,
    grow_box,
    lattice_offset,
    moved_box,
    pasted,
    reorient,
    to_world,
    whole_box,
)
from ..core.image import Region
from ..core.notes import Flag, Note
from .axes import Reordering, stored_spacing
from .scan import Scan
from .separable import along_axes, axis_matrix, fold, snap

MAX_VOXELS = 2**27
"""The most voxels that are resampled or filtered at once."""
MAX_LESION_VOXELS = 2**25
"""The most voxels in a lesion's bounding box, after resampling."""

_SPLINE_REACH = np.arange(-24, 25)  # beyond 24 voxels the prefilter is below 1e-13
SPLINE_PREFILTER = np.sqrt(3) * (np.sqrt(3) - 2) ** np.abs(_SPLINE_REACH)
_ITK_MARGIN = 32
"""Voxels beyond that reach, after which the rest of the scan no longer changes even the last bit of ITK's spline."""
_UNSURE_TIES = Flag(
    "new voxels lie exactly on or between those of an oblique or 2D image, where PyRadiomics may round otherwise",
    code="resampling_ties",
)

Matrices = list[np.ndarray | None]
"""One per axis; None stands for the identity."""


@dataclass(frozen=True)
class Lattice:
    """Along each axis, voxel k lies at index ``first + k * step`` of ``scan.mask_grid``."""

    scan: Scan
    first: np.ndarray
    step: np.ndarray
    shape: tuple[int, ...]
    spacing: np.ndarray
    notes: set[Note] = field(default_factory=set)

    @classmethod
    def of(cls, scan: Scan, lesion: Box | None = None) -> "Lattice":
        """The grid of the settings' convention, for a lesion in this box of ``scan.working``."""
        return cls._centred(scan) if scan.settings.convention == "ibsi" else cls._from_corner(scan, lesion)

    @classmethod
    def _centred(cls, scan: Scan) -> "Lattice":
        """IBSI's grid has the same centre as the scan."""
        size, old = np.array(scan.working.array.shape), scan.working.spacing
        new = np.array(scan.settings.resampling.spacing)
        step = np.where((new > 0) & (size > 1) & (np.abs(new / old - 1) > 1e-6), new / old, 1.0)
        count = np.ceil(size / step * (1 - 1e-7))
        return cls(scan, (size - 1 - step * (count - 1)) / 2, step, tuple(map(int, count)), old * step)

    @classmethod
    def _from_corner(cls, scan: Scan, lesion: Box | None) -> "Lattice":
        """PyRadiomics' grid is counted from the corner of the mask's first voxel, and is cropped near the lesion.

        The order of the operations matters, as a last bit can decide a tie.
        """
        size, old = np.array(scan.mask_grid.shape), stored_spacing(scan.mask_grid.affine)
        asked, options = np.array(scan.settings.resampling.spacing), scan.settings.pyradiomics
        thickness = np.array(box_shape(lesion)) if lesion else size
        new = np.where((asked > 0) & (thickness > 1), asked, old)
        if unchanged := np.allclose(old, new):
            new = old
        ratio = old / new
        low, high = np.zeros(3), np.ceil(size * ratio) - 1
        if lesion and (asked.any() or options.pre_crop):
            starts, stops = np.array([(axis.start, axis.stop) for axis in lesion]).T - scan.mask_start
            begin, end = (starts, stops - 1) if unchanged else ((starts - 0.5) * ratio, (stops - 0.5) * ratio)
            low = np.maximum(np.floor(begin - options.pad_distance), 0)
            high = np.minimum(np.ceil(end + options.pad_distance), high)
        return cls(scan, 0.5 * (new - old) / old + low / ratio, new / old, tuple(map(int, high - low + 1)), new)

    @cached_property
    def _start(self) -> np.ndarray:
        """``first``, as an index of ``scan.working``."""
        return self.first + self.scan.mask_start

    @property
    def resamples(self) -> bool:
        return bool((self.step != 1).any())

    def affine(self, box: Box) -> np.ndarray:
        affine = self.scan.working.affine * [*self.step, 1]
        affine[:3, 3] = to_world(self.scan.working.affine, self._start)
        return affine_of_box(affine, box)

    def factors(self, box: Box) -> tuple[np.ndarray, Matrices, np.ndarray | None]:
        """The image in a box as ``along_axes(core, bases)``; and the voxels nearest to one without a value, if any.

        Where the grid is finer than the scan's, filters work on the small core and are spared most of their work.
        """
        refuse_over(box, MAX_VOXELS, "The part of the image to resample and filter")
        settings = self.scan.settings
        source, reductions, bases = self._interpolation(box, settings.resampling.interpolation)
        core, missing = self.scan.read(source)
        core = along_axes(core, reductions)
        if settings.resampling.whole_numbers:
            core, bases = np.rint(snap(along_axes(core, bases), np.abs(core).max())), [None] * 3
        elif settings.convention == "pyradiomics" and self.resamples:
            core, bases = self._as_in_pyradiomics(box, source, core, bases)
        if missing is not None:
            nearest, first, second = self._interpolation(box, "nearest")
            missing = along_axes(along_axes(missing[box_within(nearest, source)] * 1.0, first), second) > 0.5
        return core, bases, missing

    def _as_in_pyradiomics(
        self, box: Box, source: Box, core: np.ndarray, bases: Matrices
    ) -> tuple[np.ndarray, Matrices]:
        """Integers are cut toward zero, and to their type's range. Where rounding decides, ITK does the work."""
        settings, pixel_type = self.scan.settings, self.scan.pixel_type
        method: str = settings.resampling.interpolation
        if settings.pyradiomics.interpolator != "none":
            method = settings.pyradiomics.interpolator
        elif not self._tied_axes(box, nearest=method == "nearest"):
            if pixel_type.kind == "f" or method == "nearest":
                return core, bases
            values = along_axes(core, bases)
            whole = np.count_nonzero((np.abs(values - np.rint(values)) < 1e-8) & (np.abs(values) > 0.5))
            if whole <= 1e-5 * values.size:  # by chance only
                return np.trunc(values).clip(np.iinfo(pixel_type).min, np.iinfo(pixel_type).max), [None] * 3
        source = grow_box(source, _ITK_MARGIN, self.scan.working.array.shape)
        to_stored = Reordering.between(self.scan.working.affine, self.scan.stored.affine)
        values = to_stored.array(self.scan.read(source)[0]).astype(pixel_type)
        values = self._by_itk(
            values, to_stored.box(source, self.scan.working.array.shape), self.scan.stored.affine, method
        )
        return values[box].astype(float, order="C"), [None] * 3

    def working_box(self, region: Region, part: Box) -> Box:
        """Where a box of an aligned region's mask lies in ``scan.working``."""
        image = self.scan.image
        return self.scan.to_working.box(moved_box(part, region.box_in(image)), image.array.shape)

    def box_around(self, native: Box) -> Box:
        """The voxels here that draw on a box of ``scan.working``."""
        starts, stops = np.array([(axis.start - 1, axis.stop) for axis in native]).T
        ends = zip(
            np.floor((starts - self._start) / self.step), np.ceil((stops - self._start) / self.step), strict=True
        )
        return grow_box(tuple(slice(int(low), int(high) + 1) for low, high in ends), 0, self.shape)

    def mask_of(self, region: Region, part: Box | None = None) -> tuple[np.ndarray, Box]:
        """An aligned region's mask, or a box of it, resampled; and its bounding box here."""
        part = part or whole_box(region.mask.shape)
        mask, native = self.scan.to_working.array(region.mask[part]), self.working_box(region, part)
        box = self.box_around(native)
        refuse_over(box, MAX_LESION_VOXELS, "The lesion's bounding box")
        method = self.scan.settings.resampling.mask_interpolation
        if method == "nearest":
            resampled = self._nearest_of(mask, native, box)
        else:
            source, first, second = self._interpolation(box, method)
            both = enclosing_box(source, native)
            solid = pasted(mask, native, both)[box_within(source, both)].astype(float)
            shares = along_axes(along_axes(solid, first), second)
            resampled = shares >= 0.5 - 5e-7  # exact halves count, despite rounding noise
        tight = bounding_box(resampled)
        return np.ascontiguousarray(resampled[tight]), moved_box(tight, box)

    def _nearest_of(self, mask: np.ndarray, native: Box, box: Box) -> np.ndarray:
        """In ``box``, the nearest voxels of a mask that fills ``native``. For PyRadiomics, ITK decides the ties."""
        grid, start = self.scan.mask_grid, self.scan.mask_start.tolist()
        tied = self._tied_axes(box, nearest=True) if self.scan.settings.convention == "pyradiomics" else []
        if tied and (grid.affine[:3, :3][~np.eye(3, dtype=bool)].any() or self.scan.settings.dimensions == 2):
            in_file = box_within(native, tuple(slice(first, None) for first in start))
            wider = grow_box(in_file, 1, grid.shape)
            return self._by_itk(pasted(mask, in_file, wider).view(np.uint8), wider, grid.affine, "nearest")[box] > 0
        mask = np.pad(mask, 1)  # whatever lies outside it is clipped to this rim
        for axis in (2, 1, 0):
            voxels = _taps(self._positions(axis, box[axis]), "nearest")[0].ravel()
            if axis in tied:
                from .itk_resampling import nearest_by_itk

                voxels = nearest_by_itk(grid, axis, self.first, self.spacing, self.shape)[box[axis]] + start[axis]
            mask = mask.take(voxels - native[axis].start + 1, axis, mode="clip")
        return mask

    def _positions(self, axis: int, part: slice) -> np.ndarray:
        return self._start[axis] + self.step[axis] * np.arange(part.start, part.stop)

    def _tied_axes(self, box: Box, nearest: bool) -> list[int]:
        """Those with a voxel on the far edge of the scan; or, if the ``nearest`` is wanted, on any voxel's edge."""
        tied = []
        for axis, part in enumerate(box):
            from_corner = self._positions(axis, part) + 0.5
            edges = np.rint(from_corner) if nearest else self.scan.working.array.shape[axis]
            if (np.abs(from_corner - edges) < 1e-8).any():
                tied.append(axis)
        return tied

    def _by_itk(self, values: np.ndarray, box: Box, affine: np.ndarray, method: str) -> np.ndarray:
        """This whole grid, from values that fill a box of the file with this affine."""
        from .itk_resampling import resampled_by_itk

        refuse_over(whole_box(self.shape), MAX_VOXELS, "The resampled image")
        # An affine has lost the last bit of an oblique axis, and does not tell if ITK read the file as 2D.
        unsure = np.count_nonzero(affine[:3, :3]) > 3 or self.scan.settings.dimensions == 2
        if unsure and method != self.scan.settings.pyradiomics.interpolator:
            self.notes.add(_UNSURE_TIES)
        return resampled_by_itk(
            values,
            box,
            affine,
            mask_affine=self.scan.mask_grid.affine,
            first=self.first,
            spacing=self.spacing,
            shape=self.shape,
            interpolator=method,
        )

    def _interpolation(self, box: Box, method: str) -> tuple[Box, Matrices, Matrices]:
        """The scan's box that a box of this grid draws on, and the two sets of matrices that lead from it to there."""
        source, first, second = zip(*(self._axis(axis, part, method) for axis, part in enumerate(box)), strict=True)
        return source, list(first), list(second)

    def _axis(self, axis: int, part: slice, method: str) -> tuple[slice, np.ndarray | None, np.ndarray | None]:
        positions = self._positions(axis, part)
        if self.step[axis] == 1:
            return slice(int(positions[0]), int(positions[-1]) + 1), None, None
        size, itk = self.scan.working.array.shape[axis], self.scan.settings.convention == "pyradiomics"
        indices, weights = _taps(positions, method)
        if itk:
            weights[positions >= size - 0.5] = 0  # beyond the scan
        knots = np.arange(indices.min(), indices.max() + 1)[:, None]
        basis = axis_matrix(indices - knots[0], weights, len(knots))
        if method == "cubic":
            voxels, taps = fold(knots + _SPLINE_REACH, size, "reflect" if itk else "nearest"), SPLINE_PREFILTER
        else:
            voxels, taps = fold(knots, size, "nearest"), np.ones(1)
        low, high = int(voxels.min()), int(voxels.max()) + 1
        coefficients = axis_matrix(voxels - low, taps, high - low)
        if len(knots) < len(positions):
            return slice(low, high), coefficients, basis
        return slice(low, high), basis @ coefficients, None


def lattice_of(scan: Scan, region: Region) -> Lattice:
    """The grid for a region that is aligned with ``scan.image``."""
    scan = scan.for_mask(region)
    return Lattice.of(scan, scan.to_working.box(region.box_in(scan.image), scan.image.array.shape))


def placed_on_lattice(scan: Scan, region: Region) -> tuple[Lattice, np.ndarray, Box]:
    """For a region that was made on the resampled grid: that grid, and the region's mask and box on it."""
    mask, affine = reorient(region.mask, region.affine, like=scan.working.affine)
    first, last = to_world(np.linalg.inv(scan.working.affine) @ affine, np.array([[1, 1, 1], mask.shape]) - 1)
    native = tuple(map(slice, np.floor(first).astype(int), np.ceil(last).astype(int) + 1))
    lattice = Lattice.of(scan, grow_box(native, 1, scan.working.array.shape))
    start = lattice_offset(affine, mask.shape, lattice.affine(whole_box(lattice.shape)))
    assert start is not None
    return lattice, mask, tuple(map(slice, start.tolist(), (start + mask.shape).tolist()))


def _taps(positions: np.ndarray, method: str) -> tuple[np.ndarray, np.ndarray]:
    """For each position, the voxels or spline knots that it draws on, and their weights."""
    if method == "nearest":
        return np.floor(positions + 0.5 + 1e-9).astype(int)[:, None], np.ones((len(positions), 1))
    below = np.floor(positions).astype(int)[:, None]
    t = positions[:, None] - below
    if method == "linear":
        return below + np.arange(2), np.hstack([1 - t, t])
    return below + np.arange(-1, 3), spline_weights(t)


def spline_weights(t: np.ndarray) -> np.ndarray:
    """For a column of positions from 0 to 1, the weights of the cubic B-spline's knots at −1, 0, 1 and 2."""
    return np.hstack([(1 - t) ** 3, 4 - 6 * t**2 + 3 * t**3, 4 - 6 * (1 - t) ** 2 + 3 * (1 - t) ** 3, t**3]) / 6


def refuse_over(box: Box, limit: int, what: str) -> None:
    if np.prod(box_shape(box), dtype=float) > limit:
        raise SettingsError(
            "{what} would be {size} voxels, and the limit is {limit:,}. Choose a larger resampling.spacing.",
            code="too_many_voxels",
            what=what,
            size=" × ".join(map(str, box_shape(box))),
            limit=limit,
        )
