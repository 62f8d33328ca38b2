"""Finding the series in a folder of DICOM files, however untidy."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

from ...core.errors import InputError
from ...core.notes import Note, Option, Private
from ..suv import SUV_KEYS
from ..volume import damaged, reading_from
from . import is_dicom
from .compression import LAYOUT_KEYS
from .enhanced_pet import ENHANCED_PET_KEYS
from .header import IDENTIFYING_KEYS, Header, Key
from .lists import listed_files
from .time_frames import FRAME_KEYS

MAX_FILES = 200_000
"""A dynamic total-body PET of 100 frames has about 70,000."""
MASKS = ("RTSTRUCT", "SEG")
_SERIES_KEYS = (
    *("PatientID", "StudyInstanceUID", "FrameOfReferenceUID", "Modality", "SeriesNumber", "SeriesDescription"),
    *("Rows", "Columns"),
)
"""What the files of one series share, besides its UID."""
KEYS: tuple[Key, ...] = (
    *("SOPClassUID", "Modality", "ImageType", "FrameOfReferenceUID", "SpecificCharacterSet", *IDENTIFYING_KEYS),
    *("SeriesNumber", "SeriesDescription", "ManufacturerModelName", "ReconstructionMethod"),
    *("ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing", "SliceThickness", "LossyImageCompression"),
    *("RescaleSlope", "RescaleIntercept", "RescaleType", "ModalityLUTSequence", "ConvolutionKernel"),
    *("SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence", *FRAME_KEYS, *LAYOUT_KEYS, *SUV_KEYS),
    *("SpacingBetweenSlices", "KVP", *ENHANCED_PET_KEYS),
)


@dataclass(frozen=True, eq=False)
class Series:
    """The files of one image series, or one RTSTRUCT or SEG."""

    uid: str
    """Made up, as in ``none-1``, if an anonymiser has emptied it."""
    modality: str
    number: str
    description: str
    headers: list[Header] = field(default_factory=list, repr=False)
    chosen_by_mask: bool = False
    """Another mask could have led to another series of the folder."""

    @property
    def files(self) -> list[Path]:
        return [header.path for header in self.headers]

    @property
    def is_mask(self) -> bool:
        return self.modality in MASKS

    @property
    def is_image(self) -> bool:
        """Screenshots, reports, plans and dose grids are neither image nor mask."""
        return self.modality not in (*MASKS, "RTDOSE") and any(map(_is_placed, self.headers))

    def answers_to(self, choice: str) -> bool:
        names = [self.uid, self.number, self.description, self.modality, "PET" if self.modality == "PT" else ""]
        names.append(f"{self.number}.0")  # as pandas writes a column of numbers with gaps
        return choice.strip().casefold() in {name.casefold() for name in names if name}

    def __str__(self) -> str:
        count = f"{len(self.headers)} files" if len(self.headers) > 1 else "1 file"
        return f"{self.modality} {self.number or '-'} '{self.description}' ({count}, UID {self.uid})"


def _is_placed(header: Header) -> bool:
    return header.has("ImagePositionPatient") or header.has("PerFrameFunctionalGroupsSequence")


def list_series(folder: str | Path) -> list[Series]:
    """The image series, RTSTRUCTs and SEGs in a folder and below it. Any of a series' ``files`` reads all of it.

    Parameters
    ----------
    folder : str or Path
        It is searched by content, so the files' names do not matter.

    Returns
    -------
    list of Series
        Each has a ``uid``, ``modality``, ``number``, ``description`` and ``files``.

    Examples
    --------
    >>> pets = [series for series in list_series(".") if series.modality == "PT"]
    """
    with reading_from(folder):
        return [series for series in _search(Path(folder), deep=True)[0] if series.is_image or series.is_mask]


def find_series(path: Path, choice: str | None, referenced: Callable[[], set[str]]) -> Series:
    """The series of a file or a list; or in a folder the chosen one, else the mask's, else the only one."""
    if not path.is_dir() and (listed := listed_files(path)):
        headers = [Header.read(file, KEYS) for file in listed]
        return _without_extras(replace(_series_of(headers[0]), headers=headers))
    if path.is_dir():
        found, broken = _search(path, deep=True)
        series = _choose([series for series in found if series.is_image], found, choice, referenced)
    else:
        own = _series_of(Header.read(path, KEYS))
        if own.is_mask:
            raise InputError(
                "This {kind} is a mask. Are image and mask swapped? The image comes first.",
                code="swapped",
                kind=own.modality,
            )
        found, broken = _search(path.parent, deep=False)
        series = next((series for series in found if path in series.files), own)
        if choice and not series.answers_to(choice):
            raise InputError(
                "It belongs to {series}, not to series '{choice}'. Give the folder instead.",
                code="no_such_series",
                series=Private(series, "another series"),
                choice=Private(choice),
            )
        if not series.is_image:
            raise InputError(
                "This {kind} object has no position in the patient. Give a CT, MR or PET series.",
                code="no_position",
                kind=own.modality,
            )
    _check_none_broken(series, broken)
    return series


def _choose(
    images: list[Series], found: list[Series], choice: str | None, referenced: Callable[[], set[str]]
) -> Series:
    if not images:
        holds = f", only {', '.join(sorted({series.modality for series in found}))}" if found else ""
        raise InputError(
            "The folder holds no DICOM image series{holds}. Give a CT, MR or PET series, or a file.",
            code="no_series",
            holds=holds,
        )
    chosen = [series for series in images if not choice or series.answers_to(choice)]
    uids = referenced() if len(chosen) > 1 else ()
    chosen = [replace(series, chosen_by_mask=True) for series in chosen if series.uid in uids] or chosen
    if len(chosen) == 1:
        return chosen[0]
    listing = Private(":" + "".join(f"\n  {series}" for series in (chosen or images)[:40]), ".")
    way_out = Note(
        "Choose with {option}, by number, description, modality or UID{listing}",
        code="choose_series",
        option=Option("series"),
        listing=listing,
    )
    if chosen:
        raise InputError(
            "The folder holds {count} image series. {way_out}",
            code="several_series",
            count=len(chosen),
            way_out=way_out,
        )
    raise InputError(
        "The folder holds no series '{choice}'. {way_out}",
        code="no_such_series",
        choice=Private(choice),
        way_out=way_out,
    )


def _check_none_broken(series: Series, broken: Sequence[Path]) -> None:
    """A lost first or last slice leaves no gap, so a broken neighbour of the same kind is not taken for a stray."""
    folders, kind = {path.parent for path in series.files}, series.headers[0].text("SOPClassUID").encode()
    for path in broken:
        if kind and path.parent in folders:
            with reading_from(path), path.open("rb") as stream:
                if kind in stream.read(512):
                    raise damaged("its series cannot be told")


def _series_of(header: Header, count: int = 0) -> Series:
    """``count`` is the number of series that were found before."""
    uid = header.text("SeriesInstanceUID") or f"none-{count + 1}"
    return Series(uid, header.text("Modality"), header.text("SeriesNumber"), header.text("SeriesDescription"), [header])


def _search(folder: Path, deep: bool) -> tuple[list[Series], list[Path]]:
    """The series, and the DICOM files that belong to none."""
    paths = list(islice(_files(folder, deep), MAX_FILES + 1))
    if len(paths) > MAX_FILES:
        raise InputError(
            "The folder holds more files than the limit of {limit:,}. Give one scan's folder.",
            code="too_many_files",
            limit=MAX_FILES,
        )
    headers, broken = [], []
    for path in paths:
        try:
            if path.is_file() and is_dicom(path):
                header = Header.read(path, KEYS)
                if not (header.pixels or header.text("SeriesInstanceUID") or header.text("Modality") in MASKS):
                    broken.append(path)
                elif "LOCALIZER" not in header.text("ImageType"):  # scanners put the scout view into its series
                    headers.append(header)
        except InputError:
            broken.append(path)
    return [_without_extras(series) for series in _grouped(headers)], broken


def _without_extras(series: Series) -> Series:
    """Scanners file raw data, reports and screenshots under an image's UID. A damaged slice is not of another class."""
    if all(map(_is_placed, series.headers)) or not series.is_image:
        return series
    classes = {"", *(header.text("SOPClassUID") for header in series.headers if _is_placed(header))}
    kept = [header for header in series.headers if header.text("SOPClassUID") in classes]
    return replace(series, modality=kept[0].text("Modality"), headers=kept)


def _grouped(headers: list[Header]) -> list[Series]:
    """By UID. Files without one are grouped by their folder and by the rest of what a series shares."""
    found: dict[object, Series] = {}
    without_uid = []
    for header in headers:
        key = header.path if header.text("Modality") in MASKS else header.text("SeriesInstanceUID")
        if not key:
            without_uid.append(header)
        elif key in found:
            found[key].headers.append(header)
        else:
            found[key] = _series_of(header, len(found))
    every = list(found.values())
    by_likeness = {_likeness(series.headers[0]): series for series in every} if without_uid else {}
    for header in without_uid:
        likeness = _likeness(header)
        if likeness in by_likeness:
            by_likeness[likeness].headers.append(header)
        else:
            by_likeness[likeness] = _series_of(header, len(every))
            every.append(by_likeness[likeness])
    return every


def _likeness(header: Header) -> tuple[object, ...]:
    return header.path.parent, *map(header.text, _SERIES_KEYS)


def _files(folder: Path, deep: bool) -> Iterator[Path]:
    folder.stat()
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if deep and not name.startswith("."))
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith("._"))
