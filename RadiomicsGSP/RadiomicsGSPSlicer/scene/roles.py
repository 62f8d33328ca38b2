"""What a segment is taken for in the panel. It is the library's role, with references and normal uptake told apart."""

from dataclasses import replace
from functools import cache, lru_cache
from urllib.parse import unquote

from RadiomicsGSPLib.core.errors import InputError, suggest
from RadiomicsGSPLib.core.image import Region, Role, Tissue
from RadiomicsGSPLib.core.notes import Note
from RadiomicsGSPLib.io.roles import role_of_terminology, with_role

from .words import tr as _

KINDS: dict[str, tuple[Role, Tissue | None]] = {
    "lesion": ("lesion", None),
    "normal": ("other", None),
    "liver": ("reference", "liver"),
    "blood": ("reference", "blood"),
    "reference": ("reference", None),
    "other": ("other", None),
}
COLOURS = {"normal": (0.55, 0.55, 0.6), "liver": (0.25, 0.45, 1.0), "blood": (0.1, 0.75, 0.9)}
_NORMAL = Note("The reader removed it as normal uptake.", code="normal_uptake")


@cache
def titles() -> dict[str, str]:
    return {
        "lesion": _("Lesion"),
        "normal": _("Normal uptake"),
        "liver": _("Liver reference"),
        "blood": _("Blood pool"),
        "reference": _("Other reference"),
        "other": _("Not a lesion"),
    }


def kind_of(region: Region) -> str:
    if region.role == "other" and any(getattr(note, "code", "") == _NORMAL.code for note in region.notes):
        return "normal"
    return region.tissue or region.role


def as_kind(region: Region, kind: str) -> Region:
    if kind not in KINDS:
        raise InputError(f"'{kind}' is not a role. {suggest(kind, KINDS)}")
    role, tissue = KINDS[kind]
    region = replace(with_role(region, role), tissue=tissue)
    return replace(region, notes=(*region.notes, _NORMAL)) if kind == "normal" else region


@lru_cache(maxsize=4096)
def says_normal(terminology: str, record: str) -> bool:
    """From a segment's two tags, without reading its voxels."""
    if not record or role_of_terminology(terminology)[0] != "other":
        return False
    from RadiomicsGSPLib.io.segment_records import record_from

    return any(note["code"] == _NORMAL.code for note in record_from(unquote(record)).notes)
