"""Images and masks, from whatever the user has."""

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import InputError
from ..core.geometry import thinned
from ..core.identifiers import Identifiers
from ..core.image import Image, Region
from ..core.notes import Flag, Option, note_from_data
from . import arrays, nifti
from .arrays import Axes, Spacing
from .body import with_body
from .dicom import is_dicom
from .labels import not_a_mask, segments_of
from .nifti_geometry import NO_ORIENTATION
from .options import DEFAULTS
from .options import ReadOptions as ReadOptions
from .remarks import remarks_of
from .scan_marks import check_scan
from .segments import Segment, choices, choose
from .volume import UNIT_KEY, Volume, reading_from


def read_case(
    image: Any,
    mask: Any,
    *,
    segments: Sequence[str | int] = (),
    spacing: Spacing = None,
    axes: Axes = None,
    suv: str = "SUV",
    options: ReadOptions = DEFAULTS,
) -> tuple[Image, list[Region]]:
    """Read an image and its mask. Among several DICOM series, the one that the mask refers to is taken.

    Parameters
    ----------
    image, spacing, suv, options
        As for ``read_image``.
    mask, segments
        As for ``read_regions``.
    axes
        ``"xyz"`` or ``"zyx"``: the order of the axes of the image, the mask or both, whichever is an array.

    Examples
    --------
    >>> image, regions = read_case("pet.nii.gz", "mask.nii.gz")
    >>> len(regions)
    1
    """
    image_is_array, mask_is_array = isinstance(image, np.ndarray), isinstance(mask, np.ndarray)
    if image_is_array and _is_path(mask):
        message = "An array has no position in space, so {mask} cannot be laid on it. Give the image's file."
        raise InputError(message, code="array_without_position", mask=Path(mask))
    scan = _read_image(image, spacing, axes if image_is_array or not mask_is_array else None, suv, options, mask)
    with _reading(mask, "The mask"):
        if image_is_array and not isinstance(mask, np.ndarray | Region | list | tuple):
            _check_same_grid(_volume(mask), scan)
        if mask_is_array and axes is None and not isinstance(image, np.ndarray | Image):
            arrays.check_one_way_fits(mask, scan)
        regions = read_regions(mask, scan, segments=segments, axes=axes if mask_is_array else None, options=options)
        _check_not_swapped(scan, regions)
    return scan, [_with_doubt_of_side(region, scan) for region in regions] if _is_path(mask) else regions


def read_image(
    source: Any, *, spacing: Spacing = None, axes: Axes = None, suv: str = "SUV", options: ReadOptions = DEFAULTS
) -> Image:
    """Read an image, with its place in the patient and its unit if that is known.

    Parameters
    ----------
    source
        A file, a DICOM folder, a SimpleITK image or an array.
    spacing
        An array's voxel size in mm. It is always for x, y and z, as SimpleITK's ``GetSpacing()`` gives it.
    axes
        The order of an array's axes: ``"zyx"`` as from SimpleITK, or ``"xyz"`` as from nibabel. It is needed unless
        the voxels are cubes.
    suv
        What PET DICOM is converted to: ``SUV`` (by body weight), ``SUVlbm`` (by lean mass, after Janmahasatian),
        ``SUVlbmJames`` or ``SUVbsa``.
    options
        Choices within the files, and values that replace those of a PET header.

    Examples
    --------
    >>> read_image("pet.nii.gz").array.ndim
    3
    >>> import numpy as np
    >>> read_image(np.ones((30, 64, 64)), spacing=(4, 4, 3), axes="zyx").array.shape
    (64, 64, 30)
    """
    return _read_image(source, spacing, axes, suv, options)


def _read_image(source: Any, spacing: Spacing, axes: Axes, suv: str, options: ReadOptions, mask: Any = None) -> Image:
    if not isinstance(source, np.ndarray):
        _refuse_array_options(spacing=spacing, axes=axes)
    with _reading(source, "The image"):
        if isinstance(source, Image):
            image = source
        elif isinstance(source, np.ndarray):
            image = _image_of(arrays.image_volume(source, spacing, axes), options)
        elif _is_dicom(source):
            image = _read_dicom(Path(source), suv, options, mask)
        else:
            image = _image_of(_volume(source), options)
    image = with_body(image, options)
    return replace(image, fwhm=options.fwhm) if options.fwhm else image


def _refuse_array_options(**given: object) -> None:
    for name, value in given.items():
        if value is not None:
            message = "Leave out {option}, which is for a bare array: this input has its own grid."
            raise InputError(message, code="option_for_arrays", option=Option(name))


def _read_dicom(source: Path, suv: str, options: ReadOptions, mask: Any) -> Image:
    from .dicom import folder, masks, series

    def referenced() -> set[str]:
        with _reading(mask, "The mask"):
            return masks.referenced_series(masks.open_mask(Path(mask))) if _is_dicom(mask) else set()

    return series.read_series(folder.find_series(source, options.series, referenced), suv, options)


def _image_of(volume: Volume, options: ReadOptions) -> Image:
    if "Segment0_ID" in volume.header:
        message = "This is a segmentation, not an image. Are image and mask swapped? The image comes first."
        raise InputError(message, code="mask_as_image")
    remarks = remarks_of(volume)
    kept = (*remarks.notes, *(note_from_data(note) for record in remarks.segments.values() for note in record.notes))
    return Image(
        volume.frame(options.frame),
        volume.affine,
        volume.header.get(UNIT_KEY, ""),
        tuple(dict.fromkeys((*kept, *volume.notes, *options.unused()))),
        files=volume.files,
        provenance=dict(remarks.scan),
    )


def read_regions(
    source: Any,
    image: Image | None = None,
    *,
    segments: Sequence[str | int] = (),
    axes: Axes = None,
    options: ReadOptions = DEFAULTS,
) -> list[Region]:
    """Read the segments of a mask, each on a grid of its own. ``align`` lays one on an image.

    Parameters
    ----------
    source
        A label map, ``.seg.nrrd``, RTSTRUCT, DICOM SEG, SimpleITK image or array.
    image
        The image that it belongs to. Contours and arrays need it.
    segments
        Names or labels of the segments to read; by default all.
    axes
        ``"zyx"`` for an array as from SimpleITK. By default an array is indexed [x, y, z], like ``image.array``.
    options
        Choices within the file, such as the time frame.

    Examples
    --------
    >>> [region] = read_regions("mask.nii.gz")
    >>> bool(region.mask.any())
    True
    """
    if not isinstance(source, np.ndarray):
        _refuse_array_options(axes=axes)
    with _reading(source, "The mask"):
        wanted = choices(segments)
        regions = choose(_segments(source, image, axes, options, every=not wanted), wanted)
        return regions if image is None else [check_scan(region, image, options) for region in regions]


def _segments(source: Any, image: Image | None, axes: Axes, options: ReadOptions, every: bool) -> list[Segment]:
    source = [source] if isinstance(source, Region) else source
    if isinstance(source, list | tuple) and all(isinstance(region, Region) for region in source):
        return [
            Segment(region.name, region.label, partial(_of_this_patient, region, image, options)) for region in source
        ]
    if _is_dicom(source):
        from .dicom import masks

        return masks.segments_of(masks.open_mask(Path(source)), image, every, options)
    volume = arrays.mask_volume(source, image, axes) if isinstance(source, np.ndarray) else _volume(source)
    return segments_of(volume, options.frame, every)


def _of_this_patient(region: Region, image: Image | None, options: ReadOptions) -> Region:
    if image is None or Identifiers() in (region.identifiers, image.identifiers):
        return region
    from .dicom import masks

    return masks.check_patient(region, image, options)


def _is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def _is_dicom(source: Any) -> bool:
    if not _is_path(source):
        return False
    with reading_from(Path(source)):
        return Path(source).is_dir() or (
            not str(source).lower().endswith(nifti.ENDINGS[:-1]) and is_dicom(Path(source))
        )


def _reading(source: Any, what: str) -> AbstractContextManager[None]:
    return reading_from(Path(source) if _is_path(source) else what, what)


def _volume(source: Any) -> Volume:
    if isinstance(source, Image):
        return Volume(source.array[..., None], source.affine, notes=source.notes, files=source.files)
    if _is_path(source) and str(source).lower().endswith(nifti.ENDINGS):
        return nifti.read_nifti(Path(source))
    from . import itk

    if _is_path(source):
        return itk.read_itk(Path(source))
    if isinstance(source, itk.sitk.Image):
        return itk.from_itk(itk.sitk.Image(source))  # a copy, which outlives changes to the original
    message = "A {type} cannot be read. Give a path, a SimpleITK image or a NumPy array."
    raise InputError(message, code="unknown_input", type=type(source).__name__)


def _check_same_grid(mask: Volume, bare: Image) -> None:
    if mask.array.shape[:3] != bare.array.shape or not np.allclose(mask.affine, bare.affine, atol=1e-4):
        raise InputError(
            "It has a position or grid of its own, but the image is an array, which has no position in space. Give "
            "both as SimpleITK images, or both as arrays.",
            code="array_without_position",
        )


def _with_doubt_of_side(region: Region, image: Image) -> Region:
    """Two files without orientation fit each other, voxel for voxel. Beside one that has it, either may be mirrored."""
    in_image, in_mask = (
        any(getattr(note, "code", "") == NO_ORIENTATION.code for note in notes) for notes in (image.notes, region.notes)
    )
    if in_image == in_mask:
        return region
    message = "Only one of image and mask states its orientation, so the mask may be mirrored or shifted."
    return replace(region, notes=(*region.notes, Flag(message, code="orientation_unknown")))


def _check_not_swapped(image: Image, regions: list[Region]) -> None:
    """An image of few grey levels passes for a label map, but then its mask shows: less of it, and fewer values."""
    sample = thinned(image.array, 32)
    if len(regions) < 3 or len(np.unique(sample)) >= len(regions) or sample.min() != 0:
        return
    if 0 < np.count_nonzero(image.array) < sum(np.count_nonzero(region.mask) for region in regions):
        values = np.unique(image.array[image.array != 0])
        if len(values) + 1 < len(regions):
            raise not_a_mask(f"it has more values than the image, which has {len(values) + 1}")
