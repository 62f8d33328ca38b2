"""Which segments are lesions, from what their file says of them: an RT type, coded terms, or just a name.

Codes are often an exporter's default, and names are free text. So whatever rests on a name, or on a code that a name
contradicts, is flagged; and a segment of which nothing is known is a lesion.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple, get_args

from ..core.errors import InputError, suggest
from ..core.image import Region, Role, Tissue
from ..core.notes import Flag, Note

Kind = Literal["", "lesion", "margin", "reference", "organ", "site", "other"]
"""A margin surrounds a lesion, as a PTV does. A site is an organ after which people also name its lesion."""


class Claim(NamedTuple):
    """What one source says of a segment. By default it says nothing."""

    kind: Kind = ""
    tissue: Tissue | None = None
    strength: Literal["weak", "stated", "chosen"] = "stated"
    """Weak if programs write it without asking. Chosen if a user of ours gave the role."""


class Verdict(NamedTuple):
    role: Role = "lesion"
    tissue: Tissue | None = None
    notes: tuple[Note, ...] = ()

    def given_to(self, region: Region) -> Region:
        return replace(region, role=self.role, tissue=self.tissue, notes=region.notes + self.notes)


class Code(NamedTuple):
    scheme: str = ""
    value: str = ""
    meaning: str = ""


_ALTERED = Code("SCT", "49755003", "Morphologically Altered Structure")
_TISSUE = Code("SCT", "85756007", "Tissue")
_CONCEPT = Code("SCT", "309825002", "Spatial and Relational Concept")
_TERMS: dict[Role, tuple[Code, Code]] = {
    "lesion": (_ALTERED, Code("SCT", "4147007", "Mass")),
    "reference": (_CONCEPT, Code("NCIt", "C94970", "Reference Region")),
    "other": (_CONCEPT, _TISSUE),  # it may be an organ, a margin or oedema, and this pair claims none of them
}
_PLACES: dict[Tissue | None, Code] = {
    "liver": Code("SCT", "10200004", "Liver"),
    "blood": Code("SCT", "15825003", "Aorta"),
    None: Code(),
}
# Each category by its SNOMED CT code, and by the older SNOMED RT code.
_ALTERED_CODES, _TISSUE_CODES = (_ALTERED.value, "M-01000"), (_TISSUE.value, "T-D0050")
_ANATOMY_CODES = ("123037004", "T-D000A")
_OBJECT_AND_SUBSTANCE_CODES = ("260787004", "A-00004", "91720002", "T-D0080", "105590001", "F-61002")
_CONCEPT_CODES = (_CONCEPT.value, "R-42018")

_LESION = re.compile(
    r"\b(i?gtv\w*|[bm]tv|tumou?r\w*|lesions?|mass(es)?|mets?|metasta\w*|primary|nodes?|nodal|nodules?|ln|foc(us|i)|"
    r"cancer|hcc|neoplasm|\w*(carcin|sarc|lymph|melan|gli)oma)\b"
)
_GTV = re.compile(r"\bi?gtv")
_MARGIN = re.compile(r"\b([cpi]tv\w*|margin|peritumou?ral)\b|\+ ?\d")
_OEDEMA = re.compile(r"\bo?edema\b")
_HEALTHY = re.compile(r"(normal|healthy)( tissue| uptake)?( \d+)?")
_BENIGN = re.compile(r"\b(o?edema|cyst|clot|embolus|ha?emorrhage|inflammation|abscess|necrosis|effusion)\b")
_REFERENCE = re.compile(r"\b(ref|reference|background|bkg)\b")
_WITHOUT_TARGET = re.compile(r"(-|\b(minus|sub|ex|excl|without|wo)\b) *[gcpi]tv\w*$")
_TISSUES: dict[Tissue, re.Pattern[str]] = {
    "liver": re.compile(r"\bliver\b"),
    "blood": re.compile(r"\b(aorta|blood|bloodpool|mbp)\b"),
}
_ORGANS = re.compile(
    r"(liver|aorta|blood|bloodpool|mbp|brain|stem|brainstem|bladder|kidneys?|ureters?|heart|myocardium|spinal|cord|"
    r"spinalcord|canal|body|external|outline|couch|table|bolus|physiologic|physiological)"
)
_SITES = re.compile(
    r"(lungs?|spleen|parotids?|submandibular|glands?|mandible|larynx|thyroid|o?esophagus|trachea|stomach|bowel|rectum|"
    r"pancreas|prostate|breasts?|skin|muscle|bones?|femur|femoral|head|eyes?|lens|optic|nerve|chiasm|oral|cavity)"
)
_FILLERS = re.compile(
    r"[lr]t?|left|right|both|whole|total|normal|healthy|urinary|descending|ascending|thoracic|abdominal|mediastinal|"
    r"pool|lobe|sphere|cylinder|[rv]oi|[cm]m|pet|ct|mr|suv|mean|uptake|percist|prv|\d+|[-+]"
)
ROLE_NOTES = ("role_guessed", "not_a_lesion", "normal_uptake")
"""Codes of the notes that explain a role. The panel puts the last on uptake that the reader has removed."""
_HOW = "If that is wrong, give its role."
_LEFT_OUT = Note(f"Its file says that it is not a lesion, so totals leave it out. {_HOW}", code="not_a_lesion")
_GUESSED_OUT = Flag(f"It does not seem to be a lesion, so totals leave it out. {_HOW}", code="role_guessed")
_GUESSED_IN = Flag(f"It is not clear that this is a lesion, but totals count it. {_HOW}", code="role_guessed")


def terms_of(role: Role, tissue: Tissue | None = None) -> tuple[Code, Code, Code]:
    """Category, type and anatomical region, all from DICOM's lists. The last may be empty."""
    return *_TERMS[role], _PLACES[tissue if role == "reference" else None]


def terminology_of(role: Role, tissue: Tissue | None = None) -> str:
    """A segment's ``TerminologyEntry`` in Slicer.

    >>> role_of_terminology(terminology_of("reference", "liver"))
    ('reference', 'liver')
    """
    category, kind, place = ("^".join(code) for code in terms_of(role, tissue))
    context = "3D Slicer General Anatomy list" if role == "lesion" else "DICOM master list"
    parts = (f"Segmentation category and type - {context}", category, kind, "^^", "Anatomic codes - DICOM master list")
    return "~".join((*parts, place, "^^"))


def role_of_terminology(entry: str) -> tuple[Role | None, Tissue | None]:
    """What a ``TerminologyEntry`` of Slicer says. Its default, Tissue, gives no role."""
    claim = claim_of_terminology(entry)
    return (_role_of(claim) if claim.kind else None), claim.tissue


def with_role(region: Region, role: Role, tissue: Tissue | None = None) -> Region:
    """The region in the role that a user gave it. A reference keeps its tissue, or takes it from its name."""
    tissue = (tissue or region.tissue or _tissue_in(_words(region.name))) if role == "reference" else None
    notes = tuple(note for note in region.notes if getattr(note, "code", "") not in ROLE_NOTES)
    return replace(region, role=role, tissue=tissue, notes=notes)


def claim_of_terminology(entry: str) -> Claim:
    codes = [Code(*part.split("^")[:3]) for part in (entry + "~" * 6).split("~")]
    return claim_of_codes(codes[1], codes[2], codes[5])


def claim_of_codes(category: Code, kind: Code, place: Code) -> Claim:
    """Types are told by their meaning, which is the same in each coding scheme."""
    meaning = _words(kind.meaning)
    if _REFERENCE.search(meaning):
        return Claim("reference", _tissue_in(_words(place.meaning)))
    if _BENIGN.search(meaning) or category.value in _OBJECT_AND_SUBSTANCE_CODES:
        return Claim("other")
    if "lymph" in meaning and category.value not in _ALTERED_CODES:  # a node may be healthy or not
        return Claim()
    if category.value in _ALTERED_CODES or _LESION.search(meaning):
        return Claim("lesion")
    if category.value in _CONCEPT_CODES:
        return Claim("other")
    named = _claim_of_name(kind.meaning)
    if category.value in _ANATOMY_CODES or meaning == "organ" or named.kind == "organ":
        return Claim("organ", named.tissue)
    if category.value in _TISSUE_CODES and kind.value not in ("", *_TISSUE_CODES):
        return Claim("other", strength="weak")  # Slicer calls label 2 of any label map bone, and label 3 skin
    return Claim()


def claim_of_rt_type(interpreted_type: str) -> Claim:
    kinds = {"": Claim(), "NONE": Claim(), "UNDEFINED": Claim(), "GTV": Claim("lesion")}
    kinds |= dict.fromkeys(("CTV", "ITV", "PTV"), Claim("margin")) | {"ORGAN": Claim("organ", strength="weak")}
    return kinds.get(interpreted_type.upper(), Claim("other"))


def verdicts(names: Sequence[str], stated: Sequence[Claim]) -> list[Verdict]:
    """For all segments of one file, since a name means more beside the others."""
    named = [_claim_of_name(name) for name in names]
    settled = [_settled(*each) for each in zip(names, stated, named, strict=True)]
    has_lesion = any(claim.kind in ("", "lesion") for claim, _ in settled)
    is_plan = any(_GTV.search(_words(name)) for name in names)
    references = {claim.tissue for claim, _ in settled if claim.kind == "reference"}
    found = []
    for (claim, is_guess), by_file, by_name in zip(settled, stated, named, strict=True):
        if claim.kind == "site":
            claim, is_guess = Claim("other" if is_plan else ""), is_plan
        elif claim.kind == "":
            is_guess = is_plan
        elif not has_lesion and (
            (claim.kind == "margin" and by_file.kind != "margin")
            or (by_file == claim_of_rt_type("ORGAN") and not by_name.kind)
        ):  # it is the nearest thing to a lesion that the file has
            claim, is_guess = Claim("lesion"), True
        elif claim.kind == "organ" and claim.tissue in references:  # the sphere in the liver, and not the whole liver
            claim = Claim("organ")
        role = _role_of(claim)
        if is_guess:
            notes: tuple[Note, ...] = (_GUESSED_IN if role == "lesion" else _GUESSED_OUT,)
        else:
            notes = () if role == "lesion" or by_file.strength == "chosen" else (_LEFT_OUT,)
        found.append(Verdict(role, claim.tissue, notes))
    return found


def _role_of(claim: Claim) -> Role:
    if claim.kind in ("", "lesion"):
        return "lesion"
    return "reference" if claim.kind == "reference" or claim.tissue else "other"


def _settled(name: str, by_file: Claim, by_name: Claim) -> tuple[Claim, bool]:
    """What to believe of one segment, and whether that is a guess."""
    if by_file.strength == "chosen":
        return by_file, False
    if not by_file.kind:
        return by_name, by_name.kind not in ("", "lesion")
    if by_file.kind == "lesion":
        if by_name.kind in ("margin", "reference", "other"):
            return by_name, True
        return by_file, by_name.kind == "organ"
    if by_name.kind == "lesion":
        is_overruled = by_file.kind != "reference" and (by_file.kind != "margin" or bool(_GTV.search(_words(name))))
        return (by_name, True) if is_overruled else (by_file, False)
    if by_name.kind == "reference" or (by_name.tissue and by_file.kind in ("organ", "other")):
        return by_name._replace(tissue=by_name.tissue or by_file.tissue), False
    if by_file.kind == "reference":
        return by_file._replace(tissue=by_file.tissue or by_name.tissue), False
    return by_file, by_file == Claim("other", strength="weak")


def _claim_of_name(name: str) -> Claim:
    text = _words(name)
    if _REFERENCE.search(text) and not _LESION.search(text):
        if _tissue_in(text) or text not in ("ref", "reference"):  # alone, the word may mean the reference contour
            return Claim("reference", _tissue_in(text))
        return Claim()
    whole = _WITHOUT_TARGET.sub("", text)
    words = [word for word in whole.split() if not _FILLERS.fullmatch(word)]
    if words and all(_ORGANS.fullmatch(word) or _SITES.fullmatch(word) for word in words):
        if whole != text:  # as in "Lungs-GTV"
            return Claim("other")
        return Claim("organ", _tissue_in(text)) if all(map(_ORGANS.fullmatch, words)) else Claim("site")
    if _MARGIN.search(text) or (_OEDEMA.search(text) and _LESION.search(text)):
        return Claim("margin")
    if _OEDEMA.search(text) or _HEALTHY.fullmatch(text):
        return Claim("other")
    return Claim("lesion") if _LESION.search(text) else Claim()


def _tissue_in(text: str) -> Tissue | None:
    return next((tissue for tissue, pattern in _TISSUES.items() if pattern.search(text)), None)


def _words(name: str) -> str:
    """Lower case, with a blank between words: ``LiverRef_3cm`` is ``liver ref 3 cm``."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:200])
    return " ".join(re.findall(r"[^\W\d_]+|\d+|[-+]", spaced.casefold()))


def in_role(region: Region, text: str) -> Region:
    named = role_named(text)
    return with_role(region, "reference", named) if named in get_args(Tissue) else with_role(region, named)


def role_named(text: str) -> Any:
    """A role, or the tissue of a reference."""
    choices = (*get_args(Role), *get_args(Tissue))
    if (named := text.strip().lower()) not in choices:
        raise InputError(f"'{text}' is not a role. {suggest(text, choices)}")
    return named
