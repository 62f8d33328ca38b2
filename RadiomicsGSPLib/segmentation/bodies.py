"""Which body of uptake a click means, and where its edge is.

There are two readings. The *node* is the round, even body at the click, apart from those that touch it. The *mass* is
all warm tissue around the click, up to a narrow neck. The mass is meant if the node is only a spot in it.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..core.errors import InputError
from ..core.geometry import Box, bounding_box, box_within, enclosing_box, grow_box, moved_box, pasted, whole_box
from ..core.notes import Flag, Note
from .hills import blurring, grouped, one_mass, one_node, positive, relief, sharpened, summits
from .methods import MASS_EDGE
from .voxels import (
    Index,
    box_around,
    distances,
    fill_cavities,
    fill_slices,
    hottest,
    index_in,
    joined,
    shell,
    steps,
    widen,
)

NODE_EDGE = 0.4
"""As ``MASS_EDGE``, on the sharpened image."""
_NODE_REACH = 42.0
_WARM = 0.22
"""Below this share of the way from the background to its peak, nothing belongs to a node."""
_TOUCHING = 0.25
"""A node with less of its surroundings in the mass merely touches it."""
_EMBEDDED = 0.9
"""A node with more of them there may always be a spot in the mass, unless that is an organ."""
_NORMAL_SUV = 2.5
"""A mass with less uptake may well be normal tissue, such as bowel or the pharynx."""
_CLUSTER = 80_000
"""A smaller mass, in mm³, may well be a cluster of nodes."""
_CLOSE_CALL = 0.15
_MAY_BE_SEVERAL = Flag("It may be several lesions that touch. If so, split it.", code="may_be_several")
_FAINT = Flag("The uptake hardly stands out from its surroundings, so the contour is unsure.", code="low_contrast")
_MAY_BE_PART = Flag("It may be part of a larger, uneven tumour. If so, add the other parts.", code="may_be_part")


@dataclass(frozen=True, eq=False)
class Body:
    mask: np.ndarray
    box: Box
    """Where ``mask`` lies."""
    background: float
    level: float
    """Its typical uptake."""
    edge: float
    """The uptake at its edge."""
    notes: tuple[Note, ...] = ()

    def on(self, box: Box) -> np.ndarray:
        """The mask in another box."""
        both = enclosing_box(self.box, box)
        return pasted(self.mask, self.box, both)[box_within(box, both)]

    def out_of(self, outer: Box) -> "Body":
        """Cropped, and placed in the array of which it has so far known only the box ``outer``."""
        crop = bounding_box(self.mask)
        return replace(self, mask=self.mask[crop], box=moved_box(moved_box(crop, self.box), outer))


def bodies_at(
    values: np.ndarray, spacing: np.ndarray, click: Index, allowed: np.ndarray, taken: np.ndarray, *, in_suv: bool
) -> list[Body]:
    """The readings of a click, the likelier first. Each lies in ``allowed``, and none repeats what is ``taken``."""
    near = box_around(click, _NODE_REACH, spacing, values.shape)
    nodes = _Nodes(positive(values[near]), spacing, allowed[near], taken[near])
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
    evidence = _evidence_for_mass(mass, node, surrounded, values, spacing) if surrounded >= _TOUCHING else -np.inf
    larger = mass.mask.sum() > 2 * node.mask.sum()
    needed = min(2 * np.log(max(_NORMAL_SUV / mass.level, 1)), 0.8) if in_suv else 0
    if larger and mass.mask.sum() * spacing.prod() < _CLUSTER:
        needed += _CLOSE_CALL  # too little is easier to mend than too much
    if larger and _points_at_middle(click, mass, node, spacing):
        evidence += 3 * _CLOSE_CALL
    readings = [mass, node] if outgrown or evidence > needed else [node]
    least = -np.inf if surrounded > _EMBEDDED else -_CLOSE_CALL
    close = larger and not outgrown and least < evidence < needed + _CLOSE_CALL
    if close and not (readings[0] is mass and _has_cold_core(mass, values)):
        readings[0] = replace(readings[0], notes=(_MAY_BE_SEVERAL if evidence > needed else _MAY_BE_PART,))
    if peak < 1.5 * readings[0].background:
        readings[0] = replace(readings[0], notes=(*readings[0].notes, _FAINT))
    return [body for body in readings if not _repeats(body, taken)]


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


def _repeats(body: Body, taken: np.ndarray) -> bool:
    """Whether its centre or most of it is taken."""
    voxels, overlap = np.argwhere(body.mask), taken[body.box][body.mask]
    return bool(overlap.mean() > 0.5 or overlap[np.linalg.norm(voxels - voxels.mean(axis=0), axis=1).argmin()])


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


class _Nodes:
    """The nodes in one block."""

    def __init__(self, uptake: np.ndarray, spacing: np.ndarray, allowed: np.ndarray, taken: np.ndarray) -> None:
        self.uptake, self.spacing, self.allowed, self.taken = uptake, spacing, allowed, taken
        self.sharp = sharpened(uptake, spacing)
        self.ends = summits(relief(self.sharp, spacing), allowed)

    def summit(self, voxel: Index) -> Index:
        return tuple(map(int, np.unravel_index(self.ends[voxel], self.ends.shape)))

    def meant_by(self, click: Index) -> Body:
        """The node that the click climbs to; but on the border between two nodes, the fainter.

        The hottest voxel of a faint node is often on that border, where its neighbour's uptake spills in.
        """
        first = self._node(self.summit(click))
        seen = first.mask.copy()
        repeats = _repeats(first, self.taken)
        if first.mask[click] and self.uptake[click] >= 0.85 * np.quantile(self.uptake[first.mask], 0.9) and not repeats:
            return first
        away = distances(self.ends.shape, click, self.spacing)
        touching = away <= (max(6, 1.05 * self.spacing.max()) if first.mask[click] else 8)
        found = [first] if first.mask[touching].any() and not repeats else []
        others = {self.summit(tuple(voxel)) for voxel in np.argwhere((away <= 11) & self.allowed)}
        for summit in sorted(
            (each for each in others if not seen[each]), key=lambda voxel: (-self.sharp[voxel], voxel)
        )[:8]:
            if seen[summit] or self.sharp[summit] < 0.04 * first.level:
                continue
            node = self._node(summit)
            seen |= node.mask
            if node.mask[touching].any() and self._rivals(node, first, click):
                found.append(node)
        holding = [] if first.mask[click] else [node for node in found if node.mask[click]]
        return min(holding or found, key=lambda node: node.level, default=first)

    def _rivals(self, node: Body, first: Body, click: Index) -> bool:
        """Whether a node beside the one that the click climbs to may be meant instead."""
        voxels = np.count_nonzero(node.mask)
        if node.level < max(1.7 * node.background, node.background + 0.04 * first.level):
            return False
        if voxels * self.spacing.prod() < 300 or first.mask[node.mask].mean() > 0.2 or _repeats(node, self.taken):
            return False
        return bool(not first.mask[click] or (node.level < 0.85 * first.level and voxels < 2.5 * first.mask.sum()))

    def _node(self, summit: Index) -> Body:
        uptake, sharp, peak = self.uptake, self.sharp, float(self.sharp[summit])
        tissue = uptake > 0.03 * uptake[summit]
        ball = distances(uptake.shape, summit, self.spacing) < 25
        cooler = ball & (uptake < 0.7 * uptake[summit])
        background = self._background(cooler & tissue if cooler.sum() > 0.2 * ball.sum() else tissue, peak)
        warm = joined((sharp >= background + _WARM * (peak - background)) & self.allowed, [summit], corners=False)
        box, hills = bounding_box(warm), np.zeros_like(warm)
        weights, start = (sharp[box] - background) * warm[box], index_in(summit, box)
        groups = grouped(self.ends[box], weights, self.spacing, one_node, start)
        hills[box] = groups == groups[start]
        excess = sharp[hills].astype(float) - background
        level = background + float(excess @ excess / excess.sum())
        around = shell(hills, 3, 8, self.spacing) & ~warm & tissue
        background = self._background(around, level) if around.any() else background
        edge = min(background + NODE_EDGE * (level - background), peak)
        mask = fill_cavities(joined(hills & (sharp >= np.float32(edge)), [summit], corners=False)) & self.allowed
        return Body(mask, whole_box(mask.shape), background, level, edge)

    def _background(self, where: np.ndarray, level: float) -> float:
        return min(float(np.quantile(self.uptake[where], 0.4)), 0.9 * level) if where.any() else 0.0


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


def _evidence_for_mass(mass: Body, node: Body, surrounded: float, values: np.ndarray, spacing: np.ndarray) -> float:
    """Positive if the node is a spot in one uneven tumour: not one of a cluster, nor a lesion in or beside an organ.

    The weights are those of a logistic regression on simulated nodes and tumours, and on half of the sarcomas.
    """
    points = np.argwhere(mass.mask) * spacing
    ellipsoid = 5 * (np.cov(points.T, bias=True) + np.diag(spacing**2 / 12))  # with the mass's second moments
    millilitres = len(points) * spacing.prod() / 1000
    compactness = 1000 * millilitres / (4 / 3 * np.pi * np.sqrt(np.linalg.det(ellipsoid)))
    corner = [own.start - outer.start for own, outer in zip(node.box, mass.box, strict=True)]
    offset = (np.argwhere(node.mask).mean(axis=0) + corner) * spacing - points.mean(axis=0)
    outward = float(np.sqrt(offset @ np.linalg.solve(ellipsoid, offset)))  # 1 on the ellipsoid's surface
    if millilitres > 400 and _is_organ_around(mass, node, values, spacing):
        return -np.inf
    contrast = np.clip(mass.level / max(mass.background, 1e-30), 1, 8)
    hotter = max(positive(values[mass.box])[mass.mask].max() / positive(values[node.box])[node.mask].max(), 1)
    shape = surrounded + 3 * compactness - 4 * max(outward - 0.85, 0) + 0.15 * np.log(millilitres)
    return float(shape + 0.2 * np.log(contrast) - 0.45 * np.log(hotter) - 3.88)


def _is_organ_around(mass: Body, node: Body, values: np.ndarray, spacing: np.ndarray) -> bool:
    """Whether the mass is as even as a liver, and the node stands out in it."""
    inner = mass.mask & ~widen(~np.pad(mass.mask, 1), 6, spacing)[1:-1, 1:-1, 1:-1]
    smooth = blurring(inner.shape, 4 / spacing)(positive(values[mass.box]))
    low, middle, high = np.quantile(smooth[inner if inner.any() else mass.mask], [0.25, 0.5, 0.75])
    return bool(high - low < 0.2 * middle and node.level > 1.4 * middle)
