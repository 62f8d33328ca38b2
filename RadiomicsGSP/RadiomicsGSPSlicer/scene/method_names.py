"""The segmentation methods in a clinician's words."""

import re
from functools import cache
from typing import NamedTuple

from RadiomicsGSPLib.core.image import Outline
from RadiomicsGSPLib.core.units import SUV_UNITS

from .words import tr as _


class Choice(NamedTuple):
    kind: str
    title: str
    """For a list, beside a field with the number."""
    full: str
    """With the number in it."""
    tip: str
    number: float = 0
    """The default, if it takes one."""

    @property
    def method(self) -> str:
        """The library's name."""
        return self.kind + (f"{self.number:g}" if self.number else "")


@cache
def choices() -> list[Choice]:
    """The default comes first."""
    return [
        Choice(
            "edge",
            _("Lesion's edge (no threshold)"),
            _("Lesion's edge"),
            _("The contour lies where the uptake falls most steeply"),
        ),
        Choice("max", _("Percent of SUVmax"), _("{:g}% of SUVmax"), _("Relative to the lesion's hottest voxel"), 41),
        Choice("suv", _("Fixed SUV"), _("SUV {:g} or more"), _("The same threshold for every lesion"), 2.5),
        Choice(
            "background",
            _("Percent above background"),
            _("{:g}% above background"),
            _("So far from the uptake around the lesion to its SUVmax; for lesions in warm tissue"),
            41,
        ),
        Choice(
            "growing",
            _("Percent of SUVmean"),
            _("{:g}% of SUVmean"),
            _("Region growing: from the hottest voxel, for as long as neighbours reach this part of the mean"),
            60,
        ),
        Choice(
            "chan-vese",
            _("Active contour"),
            _("Active contour"),
            _("Chan–Vese: halfway between the means inside and outside. A cold core stays inside."),
        ),
        Choice(
            "majority",
            _("Consensus of five methods"),
            _("Consensus of five methods"),
            _("The voxels that at least three of five methods take"),
        ),
    ]


def choice_of(method: str) -> Choice | None:
    """None for a method that the panel does not offer."""
    kind, number = re.findall(r"^(.*?)([0-9]+(?:\.[0-9]+)?)?$", method, re.DOTALL)[0]
    choice = next((each for each in choices() if each.kind == kind), None)
    return choice._replace(number=float(number)) if choice and number else choice


def kinds_of(outline: Outline) -> set[str]:
    """Such as ``suv`` or ``liver``. A merged lesion may have several."""
    return {choice.kind if (choice := choice_of(each)) else each for each in outline.method.split("+")}


def title_of(method: str) -> str:
    """Merged lesions have their methods joined by +."""
    others = {"liver": _("Liver threshold"), "blood": _("Blood-pool threshold"), "manual": _("By hand")}
    titles = [
        choice.full.format(choice.number) if (choice := choice_of(each)) else others.get(each, each)
        for each in method.split("+")
    ]
    return " + ".join(titles)


def outline_title(outline: Outline, unit: str) -> str:
    title = title_of(outline.method)
    if outline.threshold is None or "suv" in kinds_of(outline):
        return title
    return f"{title} ({'SUV ' if unit in SUV_UNITS else ''}{outline.threshold:.3g})"
