"""The node that a click means: a round, even body of uptake, apart from those that touch it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..core.geometry import Box, bounding_box, box_within, enclosing_box, moved_box, pasted, whole_box
from ..core.notes import Flag, Note
from .ellipsoid import Ellipsoid
from .hills import CRUMB, grouped, one_node, relief, sharpened, summits
from .voxels import Index, distances, fill_cavities, index_in, joined, shell

NODE_EDGE = 0.4
"""The edge lies at this share of the way from the background to a node's typical uptake, on the sharpened image."""
NEAR_MISS = 8.0
"""A click so far outside a contour, in mm, may still mean that lesion."""
MAY_BE_NEIGHBOUR = Flag(
    "The point lies far from the middle of this contour, which may be a neighbour's, or hold one. "
    "If so, point at the middle of the lesion, or split it.",
    code="may_be_neighbour",
)
_WARM = 0.22
"""Below this share of the way from the background to its peak, nothing belongs to a node."""
_CENTRAL = 0.35
"""A click within this share of a node's radius means no other."""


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

    def repeats(self, taken: np.ndarray) -> bool:
        """Whether its centre or most of it is taken."""
        voxels, overlap = np.argwhere(self.mask), taken[self.box][self.mask]
        return bool(overlap.mean() > 0.5 or overlap[np.linalg.norm(voxels - voxels.mean(axis=0), axis=1).argmin()])


class Nodes:
    """The nodes in one block."""

    def __init__(self, uptake: np.ndarray, spacing: np.ndarray, allowed: np.ndarray, taken: np.ndarray) -> None:
        self.uptake, self.spacing, self.allowed, self.taken = uptake, spacing, allowed, taken
        self.sharp = sharpened(uptake, spacing)
        self.ends = summits(relief(self.sharp, spacing), allowed)

    def summit(self, voxel: Index) -> Index:
        return tuple(map(int, np.unravel_index(self.ends[voxel], self.ends.shape)))

    def meant_by(self, click: Index) -> Body:
        """The node that the click climbs to, a lobe of that, or a node beside it: whichever it points at best.

        The hottest voxel of a faint node is often on its border, where a neighbour's uptake spills in.
        """
        summit = self.summit(click)
        first = self._node(summit)
        repeats, at_peak = first.repeats(self.taken), self.uptake[click] >= self.uptake[first.mask].max()
        central = Ellipsoid(first.mask, self.spacing).outward(click) < _CENTRAL
        if first.mask[click] and (at_peak or central) and not repeats:
            return first
        away = distances(self.ends.shape, click, self.spacing)
        rivals = [(_for_rival(node, first, click, self.spacing), node) for node in self._beside(first, away)]
        lobes = []
        if not repeats and self._is_lobe(lobe := self._node(summit, strictness=0.35), first, away):
            lobes.append((_for_lobe(lobe, first, click, self.spacing), lobe))
        own = [] if repeats or away[first.mask].min() > NEAR_MISS else [(0.0, first)]
        chosen = max([*own, *lobes, *rivals], key=lambda pair: pair[0], default=(0, first))[1]
        close = chosen is first and any(evidence > -2 for evidence, _ in lobes)
        if close or self._at_rim(click, chosen, crowded=bool(rivals or lobes)):
            return replace(chosen, notes=(MAY_BE_NEIGHBOUR,))
        return chosen

    def _beside(self, first: Body, away: np.ndarray) -> Iterator[Body]:
        """The other nodes that come near the click, from which each voxel is ``away``."""
        seen = first.mask.copy()
        others = {self.summit(tuple(voxel)) for voxel in np.argwhere((away <= 11) & self.allowed)}
        unseen = sorted((summit for summit in others if not seen[summit]), key=lambda at: (-self.sharp[at], at))
        for summit in unseen[:8]:
            if seen[summit] or self.sharp[summit] < 0.04 * first.level:
                continue
            node = self._node(summit)
            seen |= node.mask
            stands_out = node.level >= max(1.7 * node.background, node.background + 0.04 * first.level)
            if stands_out and first.mask[node.mask].mean() <= 0.2 and self._may_be_meant(node, away, NEAR_MISS):
                yield node

    def _is_lobe(self, lobe: Body, first: Body, away: np.ndarray) -> bool:
        return bool(lobe.mask.sum() < 0.55 * first.mask.sum()) and self._may_be_meant(lobe, away, 6)

    def _may_be_meant(self, node: Body, away: np.ndarray, reach: float) -> bool:
        volume = np.count_nonzero(node.mask) * self.spacing.prod()
        return bool(volume >= CRUMB and away[node.mask].min() <= reach) and not node.repeats(self.taken)

    def _at_rim(self, click: Index, node: Body, *, crowded: bool) -> bool:
        """Whether the click lies far out in a cool part of the node, where a small neighbour may hide."""
        shape = Ellipsoid(node.mask, self.spacing)
        lumpiness = 0.9 - shape.compactness
        warmth = self.uptake[click] / self.uptake[node.mask].max()
        return bool((crowded or lumpiness > 0) and shape.outward(click) + 3 * lumpiness > warmth)

    def _node(self, summit: Index, strictness: float = 0) -> Body:
        uptake, sharp, peak = self.uptake, self.sharp, float(self.sharp[summit])
        tissue = uptake > 0.03 * uptake[summit]
        ball = distances(uptake.shape, summit, self.spacing) < 25
        cooler = ball & (uptake < 0.7 * uptake[summit])
        background = self._background(cooler & tissue if cooler.sum() > 0.2 * ball.sum() else tissue, peak)
        warm = joined((sharp >= background + _WARM * (peak - background)) & self.allowed, [summit], corners=False)
        box, hills = bounding_box(warm), np.zeros_like(warm)
        weights, start = (sharp[box] - background) * warm[box], index_in(summit, box)
        groups = grouped(self.ends[box], weights, self.spacing, partial(one_node, strictness=strictness), start)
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


def _for_rival(rival: Body, first: Body, click: Index, spacing: np.ndarray) -> float:
    """Positive if the click means a node beside the one that it climbs to: a nearer, fainter or smaller one.

    The weights here and in ``_for_lobe`` are those of logistic regressions on simulated nodes and small tumours.
    """
    new, old = (Ellipsoid(node.mask, spacing) for node in (rival, first))
    nearer = old.outward(click) ** 2 - new.outward(click) ** 2
    fainter, smaller = np.log(first.level / rival.level), np.log(old.millilitres / new.millilitres)
    like_tissue = np.log(max(3.3 * rival.background / rival.level, 1))
    return float(1 + 3.1 * nearer + 2.6 * fainter + 0.45 * smaller - 6 * like_tissue)


def _for_lobe(lobe: Body, first: Body, click: Index, spacing: np.ndarray) -> float:
    """Positive if the lobe at the click is a node of its own: it is fainter, and juts out of the whole."""
    part, whole = (Ellipsoid(node.mask, spacing) for node in (lobe, first))
    place = 5.6 * whole.outward(click) - 4 * part.outward(click)
    return float(3.7 + place - 8.4 * whole.compactness + 8.7 * np.log(first.level / lobe.level))
