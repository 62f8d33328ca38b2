"""What our masks store of each segment beside its voxels, alike in every format."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import msgspec
import numpy as np

from ..core.formats import Document, Format
from ..core.geometry import to_world
from ..core.image import Image, Outline, Region, Role, ScanMark, Tissue
from ..core.notes import Note, Private, note_from_data
from .roles import ROLE_NOTES, Claim
from .scan_marks import mark_of
from .volume import damaged

RECORD = Format("segment record", "record_format")
_LASTING = (*ROLE_NOTES, "other_scan", "other_patient", "merged")
"""Notes that still hold after an edit."""
_OF_THE_READING = ("scan_not_checked",)
"""Notes that no longer hold once the segment is saved on this image."""


@dataclass(frozen=True)
class Record:
    role: Role | None = None
    tissue: Tissue | None = None
    outline: Outline | None = None
    notes: tuple[dict[str, Any], ...] = ()
    scan: ScanMark | None = None
    voxels: tuple[int, float, float, float] | None = None
    """Their number and centre. If these have changed, the segment was edited, and outline and notes are out of date."""

    @property
    def claim(self) -> Claim:
        return Claim(self.role, self.tissue, "chosen") if self.role else Claim()

    def given_to(self, region: Region) -> Region:
        """All but the role, which is settled among the segments of the file."""
        notes = tuple(map(note_from_data, self.notes))
        if self.voxels and not np.allclose(self.voxels, _voxels(region), rtol=0, atol=0.01 * region.spacing.min()):
            lasting = tuple(note for note in notes if note.code in _LASTING)
            return replace(region, notes=region.notes + lasting, outline=None, drawn_on=self.scan)
        return replace(region, notes=region.notes + notes, outline=self.outline, drawn_on=self.scan)


def record_of(region: Region, image: Image | None) -> Document:
    """Without an image, the region keeps the scan that it knows."""
    region = region.cropped()
    notes = notes_to_data(note for note in region.notes if getattr(note, "code", "") not in _OF_THE_READING)
    outline = region.outline
    if outline and outline.threshold is not None:
        outline = replace(outline, threshold=float(outline.threshold) if np.isfinite(outline.threshold) else None)
    scan = region.drawn_on if image is None else mark_of(region, image)
    record = Record(region.role, region.tissue, outline, tuple(notes), scan, _voxels(region))
    return RECORD.stamped({key: value for key, value in msgspec.to_builtins(record).items() if value})


def record_from(stored: Document | str) -> Record:
    try:
        document = json.loads(stored) if isinstance(stored, str) else stored
        record = msgspec.convert(RECORD.current(document, Private("It", "The file")), Record)
        for note in record.notes:
            note_from_data(note)
    except (ValueError, TypeError, KeyError, AttributeError, msgspec.DecodeError) as error:
        raise damaged("the notes on its segments cannot be read") from error
    return record


def notes_to_data(notes: Iterable[str]) -> list[dict[str, Any]]:
    """Users may put plain text on their own images."""
    return [(note if isinstance(note, Note) else Note(note, code="user_note")).to_data() for note in notes]


def _voxels(region: Region) -> tuple[int, float, float, float]:
    count = int(np.count_nonzero(region.mask))
    if not count:
        return 0, 0, 0, 0
    profiles = [np.count_nonzero(region.mask, axis=others) for others in ((1, 2), (0, 2), (0, 1))]
    middle = [profile @ np.arange(len(profile)) / count for profile in profiles]
    x, y, z = to_world(region.affine, np.array(middle)).round(6).tolist()
    return count, x, y, z
