"""A synthetic whole-body PET for the benchmarks."""

import numpy as np
from scipy.ndimage import gaussian_filter

from RadiomicsGSPLib import Image, Region


def whole_body(slices=299):
    """256 × 256 voxels a slice in SUV, with a noisy trunk and a lesion of 343 voxels."""
    x, y, z = np.ogrid[:256, :256, :slices]
    trunk = ((x - 128) / 70) ** 2 + ((y - 128) / 45) ** 2 < 1
    noise = gaussian_filter(np.random.default_rng(0).standard_normal((256, 256, slices), np.float32), 1)
    lesion = 9 * np.exp(-((x - 140) ** 2 + (y - 120) ** 2 + (z - slices // 2) ** 2) / 18)
    values = np.asfortranarray(trunk * np.abs(1 + 2 * noise) * (1 + lesion), np.float32)
    mask = np.zeros(values.shape, bool, order="F")
    mask[137:144, 117:124, slices // 2 - 3 : slices // 2 + 4] = True
    affine = np.diag([2.734375, 2.734375, 3.27, 1])
    return Image(values, affine, "SUV"), Region("Lesion", mask, affine)
