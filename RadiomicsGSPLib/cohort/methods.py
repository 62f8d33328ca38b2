"""One lesion by several segmentation methods: how far the contours agree, and how far each feature moves."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import product
from statistics import median
from typing import Any

from ..core.errors import InputError
from ..core.image import Image, Region
from ..core.settings import Settings
from ..extraction import ROW_COLUMNS, extract
from ..processing.alignment import align
from ..segmentation import METHODS, dice, jaccard, segment

REFERENCE = "reference"


@dataclass(frozen=True)
class Comparison:
    regions: dict[str, Region]
    """By method, for those that did not fail."""
    failures: dict[str, str]
    rows: dict[str, dict[str, Any]]
    """The features of ``REFERENCE`` and of each region; of a segment that the settings split, its largest part."""
    dice: dict[tuple[str, str], float]
    """For every ordered pair of the keys of ``rows``."""
    jaccard: dict[tuple[str, str], float]
    change: dict[str, dict[str, float | None]]
    """By method and feature: the difference from the reference, in % of the reference's magnitude."""
    spread: dict[str, float | None]
    """By feature: its range over the methods, in % of its median's magnitude."""


def compare_methods(
    image: Image,
    reference: Region,
    settings: Settings,
    at: Sequence[float] | None = None,
    methods: Collection[str] = tuple(METHODS),
    progress: Callable[[int, int], None] | None = None,
) -> Comparison:
    """Segment by each method from ``at`` (LPS mm), or else within ``reference``, and measure every result.

    ``progress(done, total)`` is called before each method, and may raise to cancel.
    """

    def measure(region: Region) -> dict[str, Any]:
        return extract(image, region, settings=settings, segments=[region.name]).rows[0]

    reference = align(reference, image)
    regions, failures, rows = {}, {}, {REFERENCE: measure(reference)}
    for done, method in enumerate(methods):
        if progress:
            progress(done, len(methods))
        try:
            region = segment(image, method, at, reference if at is None else None)
            rows[method], regions[method] = measure(region), region
        except InputError as error:
            failures[method] = str(error)
    pairs = {
        (a, b): (first, second)
        for (a, first), (b, second) in product(({REFERENCE: reference} | regions).items(), repeat=2)
    }
    features = [name for name in rows[REFERENCE] if name not in ROW_COLUMNS]
    return Comparison(
        regions,
        failures,
        rows,
        {key: dice(*pair) for key, pair in pairs.items()},
        {key: jaccard(*pair) for key, pair in pairs.items()},
        {method: {name: _change(rows[method][name], rows[REFERENCE][name]) for name in features} for method in regions},
        {name: _spread([rows[method][name] for method in regions]) for name in features},
    )


def _change(value: float | None, reference: float | None) -> float | None:
    return None if value is None or reference is None else _percent(value - reference, reference)


def _spread(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return _percent(max(known) - min(known), median(known)) if len(known) > 1 else None


def _percent(difference: float, base: float) -> float | None:
    if difference == 0:
        return 0.0
    return 100 * difference / abs(base) if base else None
