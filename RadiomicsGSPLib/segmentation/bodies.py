"""Which body of uptake a click means, and where its edge is.

There are two readings. The *node* is the round, even body at the click, apart from those that touch it. The *mass* is
all warm tissue around the click, up to a narrow neck. The mass is meant if the node is only a spot in it.
"""

from dataclasses import replace

import numpy as np

from ..core.errors import InputError
from ..core.geometry import Box, bounding_box, grow_box
from ..core.notes import Flag
from .ellipsoid import Ellipsoid
from .hills import blurring, grouped, one_mass, positive, summits
from .methods import MASS_EDGE
from .nodes import Body, Nodes
from .voxels import Index, box_around, fill_slices, hottest, index_in, joined, shell, steps, widen

_NODE_REACH = 42.0
_TOUCHING = 0.25
"""A node with less of its surroundings in the mass merely touches it."""
_EMBEDDED = 0.9
"""A node with more of them there may always be a spot in the mass, unless that is an organ."""
_NORMAL_SUV = 2.5
"""A mass with less uptake may well be normal tissue, such as bowel or the pharynx."""
_CLUSTER = 80_000
"""A smaller mass, in mm³, may well be a cluster of nodes."""
_ORGAN = 400_000
"""A larger one that is even may well be an organ."""
_CLOSE_CALL = 0.15
_MAY_BE_SEVERAL = Flag("It may be several lesions that touch. If so, split it.", code="may_be_several")
_FAINT = Flag("The uptake hardly stands out from its surroundings, so the contour is unsure.", code="low_contrast")
MAY_BE_PART = Flag("It may be part of a larger, uneven tumour. If so, add the other parts.", code="may_be_part")


def bodies_at(
    values: np.ndarray, spacing: np.ndarray, click: Index, allowed: np.ndarray, taken: np.ndarray, *, in_suv: bool
) -> list[Body]:
    """The readings of a click, the likelier first. Each lies in ``allowed``, and none repeats what is ``taken``."""
    near = box_around(click, _NODE_REACH, spacing, values.shape)
    nodes = Nodes(positive(values[near]), spacing, allowed[near], taken[near])
    peak = float(nodes.uptake[nodes.summit(index_in(click, near))])
    tissue = _tissue_level(values, spacing, click, peak)
    if peak < max(1.3 * tissue, 1e-20):
        message = "No uptake stands out at the point. Point at the lesion's uptake."
        if peak < 1e-20:
            message = "There is no positive value where the search starts. Point at the lesion's uptake."
        raise InputError(message, code="nothing_segmented")
    node = nodes.meant_by(index_in(click, near)).out_of(near)
    for reach in (1.3 * _NODE_REACH, 2.4 * _NODE_REACH, spacing @ values.shape):  # a small block mostly suffices
        box = box_around(click, reach, spacing, values.shape)
        uptake, spot = positive(values[box]), node.on(box)
        mass = _mass(uptake, spacing, allowed[box], hottest(uptake, spot), tissue).out_of(box)
        surrounded = _surrounded(node, mass, spacing)
        outgrown = _reaches_face(node, near, values.shape)
        if not _reaches_face(mass, box, values.shape) or (surrounded < _TOUCHING and not outgrown):
            break
    readings = [mass, node]
    doubts: list[Flag] = []
    if not outgrown:
        readings, doubts = _mass_or_node(mass, node, surrounded, click, values, spacing, in_suv=in_suv)
    if peak < 1.5 * readings[0].background:
        doubts.append(_FAINT)
    readings[0] = replace(readings[0], notes=(*readings[0].notes, *doubts))
    return [body for body in readings if not body.repeats(taken)]


def _mass_or_node(
    mass: Body, node: Body, surrounded: float, click: Index, values: np.ndarray, spacing: np.ndarray, *, in_suv: bool
) -> tuple[list[Body], list[Flag]]:
    """The readings, and the doubt about the first if it was a close call."""
    if surrounded < _TOUCHING:
        return [node], []
    hotter = max(positive(values[mass.box])[mass.mask].max() / positive(values[node.box])[node.mask].max(), 1)
    evidence = _evidence_for_mass(mass, node, surrounded, hotter, spacing)
    volume = mass.mask.sum() * spacing.prod()
    if volume > _ORGAN and _is_organ_around(mass, node, values, spacing):
        return [node], [MAY_BE_PART] if evidence > 0.8 else []  # few organs are so round
    needed = min(2 * np.log(max(_NORMAL_SUV / mass.level, 1)), 0.8) if in_suv else 0
    if mass.mask.sum() <= 2 * node.mask.sum():
        return [mass, node] if evidence > needed else [node], []
    if volume < _CLUSTER:
        needed += _CLOSE_CALL  # too little is easier to mend than too much
    if _points_at_middle(click, mass, node, spacing):
        evidence += 3 * _CLOSE_CALL
    if evidence > needed:
        close = evidence < needed + _CLOSE_CALL and not _has_cold_core(mass, values)
        return [mass, node], [_MAY_BE_SEVERAL] if close else []
    hot_spot = hotter < 1.05 and surrounded > 0.6 and evidence > -0.4
    return [node], [MAY_BE_PART] if hot_spot or surrounded > _EMBEDDED or evidence > -_CLOSE_CALL else []


def _points_at_middle(click: Index, mass: Body, node: Body, spacing: np.ndarray) -> bool:
    """Whether the click is at the middle of the mass, and far from that of the node."""
    to_mass, to_node = (
        np.linalg.norm((np.argwhere(body.mask).mean(axis=0) - index_in(click, body.box)) * spacing)
        for body in (mass, node)
    )
    return bool(to_mass < 0.25 * to_node)


def _has_cold_core(body: Body, values: np.ndarray) -> bool:
    """A mass holds what it encloses. A necrotic tumour encloses cold voxels, and nodes that touch do not."""
    return bool(np.mean(values[body.box][body.mask] < body.edge) > 0.04)


def _reaches_face(body: Body, box: Box, shape: tuple[int, ...]) -> bool:
    """Whether the body is cut off by a box that could be larger."""
    return any(
        (0 < outer.start == own.start) or (own.stop == outer.stop < size)
        for own, outer, size in zip(body.box, box, shape, strict=True)
    )


def _tissue_level(values: np.ndarray, spacing: np.ndarray, click: Index, peak: float) -> float:
    """The median of normal tissue within about 9 cm: not of air, nor of what is as hot as the lesion."""
    block = values[box_around(click, 80, spacing, values.shape)]
    sample = positive(block[tuple(slice(None, None, step) for step in steps(7, spacing))]).ravel()
    cool = sample[sample < 0.5 * peak]
    tissue = cool[cool > 0.25 * cool.mean()] if cool.size else cool
    if tissue.size < 0.25 * np.count_nonzero(sample > 0.1 * peak):  # little is cooler, so the lesion is faint
        tissue = sample[(sample > 0.1 * peak) & (sample < 1.5 * peak)]
    return float(np.quantile(tissue, 0.5)) if tissue.size else 0.0


def _mass(uptake: np.ndarray, spacing: np.ndarray, allowed: np.ndarray, start: Index, tissue: float) -> Body:
    smooth = blurring(uptake.shape, 1.5 / spacing)(uptake)
    peak = float(smooth[start])
    background = min(tissue, 0.9 * peak)
    edge = background + float(np.clip(1.4 * background, 0.1 * (peak - background), 0.5 * (peak - background)))
    for _ in range(2):
        warm = joined((smooth >= np.float32(edge)) & allowed, [start], corners=False)
        box = grow_box(bounding_box(warm), steps(5, spacing) + steps(8, spacing), warm.shape)
        values, warm, seed = smooth[box], warm[box], index_in(start, box)
        weights = np.minimum(values - background, 2 * (edge - background)) * warm  # only the outline counts
        groups = grouped(summits(values, warm), weights, spacing, one_mass)
        own = groups == groups[seed]
        around = shell(own, 5, 8, spacing) & ~warm
        level = float(np.median(values[own]))
        background = min(float(np.median(values[around])) if around.any() else background, 0.9 * min(level, peak))
        edge = min(background + MASS_EDGE * (level - background), peak)
    mask = fill_slices(joined(own & (values >= np.float32(edge)), [seed], corners=False)) & allowed[box]
    return Body(mask, box, background, level, edge)


def _surrounded(node: Body, mass: Body, spacing: np.ndarray) -> float:
    """The share of the layer 3 to 9 mm around the node that lies in the mass."""
    from scipy.ndimage import distance_transform_edt

    margin = np.where([axis.stop - axis.start > 1 for axis in mass.box], steps(9, spacing), 0)
    box = tuple(slice(axis.start - extra, axis.stop + extra) for axis, extra in zip(node.box, margin, strict=True))
    away = distance_transform_edt(~node.on(box), spacing)
    layer = (away > 3) & (away <= 9)
    return float(mass.on(box)[layer].mean()) if layer.any() else 0.0


def _evidence_for_mass(mass: Body, node: Body, surrounded: float, hotter: float, spacing: np.ndarray) -> float:
    """Positive if the node is a spot in one uneven tumour: not one of a cluster, nor a lesion beside an organ.

    ``hotter`` is the ratio of their maxima.
    The weights are those of a logistic regression on simulated nodes and tumours, and on half of the sarcomas.
    """
    whole = Ellipsoid(mass.mask, spacing)
    corner = [own.start - outer.start for own, outer in zip(node.box, mass.box, strict=True)]
    outward, millilitres = whole.outward(np.argwhere(node.mask).mean(axis=0) + corner), whole.millilitres
    contrast = np.clip(mass.level / max(mass.background, 1e-30), 1, 8)
    shape = surrounded + 3 * whole.compactness - 4 * max(outward - 0.85, 0) + 0.15 * np.log(millilitres)
    return float(shape + 0.2 * np.log(contrast) - 0.45 * np.log(hotter) - 3.88)


def _is_organ_around(mass: Body, node: Body, values: np.ndarray, spacing: np.ndarray) -> bool:
    """Whether the mass is as even as a liver, and the node stands out in it."""
    inner = mass.mask & ~widen(~np.pad(mass.mask, 1), 6, spacing)[1:-1, 1:-1, 1:-1]
    smooth = blurring(inner.shape, 4 / spacing)(positive(values[mass.box]))
    low, middle, high = np.quantile(smooth[inner if inner.any() else mass.mask], [0.25, 0.5, 0.75])
    return bool(high - low < 0.2 * middle and node.level > 1.4 * middle)
