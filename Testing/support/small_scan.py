"""One small scan with a lesion, which the tests of the readers save in each format."""

import struct

import nibabel as nib
import numpy as np

from RadiomicsGSPLib import Image, write_image

from .dicom import rectangle, voxels

RAS = np.array([[2.0, 0, 0, 5], [0, 3, 0, -7], [0, 0, 4, 11], [0, 0, 0, 1]])
LPS = np.diag([-1, -1, 1, 1]) @ RAS
VALUES = voxels()
BOX = np.s_[2:7, 1:6, 1:5]
MASK = np.zeros(VALUES.shape, np.uint8)
MASK[BOX] = 1
LESION = {"lesion": [rectangle((2, 7), (1, 6), k) for k in range(1, 5)]}
"""The mask as contours."""


def nifti(path, array=VALUES, qform=RAS, sform=RAS, codes=(1, 1)):
    image = nib.Nifti1Image(array, None, dtype=array.dtype)
    image.set_qform(qform, codes[0])
    image.set_sform(sform, codes[1])
    nib.save(image, path)
    return path


def saved(path, array=VALUES):
    write_image(Image(array, LPS), path)
    return path


def itk_affine(image):
    axes = np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing()
    return np.vstack([np.column_stack([axes, image.GetOrigin()]), [0, 0, 0, 1]])


def patched(path, offset, layout, *values):
    raw = bytearray(path.read_bytes())
    struct.pack_into(layout, raw, offset, *values)
    path.write_bytes(raw)
    return path
