"""NRRD, MetaImage and the other formats of SimpleITK, and its images in memory."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ..core.errors import InputError
from ..core.geometry import spacing_of
from .volume import Volume, affine_from, check_size, damaged

_READERS = {".nrrd": "NrrdImageIO", ".nhdr": "NrrdImageIO", ".mha": "MetaImageIO", ".mhd": "MetaImageIO"}


class _Pixels:
    """Lends an image's memory to NumPy, and keeps the image alive for as long as the array is."""

    def __init__(self, image: sitk.Image) -> None:
        self.image = image
        self.__array_interface__ = sitk.GetArrayViewFromImage(image).__array_interface__


def read_itk(path: Path) -> Volume:
    reader = sitk.ImageFileReader()
    reader.SetFileName(str(path))
    io = _READERS.get(path.suffix.lower()) or reader.GetImageIOFromFileName(str(path))
    if not io:
        raise InputError("This is not an image in a known format. Give NIfTI, NRRD, MetaImage or DICOM.")
    reader.SetImageIO(io)
    try:
        reader.ReadImageInformation()
        check_size([*reader.GetSize(), reader.GetNumberOfComponents()])
        image = reader.Execute()
    except RuntimeError as error:
        raise damaged(error) from error
    return replace(from_itk(image), files=(path, *_detached_data(path)))


def _detached_data(path: Path) -> list[Path]:
    if path.suffix.lower() not in (".mhd", ".nhdr"):
        return []
    names = re.findall(r"^(?:ElementDataFile *=|data ?file:) *(.+?)\s*$", path.read_text("utf-8", "replace"), re.M)
    return [path.parent / name for name in names if (path.parent / name).is_file()]


def from_itk(image: sitk.Image) -> Volume:
    header = {key: image.GetMetaData(key) for key in image.GetMetaDataKeys()}
    rank, components = image.GetDimension(), image.GetNumberOfComponentsPerPixel()
    array = np.asarray(_Pixels(image))
    is_series = header.get("NRRD_kinds[0]") in ("list", "time") or "Segment0_ID" in header
    if array.dtype.kind == "c" or rank > 4 or (components > 1 and (rank > 3 or not is_series)):
        raise InputError("Its voxels are colours (RGB), vectors or complex numbers. Export one value per voxel.")
    array = np.moveaxis(array.T, 0, -1) if components > 1 else array.T
    size = (*image.GetSize(), 1)[:3]
    directions, n = np.eye(3), min(rank, 3)
    directions[:n, :n] = np.reshape(image.GetDirection(), (rank, rank))[:n, :n]
    affine = affine_from(directions, (*image.GetSpacing(), 1)[:3], np.array((*image.GetOrigin(), 0)[:3]))
    return Volume(array.reshape(*size, -1), affine, header)


def to_itk(array: np.ndarray, affine: np.ndarray) -> sitk.Image:
    """From an array indexed [i, j, k], or [i, j, k, layer]."""
    image = sitk.GetImageFromArray(array.swapaxes(0, 2), isVector=array.ndim == 4)
    image.SetSpacing(spacing_of(affine).tolist())
    image.SetOrigin(affine[:3, 3].tolist())
    image.SetDirection((affine[:3, :3] / np.linalg.norm(affine[:3, :3], axis=0)).ravel().tolist())
    return image
