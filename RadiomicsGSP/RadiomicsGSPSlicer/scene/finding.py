"""Find all lesions: the choices, the search, and what becomes of the segments that are there already."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from RadiomicsGSPLib.core.errors import InputError
from RadiomicsGSPLib.core.geometry import box_within
from RadiomicsGSPLib.core.image import Image, Region

from . import origins, segments
from .lesions import Lesions
from .space import Node, common_box
from .words import tr as _

if TYPE_CHECKING:
    from RadiomicsGSPLib.segmentation.whole_body import Findings

_NORMALLY_HOT = re.compile(r"brain|heart|myocard|kidney|ureter|(?<!gall)(?<!gall[ _])bladder", re.IGNORECASE)


@dataclass(frozen=True)
class Choices:
    method: str = "suv4"
    """A fixed SUV such as ``suv2.5``, or ``liver``."""
    min_volume: float = 3.0
    refine: str = ""
    """A method that outlines each lesion again, or empty."""

    def title(self) -> str:
        level = _("Liver threshold") if self.method == "liver" else f"SUV ≥ {self.method.removeprefix('suv')}"
        return f"{level}, ≥ {self.min_volume:g} ml"


def usual_organs(node: Node) -> list[str]:
    """The segments whose names say that they take up the tracer normally; all, if no name does."""
    ids = segments.ids_of(node)
    return [each for each in ids if _NORMALLY_HOT.search(segments.segment_of(node, each).GetName())] or ids


def search(
    lesions: Lesions, choices: Choices, organs: Node | None = None, ids: Sequence[str] = ()
) -> Callable[[], "Findings"]:
    """The search, ready to be run in a thread. It stays outside the segments ``ids`` of ``organs``."""
    from RadiomicsGSPLib.segmentation.whole_body import findings

    listing, exclude = lesions.listing(), []
    if organs:
        if origins.of_different_patients(filter(None, (segments.drawn_on(organs), lesions.volume))):
            raise InputError(_("The organs in '{name}' are another patient's.").format(name=organs.GetName()))
        exclude = [region for each in ids if (region := segments.region_of(organs, each, lesions.volume)).mask.size]
    references = [*listing.regions("liver").values(), *listing.regions("blood").values()]
    if choices.method == "liver" and not references:
        raise InputError(_("This threshold needs a reference. Press Liver, and click in the liver's right lobe."))
    return partial(
        findings,
        listing.image,
        choices.method,
        min_volume=choices.min_volume,
        exclude=exclude,
        reference=references[0] if choices.method == "liver" else None,
        refine=choices.refine or None,
    )


def keep(lesions: Lesions, found: Sequence[Region]) -> list[str]:
    """Put them in place of the last search's, and give their IDs.

    What the reader has drawn, changed, renamed or removed as normal uptake stays, and is not found a second time.
    """
    listing, node = lesions.listing(), lesions.node
    lines = [line for line in listing.lines.values() if line.region and line.kind in ("lesion", "normal")]
    earlier = [
        line.id
        for line in lines
        if line.counts and re.fullmatch(r"Lesion \d+", line.name) and segments.origin_of(node, line.id).get("found")
    ]
    kept = [line.region for line in lines if line.region and line.id not in earlier]
    new = [replace(each, name="") for each in found if not any(_overlap(each, old, listing.image) for old in kept)]
    lesions.before_change()
    segments.remove(node, earlier)
    return segments.add_regions(node, new, lesions.volume, found=True)


def report(found: "Findings", added: int) -> str:
    count = len(found.lesions)
    text = [_("{count} found at SUV {level:.3g} or more.").format(count=count, level=found.threshold)]
    if found.too_small:
        text.append(_("Smaller spots left out: {count}.").format(count=found.too_small))
    if count > added:
        text.append(_("Already among your segments: {count}.").format(count=count - added))
    text.append(
        _("Click or Shift+drag over normal uptake in the MIP, and press X.")
        if count
        else _("Lower the limits under Options.")
    )
    return " ".join(text)


def _overlap(one: Region, other: Region, image: Image) -> bool:
    first, second = one.box_in(image), other.box_in(image)
    if (common := common_box(first, second)) is None:
        return False
    return bool((one.mask[box_within(common, first)] & other.mask[box_within(common, second)]).any())
