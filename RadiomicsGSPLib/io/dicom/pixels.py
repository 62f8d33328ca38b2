"""Stored pixel values, decompressed."""

import tempfile
from pathlib import Path

import numpy as np
import pydicom
from pydicom import uid

from ...core.errors import InputError
from ..volume import check_size, damaged
from .header import Header, parsing, tag_of

PIXEL_KEYS = (
    *("SamplesPerPixel", "PhotometricInterpretation", "NumberOfFrames", "Rows", "Columns"),
    *("BitsAllocated", "BitsStored", "HighBit", "PixelRepresentation", "PixelData"),
)
# Hospital archives favour these, and pydicom needs further packages for them; SimpleITK's GDCM does not.
_FOR_GDCM = (uid.JPEGLossless, uid.JPEGLosslessSV1, uid.JPEGExtended12Bit, uid.JPEGLSLossless, uid.JPEGLSNearLossless)


def shape_of(header: Header) -> tuple[int, int, int]:
    """Frames, rows and columns."""
    frames = header.integer("NumberOfFrames") if header.text("NumberOfFrames") else 1
    return frames, header.integer("Rows"), header.integer("Columns")


def stored_values(header: Header) -> np.ndarray:
    """All frames of the header's file, indexed [frame, row, column]. The header lets go of its pixels."""
    dataset, shape = header.datasets[-1], shape_of(header)
    with parsing(header.path):
        check_size(shape)
        if header.integer("SamplesPerPixel") != 1 or header.text("PhotometricInterpretation") == "PALETTE COLOR":
            raise InputError("Its pixels are colours (RGB). Give the original grey-value series.")
        if "PixelData" not in dataset:
            raise damaged("it has no pixel data")
        syntax = _syntax(dataset)
        if syntax.is_deflated:  # its bytes cannot be fetched by their place in the file
            dataset = pydicom.dcmread(header.path)
        if not syntax.is_compressed:
            check_length(dataset, shape)
        bare = _pixels_alone(dataset, syntax)
        del dataset.PixelData
        return _decoded(bare, syntax).reshape(shape)


def check_length(dataset: pydicom.Dataset, shape: tuple[int, int, int]) -> None:
    """pydicom takes surplus bytes for padding, and would then cut the rows in the wrong places."""
    needed = (shape[0] * shape[1] * shape[2] * dataset.BitsAllocated + 7) // 8
    if not 0 <= len(dataset.PixelData) - needed < max(shape[1:]):
        raise damaged(f"it has {len(dataset.PixelData):,} bytes of pixels where its size calls for {needed:,}")


def _syntax(dataset: pydicom.Dataset) -> uid.UID:
    """A file without its meta information has the default encoding."""
    return dataset.file_meta.get("TransferSyntaxUID") or uid.ImplicitVRLittleEndian


def _pixels_alone(dataset: pydicom.Dataset, syntax: uid.UID) -> pydicom.Dataset:
    """Without rescaling or inversion, which GDCM would apply."""
    bare = pydicom.Dataset({tag: dataset[tag] for tag in map(tag_of, PIXEL_KEYS) if tag in dataset})
    bare.file_meta = dataset.file_meta
    if "TransferSyntaxUID" not in bare.file_meta:
        bare.file_meta.TransferSyntaxUID = syntax
    return bare


def _decoded(bare: pydicom.Dataset, syntax: uid.UID) -> np.ndarray:
    if syntax in _FOR_GDCM:
        values = _by_gdcm(bare)
    else:
        try:
            values = bare.pixel_array
        except (RuntimeError, NotImplementedError) as error:
            if syntax == uid.RLELossless:
                raise
            raise InputError(
                f"Its pixels are compressed as '{syntax.name}' and could not be decoded. Unless the file is damaged, "
                "this mends it: pip install pillow pylibjpeg pylibjpeg-openjpeg. Or export it uncompressed."
            ) from error
    unused = bare.BitsAllocated - bare.BitsStored  # may hold overlays; pydicom 2 does not clear them
    return (values << unused) >> unused if unused > 0 else values


def _by_gdcm(bare: pydicom.Dataset) -> np.ndarray:
    import SimpleITK as sitk

    bare.add_new("PhotometricInterpretation", "CS", "MONOCHROME2")
    bare.SOPClassUID = uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage
    bare.file_meta.MediaStorageSOPClassUID = bare.SOPClassUID
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder) / "pixels.dcm")
        pydicom.FileDataset(path, bare, bytes(128), bare.file_meta, is_implicit_VR=False).save_as(path)
        return sitk.GetArrayFromImage(sitk.ReadImage(path, imageIO="GDCMImageIO"))
