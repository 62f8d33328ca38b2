"""A small PET/CT with two lesions, and comparison of result rows, for the tests of the Slicer module."""

import numpy as np
from scipy import ndimage

from RadiomicsGSPLib.core.geometry import to_world
from RadiomicsGSPLib.core.image import Image, Region
from RadiomicsGSPLib.extraction import ROW_COLUMNS

CENTRES = np.array([[58.0, 68.0, 75.0], [106.0, 92.0, 105.0]])
"""Of the lesions, in LPS mm."""
RAS = CENTRES * [-1, -1, 1]
RADII = (19, 11)
QUICK = {"families": "pet,morphology,statistics,glcm"}


def affine(spacing, origin=(10, 20, 30)):
    matrix = np.diag([*spacing, 1.0])
    matrix[:3, 3] = origin
    return matrix


def distances(shape, matrix, centre):
    return np.linalg.norm(to_world(matrix, np.moveaxis(np.indices(shape), 0, -1)) - centre, axis=-1)


def pet(unit="SUV"):
    shape, matrix = (32, 28, 36), affine((4, 4, 3))
    noise = ndimage.gaussian_filter(np.random.default_rng(0).standard_normal(shape), 1.2)
    hot = sum(distances(shape, matrix, centre) <= radius for centre, radius in zip(CENTRES, RADII, strict=True))
    values = ndimage.gaussian_filter(0.5 + 8.0 * hot * (1 + 1.2 * noise), 0.6)
    return Image(values.astype(np.float32), matrix, unit)


def ct():
    shape, matrix = (84, 72, 54), affine((1.5, 1.5, 2), (10.3, 20.3, 30.4))
    values = np.random.default_rng(1).normal(40, 15, shape)
    values[:4] = -1000
    return Image(values.astype(np.int16), matrix, "HU")


def ball(image, centre=CENTRES[0], radius=16, name="Ball"):
    return Region(name, distances(image.array.shape, image.affine, centre) <= radius, image.affine).cropped()


def assert_same_features(row, expected, rel=1e-9):
    """Rows of a result or of a table; totals and empty values may be in either."""
    names = ["voxels", *(name for name in expected if name not in ROW_COLUMNS)]
    assert len(names) > 5
    for name in names:
        ours, theirs = (np.nan if each[name] in (None, "") else float(each[name]) for each in (row, expected))
        np.testing.assert_allclose(ours, theirs, rtol=rel, atol=rel, err_msg=name)
