"""How far a threshold may carry a lesion."""

import numpy as np

from ..core.geometry import bounding_box, grow_box
from ..processing.components import Parts, label_parts
from .ellipsoid import Ellipsoid
from .hills import CRUMB, contacts, cross_section, positive, relief, sharpened, summits
from .voxels import averaged, bins_for, on_voxels, shell, widen

REACH = 28.0
"""How far the flanks may reach beyond a lesion's edge, in mm."""
_BROAD = 1.35
"""A wider neck, as in ``Pairs``, is no border between two lesions."""
_COMPACT = 0.75


def with_flanks(values: np.ndarray, spacing: np.ndarray, lesion: np.ndarray) -> np.ndarray:
    """A lesion with its flanks, down to the valleys before its neighbours and to the flat of the background."""
    found, bins = lesion.copy(), bins_for(spacing)
    for ends in Parts(widen(lesion, REACH, spacing)).boxes:  # nothing between far-apart parts is looked at
        box = tuple(map(slice, *ends))
        coarse = _downhill(averaged(values[box], bins), spacing * bins, averaged(lesion[box], bins) > 0)
        found[box] |= on_voxels(coarse, bins, lesion[box].shape)
    return found


def _downhill(values: np.ndarray, spacing: np.ndarray, lesion: np.ndarray) -> np.ndarray:
    uptake = positive(values)
    sharp = sharpened(uptake, spacing)
    ends = summits(relief(sharp, spacing))
    around = shell(lesion, 5, 8, spacing)
    background = float(np.quantile(uptake[around], 0.4)) if around.any() else 0.0
    own = lesion.ravel()[ends]
    # A neighbour's summit is higher in the sharpened image. On a mere flank, sharpening lowers the values.
    height = sharp.ravel()[ends]
    neighbours = ~own & ~lesion & (height > 1.5 * background) & (height >= uptake.ravel()[ends])
    own = lesion | (own & widen(lesion, 0, spacing))
    return own.ravel()[summits(uptake, stops=own | neighbours)]


def shoulders(values: np.ndarray, spacing: np.ndarray, lesion: np.ndarray, passing: np.ndarray) -> np.ndarray:
    """Of the voxels ``passing`` a threshold, the pieces that touch a lesion and are no lesion of their own.

    Sharpening makes a hill of every shoulder and every step, so the flanks end before them. Such a piece has no
    valley before it in the image itself, is no hotter than the lesion, and forms one round body with it. A piece that
    reaches a face of the block may be an organ or the background, and is left out.
    """
    border = widen(lesion, 0, spacing) & passing & ~lesion
    if not border.any():
        return border
    labels, _ = label_parts(passing & ~lesion)
    volumes = np.bincount(labels.ravel()) * spacing.prod()
    near = grow_box(bounding_box(lesion), 1, lesion.shape)
    first, second, areas = contacts(labels[near], (lesion | passing)[near].astype(float), spacing)
    contact = np.bincount(first + second, areas, len(volumes))  # one of the two is the lesion, whose label is 0
    broad = contact >= _BROAD * cross_section(np.minimum(volumes, np.count_nonzero(lesion) * spacing.prod()))
    broad[labels[border]] |= volumes[labels[border]] < CRUMB
    for axis in np.flatnonzero(np.array(labels.shape) > 1):
        broad[labels.take([0, -1], axis)] = False
    tops, saddles = np.full((2, len(volumes)), -np.inf)
    np.maximum.at(tops, labels[passing], values[passing])
    np.maximum.at(saddles, labels[border], values[border])
    own = broad & (tops <= np.minimum(1.05 * values[lesion].max(), 1.1 * saddles))
    own[0] = False
    for label in np.flatnonzero(own & (volumes >= CRUMB)):
        own[label] = Ellipsoid(lesion | (labels == label), spacing).compactness > _COMPACT
    return own[labels]
