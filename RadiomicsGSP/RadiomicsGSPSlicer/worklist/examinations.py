"""The examinations in a folder of scans. Their list names patients, so it is a private file."""

import re
from collections import defaultdict
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from RadiomicsGSPLib.core.errors import InputError
from RadiomicsGSPLib.core.formats import Format
from RadiomicsGSPLib.core.pseudonyms import pseudonym
from RadiomicsGSPLib.core.text import listing
from RadiomicsGSPLib.io.outputs import Content

from ..scene.computing import Progress
from . import documents

if TYPE_CHECKING:
    from RadiomicsGSPLib.cohort.scanning.finds import FoundImage

FORMAT = Format("worklist", "worklist_format")
LIST = "worklist.private.json"
READERS = "readers"


@dataclass(frozen=True)
class Source:
    """One image of an examination."""

    uid: str
    channel: str
    """``pet``, ``ct``, ``mr``, or empty if its file does not say."""
    description: str
    frame: str
    files: int
    path: str
    """From the worklist's folder: a volume, or a list of DICOM files."""
    contours: list[str] = field(default_factory=list)
    """The masks of the folder that were drawn on it."""


@dataclass(frozen=True)
class Examination:
    """One line of the worklist."""

    key: str
    """Names its files, and never changes."""
    patient: str
    """The pseudonym."""
    who: str
    """What tells the person apart, under any secret."""
    patient_id: str
    when: str
    """The date, if there is one."""
    order: list
    images: list[Source]
    doubt: str = ""

    @property
    def choices(self) -> list[Source]:
        """The images that the work can be done on: its PETs, if it has any."""
        return [each for each in self.images if each.channel == "pet"] or self.images

    def companion_of(self, pet: Source) -> Source | None:
        """The CT, or else the MR, that lies in register with it. Of several, the one with most slices."""
        others = [each for each in self.images if each.channel in ("ct", "mr") and each.frame == pet.frame]
        return max(others, key=lambda each: (each.channel == "ct", each.files), default=None)


@dataclass(frozen=True)
class Roster:
    scans: str
    """The folder that was searched, from the worklist's."""
    examinations: list[Examination]
    left_out: list[str]
    """The IDs of those who have an examination with no usable image."""

    def timepoint(self, examination: Examination) -> int:
        own = [each.key for each in self.examinations if each.patient == examination.patient]
        return own.index(examination.key) + 1


def read_roster(folder: Path) -> Roster | None:
    return documents.read(folder / LIST, FORMAT, Roster)


def search_scans(scans: Path, folder: Path, progress: Progress | None = None) -> Roster:
    """List what is in ``scans``, and store the list in ``folder``. Known patients keep their pseudonyms."""
    from RadiomicsGSPLib.cohort.links import relative
    from RadiomicsGSPLib.cohort.scanning import search
    from RadiomicsGSPLib.cohort.scanning.pairing import pair_up

    if not scans.is_dir():
        raise InputError(f"{scans} is not a folder. Check the path.")
    documents.writer().check(folder / LIST)
    earlier = {(each.who, each.when): each for each in getattr(read_roster(folder), "examinations", [])}
    finds, _ = search(scans, folder / READERS, 1, progress)
    contours: dict[FoundImage, set[str]] = defaultdict(set)
    for pair in pair_up(finds, ()):
        if not pair.exclude and (pair.image.uid in pair.mask.drawn_on or not pair.mask.drawn_on):
            contours[pair.image].add(relative(pair.mask.path, folder))
    groups: dict[tuple[str, str], list[FoundImage]] = defaultdict(list)
    for image in finds.images:
        groups[_who(image), image.examination.key].append(image)
    needs_pet = any(image.channel == "pet" and not image.unusable for image in finds.images)
    patients = {each.who: each.patient for each in earlier.values()}
    listed, left_out, lists = dict(earlier), [], []
    for (who, when), images in groups.items():
        usable, found = [image for image in images if not image.unusable], images[0].examination
        if not any(image.channel == "pet" or not needs_pet for image in usable):
            left_out.append(found.name or "?")
            continue
        namesakes = any(image.doubt for image in images)
        patient = patients.setdefault(who, pseudonym(who) if namesakes else found.patient)
        key = earlier[who, when].key if (who, when) in earlier else f"{patient}-{pseudonym(f'{who} {when}')[1:7]}"
        sources = []
        for image in usable:
            source, files = _source(image, key, sorted(contours[image]), scans, folder)
            sources.append(source)
            lists += files
        doubt = "Another patient has this ID, with another name, birth date or sex." if namesakes else ""
        listed[who, when] = Examination(key, patient, who, found.name, when, list(found.order or ()), sources, doubt)
    if not listed:
        reasons = listing(dict.fromkeys(each.reason for each in finds.left_out), 10)
        raise InputError(f"{scans} holds no PET, CT or MR that can be used. Left out: {reasons or 'nothing'}.")
    ordered = sorted(listed.values(), key=lambda each: (_natural(each.patient_id), each.who, each.order))
    result = Roster(relative(scans, folder), ordered, sorted(set(left_out)))
    documents.writer().write([*lists, documents.file(folder / LIST, FORMAT, asdict(result))])
    return result


def _who(image: "FoundImage") -> str:
    found = image.examination
    if not image.is_dicom:
        return found.name
    person = found.person
    if not person.has_patient_id:
        return person.study_uid or person.series_uid or str(Path(image.files[0]).parent)
    return " ".join([person.patient_id, *person.traits().values()]) if image.doubt else person.patient_id


def _source(
    image: "FoundImage", key: str, contours: list[str], scans: Path, folder: Path
) -> tuple[Source, list[tuple[Path, Content]]]:
    """With the list of its DICOM files, if that is new: to touch it would make the table measure the scan again."""
    from RadiomicsGSPLib.cohort.links import relative
    from RadiomicsGSPLib.io.dicom.lists import list_bytes

    first = Path(image.files[0])
    uid = image.uid if image.is_dicom and image.uid else relative(first, scans)
    description = re.sub(r"^PT\b", "PET", image.description) or first.name
    source = Source(uid, image.channel, description, image.frame, len(image.files), "", contours)
    if not image.is_dicom:
        return replace(source, path=relative(first, folder)), []
    path = folder / "series" / f"{key}-{image.channel}-{documents.short_hash(uid + source.description)}.txt"
    text = list_bytes(relative(file, path.parent) for file in image.files)
    is_new = not path.is_file() or path.read_bytes() != text
    return replace(source, path=relative(path, folder)), [(path, text)] if is_new else []


def _natural(text: str) -> list[str]:
    """P2 comes before P10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", text.casefold())]
