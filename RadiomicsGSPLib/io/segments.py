"""Choosing among the segments of a mask, whatever its format."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..core.errors import InputError, suggest
from ..core.image import Region
from ..core.notes import Private

MAX_SEGMENTS = 2000


class Segment(NamedTuple):
    """A region whose voxels are worked out only if it is chosen."""

    name: str
    label: int | None
    load: Callable[[], Region]
    shareable: str | None = None
    """The name as tables show it, without the patient's. It chooses the segment too."""

    def then(self, step: Callable[[Region], Region]) -> "Segment":
        """The same segment, whose region goes through one more step."""
        return self._replace(load=lambda: step(self.load()))


def choices(segments: Any) -> list[str]:
    """One name or label, or any collection of them, as text."""
    segments = () if segments is None else segments.tolist() if isinstance(segments, np.ndarray) else segments
    several = segments if isinstance(segments, Iterable) and not isinstance(segments, str) else [segments]
    return [str(one) for one in several]


def choose(found: Sequence[Segment], wanted: Sequence[str]) -> list[Region]:
    """The wanted segments, or all, in the mask's order. Equal names are numbered: ``Node (1)``, ``Node (2)``."""
    if not found:
        raise InputError("The mask is empty: it holds no segment. Draw one, or check the export.", code="empty_mask")
    if len(found) > MAX_SEGMENTS:
        message = "It has {count:,} segments, past the limit of {limit:,}. Split the file."
        raise InputError(message, code="too_many_segments", count=len(found), limit=MAX_SEGMENTS)
    names = _distinct([segment.name for segment in found])
    chosen = {index for choice in wanted for index in _matches(choice, found, names)} or range(len(found))
    return [replace(found[index].load(), name=names[index]) for index in sorted(chosen)]


def _distinct(names: list[str]) -> list[str]:
    counts, taken, distinct = Counter(names), set(names), []
    for name in names:
        if counts[name] > 1:
            name = next(new for number in range(1, 2 * len(names)) if (new := f"{name} ({number})") not in taken)
            taken.add(name)
        distinct.append(name)
    return distinct


def _matches(choice: str, found: Sequence[Segment], names: list[str]) -> list[int]:
    """A name counts before a label. pandas writes the label 2 as 2.0 in a column with gaps."""
    by_name = [index for index, segment in enumerate(found) if choice in (segment.name, names[index])]
    by_name = by_name or [index for index, segment in enumerate(found) if choice == segment.shareable]
    by_label = [index for index, segment in enumerate(found) if choice.removesuffix(".0") == str(segment.label)]
    if not by_name and not by_label:
        hint = Private(suggest(choice, names), "Check the name.")  # people type patients' names into those of segments
        raise InputError("It has no segment '{name}'. {hint}", code="no_such_segment", name=Private(choice), hint=hint)
    return by_name or by_label
