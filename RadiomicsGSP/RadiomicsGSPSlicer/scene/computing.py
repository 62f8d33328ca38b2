"""Measuring segments. The scene is not touched, so a thread may do it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np

from RadiomicsGSPLib.core.image import Image, Region

from . import segments
from .results import Results, RowFacts

if TYPE_CHECKING:
    from RadiomicsGSPLib.core.settings import Settings

Progress = Callable[[int, int], None]
_digests: WeakKeyDictionary[Region, str] = WeakKeyDictionary()


def segment_digest(region: Region) -> str:
    """Of all that its values depend on, and so not of its name."""
    if region not in _digests:
        role = "" if region.role == "lesion" else region.role
        _digests[region] = " ".join(filter(None, [segments.digest(region), role, region.tissue]))
    return _digests[region]


@dataclass(frozen=True)
class Computation:
    """All that measuring needs from the scene."""

    image: Image
    regions: dict[str, Region]
    """By segment ID."""
    settings: "Settings"
    uncertainty: bool = False
    pseudonyms: dict[str, str] = field(default_factory=dict)
    image_digest: str = ""
    volume_id: str = ""
    segmentation_id: str = ""
    other: Image | None = None
    """The PET or CT that the derived regions need."""

    def run(self, progress: Progress | None = None) -> Results:
        from RadiomicsGSPLib.extraction import extract

        ids, regions = list(self.regions), list(self.regions.values())
        result = extract(
            self.image,
            regions,
            settings=self.settings,
            uncertainty=self.uncertainty,
            ct=self.other,
            pet=self.other,
            progress=progress,
        )
        facts = [RowFacts(ids[row.source], row.identity, row.notes, row.undefined) for row in result.measurements]
        provenance = result.provenance | {"image": result.image | self.pseudonyms}
        digests = {"": self.image_digest} | {each: segment_digest(region) for each, region in self.regions.items()}
        return Results(result.columns, result.rows, facts, provenance, digests)


def warm_up() -> None:
    """Pay for imports and first calls ahead of the user's first click, by measuring a small synthetic lesion."""
    from RadiomicsGSPLib.core.settings import Settings
    from RadiomicsGSPLib.segmentation import segment

    from .maps import LesionMaps

    offsets = np.indices((17, 17, 17)) - 8
    image = Image(9 * np.exp(-(offsets**2).sum(axis=0) / 30), np.diag([3.0, 3.0, 3.0, 1.0]), "SUV")
    region, settings = segment(image, "max41", at=(24, 24, 24)), Settings.load("pet")
    Computation(image, {region.name: region}, settings).run()
    LesionMaps(image, region, settings).prepare("uptake")
