"""Pixel data that are compressed, decoded with nothing more to install."""

import io
import re
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pydicom
from pydicom import encaps, uid

from ...core.errors import InputError
from ..stand_ins import folder_for_itk
from ..volume import damaged

LAYOUT_KEYS = (
    *("SamplesPerPixel", "PhotometricInterpretation", "NumberOfFrames", "Rows", "Columns"),
    *("BitsAllocated", "BitsStored", "HighBit", "PixelRepresentation"),
)
_DEFLATED_FRAMES = "1.2.840.10008.1.2.8.1"
# Hospital archives favour these. SimpleITK's GDCM decodes them all, whereas pydicom needs further packages.
_FOR_GDCM = (*uid.JPEGTransferSyntaxes, *uid.JPEGLSTransferSyntaxes, uid.JPEG2000Lossless, uid.JPEG2000)


def decompressed(dataset: pydicom.FileDataset, shape: tuple[int, int, int]) -> np.ndarray:
    """The stored values of all frames; ``shape`` is frames, rows and columns."""
    syntax, bits, size = dataset.file_meta.TransferSyntaxUID, dataset.BitsAllocated, shape[1] * shape[2]
    if syntax in _FOR_GDCM and bits > 1:
        return _by_gdcm(dataset)
    if syntax == _DEFLATED_FRAMES:
        limit = size * max(bits // 8, 1) + 2
        frames = (zlib.decompressobj(wbits=-15).decompress(frame, limit) for frame in _frames(dataset, shape[0]))
        return np.array([_pixels(frame, size, bits) for frame in frames])
    if syntax == uid.RLELossless and bits == 1:  # one run-length segment follows a header of 64 bytes
        return np.array([_pixels(_unpacked_runs(frame[64:]), size, bits) for frame in _frames(dataset, shape[0])])
    try:
        if syntax in uid.JPEG2000TransferSyntaxes and bits == 1:  # neither GDCM nor pydicom decodes these
            import PIL.Image

            return np.array([PIL.Image.open(io.BytesIO(frame)) for frame in _frames(dataset, shape[0])]) != 0
        return dataset.pixel_array
    except (ImportError, RuntimeError, NotImplementedError) as error:
        if syntax == uid.RLELossless:
            raise
        raise InputError(
            "Its pixels are compressed as '{syntax}' and could not be decoded. Unless the file is damaged, export it "
            "uncompressed or, to read it, run: pip install pillow pylibjpeg pylibjpeg-openjpeg",
            code="no_decoder",
            syntax=syntax.name,
        ) from error


def _frames(dataset: pydicom.FileDataset, count: int) -> Iterator[bytes]:
    if hasattr(encaps, "generate_frames"):  # pydicom 3
        return encaps.generate_frames(dataset.PixelData, number_of_frames=count)
    return encaps.generate_pixel_data_frame(dataset.PixelData, count)


def _pixels(frame: bytes, size: int, bits: int) -> np.ndarray:
    """Writers disagree on whether a frame of single bits is compressed as such, or with a byte for each pixel."""
    if bits > 1:
        return np.frombuffer(frame, f"<u{bits // 8}", size)
    if len(frame) >= size:
        return np.frombuffer(frame, np.uint8, size)
    return np.unpackbits(np.frombuffer(frame, np.uint8, (size + 7) // 8), bitorder="little")[:size]


def _unpacked_runs(packed: bytes) -> bytes:
    """A byte n below 128 is followed by n + 1 bytes to copy, and one above 128 by a byte to repeat 257 - n times."""
    parts, at = [], 0
    while at < len(packed):
        n = packed[at]
        if n < 128:
            parts.append(packed[at + 1 : at + n + 2])
            at += n + 2
        elif n > 128:
            parts.append(packed[at + 1 : at + 2] * (257 - n))
            at += 2
        else:
            at += 1
    return b"".join(parts)


def _check_jpeg_frame(dataset: pydicom.FileDataset) -> None:
    """GDCM trusts a JPEG's start-of-frame segment, and an impossible precision in it ends the process."""
    is_jpeg = dataset.file_meta.TransferSyntaxUID not in uid.JPEG2000TransferSyntaxes
    if is_jpeg and (start := re.search(rb"\xff[\xc0\xc1\xc3\xf7]\x00\x0b(.{5})", dataset.PixelData, re.S)):
        precision, *size = struct.unpack(">BHH", start[1])
        if not 2 <= precision <= 16 or size != [dataset.Rows, dataset.Columns]:
            raise damaged("its JPEG data do not fit its header")


def _by_gdcm(dataset: pydicom.FileDataset) -> np.ndarray:
    """GDCM is handed the pixels alone, since it would rescale and invert them."""
    import SimpleITK as sitk

    _check_jpeg_frame(dataset)
    bare = pydicom.Dataset()
    for key in (*LAYOUT_KEYS, "PixelData"):
        if key in dataset:
            bare.add(dataset[key])
    bare.PhotometricInterpretation = "MONOCHROME2"
    bare.SOPClassUID = uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage
    dataset.file_meta.MediaStorageSOPClassUID = bare.SOPClassUID
    with folder_for_itk() as folder:
        path = str(Path(folder) / "pixels.dcm")
        pydicom.FileDataset(path, bare, bytes(128), dataset.file_meta, is_implicit_VR=False).save_as(path)
        return sitk.GetArrayFromImage(sitk.ReadImage(path, imageIO="GDCMImageIO"))
