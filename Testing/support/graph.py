"""Lesions made directly from arrays, and phantoms for the graph and fractal families."""

import numpy as np
from scipy import ndimage

from RadiomicsGSPLib.core.errors import Undefined
from RadiomicsGSPLib.core.geometry import affine_of_box, bounding_box
from RadiomicsGSPLib.core.settings import Settings
from RadiomicsGSPLib.processing.lesion import Lesion, Patch

FAMILIES = "graph,pointcloud,fractal"


def lesion_of(values, mask=None, spacing=2.0, *, affine=None, intensity_mask=None, **overrides):
    """Overrides are settings, with __ for the dot."""
    values = np.atleast_3d(values).astype(float)
    mask = np.ones(values.shape, bool) if mask is None else np.atleast_3d(mask)
    affine = np.diag([*np.broadcast_to(spacing, 3), 1.0]) if affine is None else affine
    changes = {key.replace("__", "."): value for key, value in overrides.items()}
    settings = Settings.load("generic", overrides={"families": FAMILIES, **changes})
    box, inside = bounding_box(mask), mask if intensity_mask is None else intensity_mask
    return Lesion(
        values[box], mask[box], inside[box], affine_of_box(affine, box), settings, Patch(values, mask, affine)
    )


def measure(family, lesion):
    """Each feature's value, or the reason why it has none."""
    row = {}
    for features in family(lesion.settings):
        try:
            measured = features.measure(lesion)
        except Undefined as reason:
            row |= {feature.name: str(reason) for feature in features.features}
            continue
        for feature in features.features:
            try:
                row[feature.name] = float(feature.formula(measured))
            except Undefined as reason:
                row[feature.name] = str(reason)
    return row


def grid(size):
    """Voxel coordinates x, y, z about the middle of a cube."""
    return np.indices((size,) * 3) - (size - 1) / 2


def ball(radius, size=None, centre=(0, 0, 0)):
    points = grid(size or 2 * int(radius) + 3)
    return sum((axis - middle) ** 2 for axis, middle in zip(points, centre, strict=True)) <= radius**2


def texture(shape, sigma, seed=0):
    """Smooth noise with an SD of about 1."""
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), sigma, mode="wrap")
    return noise / noise.std()


def phantom(kind, seed, voxels=9000):
    """A uniform, necrotic, multifocal or lobulated lesion at a random angle, with this volume, mean 5 and 5% noise."""
    random = np.random.default_rng(seed)
    points = np.einsum("ij,j...->i...", np.linalg.qr(random.normal(size=(3, 3)))[0], grid(44))
    radius = np.linalg.norm(points, axis=0)
    corners = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]]) / np.sqrt(3)
    to_corner = np.min([np.linalg.norm(points - 8 * corner[:, None, None, None], axis=0) for corner in corners], axis=0)
    distance = to_corner if kind == "lobulated" else radius
    mask = distance <= np.sort(distance, axis=None)[voxels - 1]
    values = {
        "necrotic": 1 - 0.9 * np.exp(-((radius / 8) ** 4)),
        "multifocal": 1 + 3 * np.exp(-((to_corner / 3) ** 2)),
    }.get(kind, np.ones(mask.shape))
    values = values / values[mask].mean() + 0.05 * texture(mask.shape, 1.2, seed)
    return 5 * values / values[mask].mean(), mask
