"""The methods. Each gives candidate voxels over the whole block, of which ``Search.select`` keeps the lesion."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..core.errors import SettingsError, suggest
from .search import SURROUNDINGS, Search
from .voxels import fill_cavities, fill_slices, shell

DEFAULT_METHOD = "edge"
METHODS = {
    "edge": "The lesion's edge; needs no threshold",
    "max40": "40% of the lesion's maximum",
    "max41": "41% of the lesion's maximum",
    "max50": "50% of the lesion's maximum",
    "suv2.5": "SUV of 2.5 or more",
    "suv4": "SUV of 4 or more",
    "background": "41% of the way from the local background to the maximum",
    "growing": "Region growing from the hottest voxel",
    "chan-vese": "Chan–Vese active contour",
    "majority": "Majority vote of five methods",
}
"""The usual methods and their descriptions. ``parse_method`` takes other numbers too, as in ``max35`` or ``suv3``."""

MASS_EDGE = 0.48
"""The edge lies at this share of the way from the background to a body's typical uptake."""
VOTERS = ("max40", "suv2.5", "background", "growing", "chan-vese")
_ITERATIONS = 100

Candidates = tuple[np.ndarray, float | None]
"""The voxels that pass, and the threshold if there is one."""


def fixed_threshold(search: Search, threshold: float) -> Candidates:
    return search.above(threshold), threshold


def share_of_maximum(search: Search, percent: float) -> Candidates:
    return fixed_threshold(search, search.maximum * percent / 100)


def edge_in_region(search: Search, _: float) -> Candidates:
    """About halfway from the background to the typical uptake inside, with cold cores filled.

    This serves a rough region. For a click, ``bodies`` finds the edge.
    """
    hot = search.above(0.25 * search.maximum)
    thresholds = [0.25 * search.maximum]
    for _ in range(_ITERATIONS):
        inside = search.select(hot)
        level = float(np.quantile(search.finite(inside), 0.6))
        around = search.finite(shell(inside, 5, 8, search.spacing))
        around = around[around < level]  # anything hotter is another structure
        background = float(np.median(around)) if around.size else 0.0
        thresholds.append(min(background + MASS_EDGE * (level - background), search.maximum))
        hot = search.above(thresholds[-1])
        if _settled(thresholds):
            break
    return hot | fill_slices(search.select(hot)), None


def background_corrected(search: Search, percent: float) -> Candidates:
    """Threshold B + p (max − B), with B the median of a shell 8 to 16 mm outside the contour, until it settles."""
    thresholds = [0.7 * search.maximum]
    for _ in range(_ITERATIONS):
        inside = fill_cavities(search.select(search.above(thresholds[-1])))
        around = search.finite(shell(inside, SURROUNDINGS / 2, SURROUNDINGS / 2, search.spacing))
        background = float(np.median(around)) if around.size else 0.0
        thresholds.append(min(background + (search.maximum - background) * percent / 100, search.maximum))
        if _settled(thresholds):
            break
    return fixed_threshold(search, thresholds[-1])


def _settled(thresholds: list[float]) -> bool:
    """Whether the last is within 0.2% of an earlier one, which ends cycles too."""
    return bool(np.isclose(thresholds[:-1], thresholds[-1], rtol=0.002, atol=0).any())


def region_growing(search: Search, percent: float) -> Candidates:
    """From the hottest voxel, add neighbours that reach a share of the region's mean, until the mean settles."""
    threshold = search.maximum * percent / 100
    while True:
        region = search.joined(search.above(threshold))
        lower = search.finite(region).mean() * percent / 100
        if lower >= threshold * 0.998:
            return region | (search.above(threshold) & ~search.allowed), threshold
        threshold = lower


def chan_vese(search: Search, _: float) -> Candidates:
    """The two-phase contour of Chan and Vese without a length penalty, closing in from outside.

    The front rests where values are as near to the mean inside as to the mean outside. It never reaches a cold
    core, which therefore stays inside.
    """
    inside = search.select(search.above(0.5 * search.maximum)) if search.anchors else search.allowed
    start, thresholds = inside, []
    for _ in range(_ITERATIONS):
        mean = min(search.finite(inside).mean(), search.maximum)
        outside = search.finite(search.widen(inside | start, SURROUNDINGS) & ~inside)
        outside = outside[outside < mean]  # anything hotter is another structure
        thresholds.append((mean + outside.mean()) / 2 if outside.size else mean)
        hot = search.above(thresholds[-1])
        inside = fill_cavities(search.select(hot)) & search.allowed
        if _settled(thresholds):
            break
    return inside | hot, thresholds[-1]


def majority_vote(search: Search, _: float) -> Candidates:
    """But for cold cores, the vote is the middle one of the voters' thresholds."""
    votes, thresholds = np.zeros(search.values.shape, np.uint8), []
    for name in VOTERS:
        candidates, threshold = parse_method(name).candidates(search)
        thresholds.append(threshold)
        votes += search.select(candidates) | (candidates & ~search.allowed)
    return votes > len(VOTERS) // 2, float(np.median(np.array(thresholds)))


_KINDS: dict[str, tuple[Callable[[Search, float], Candidates], float | None]] = {
    "edge": (edge_in_region, None),
    "max": (share_of_maximum, 40),
    "suv": (fixed_threshold, 2.5),
    "background": (background_corrected, 41),
    "growing": (region_growing, 60),
    "chan-vese": (chan_vese, None),
    "majority": (majority_vote, None),
}
"""Each kind of method with its default number, if it takes one."""


@dataclass(frozen=True)
class Method:
    kind: str
    number: float

    @property
    def name(self) -> str:
        """One spelling for each method, as in ``METHODS``."""
        plain = self.kind not in ("max", "suv") and self.number == (_KINDS[self.kind][1] or 0)
        return self.kind if plain else f"{self.kind}{self.number:g}"

    @property
    def needs_suv(self) -> bool:
        return self.kind in ("suv", "majority")

    def candidates(self, search: Search) -> Candidates:
        return _KINDS[self.kind][0](search, self.number)


def parse_method(name: str) -> Method:
    """Read a name such as ``max41``, ``41%``, ``SUV 2.5``, ``background50`` or ``chan-vese``."""
    text = re.sub(r"\s", "", name.lower().replace("–", "-").replace("_", "-").replace(",", "."))
    match = re.fullmatch(r"([a-z-]*?)-?([0-9]+(?:\.[0-9]+)?)?(%?)", text)
    kind, digits, percent = match.groups() if match else ("", None, "")
    kind = kind or ("max" if digits and percent else "")
    if kind not in _KINDS or (digits and _KINDS[kind][1] is None) or (percent and kind == "suv"):
        raise SettingsError(f"Unknown segmentation method '{name}'. {suggest(text, METHODS)}")
    number = float(digits or _KINDS[kind][1] or 0)
    if kind == "suv" and number <= 0:
        raise SettingsError(f"The threshold of '{name}' must be above 0, as in suv2.5.")
    if digits and kind != "suv" and not 1 <= number < 100:
        raise SettingsError(f"The number in '{name}' is a percentage from 1 to 99, as in {kind}40.")
    return Method(kind, number)
