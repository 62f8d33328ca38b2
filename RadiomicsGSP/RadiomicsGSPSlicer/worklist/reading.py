"""Reading an examination with the work that was done on it. The scene is not touched, so a thread may do it."""

from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from RadiomicsGSPLib.core.errors import InputError
from RadiomicsGSPLib.core.image import Region
from RadiomicsGSPLib.core.notes import Flag, Note, Option
from RadiomicsGSPLib.io.options import DEFAULTS, ReadOptions

from ..scene import loading, method_names, storage
from ..scene.results import FORMAT, Results
from .examinations import Examination, Source
from .folder import Worklist
from .work import Mask, Work

_OLDER_SUV = Flag("It was outlined at a fixed SUV before the SUV was corrected. Outline it again.", code="older_suv")


@dataclass
class Opened:
    """An examination that is ready for the scene."""

    examination: Examination
    work: Work
    is_stored: bool
    """Whether ``work`` is as on disk, or need not be."""
    sources: dict[str, Source] = field(default_factory=dict)
    """By role, as are the images."""
    images: dict[str, loading.Loaded] = field(default_factory=dict)
    masks: list[tuple[Mask, list[Region]]] = field(default_factory=list)
    problems: list[Note] = field(default_factory=list)
    """Why a CT or some of the folder's contours are missing."""
    results: Results | None = None


def given(reading: ReadOptions) -> dict[str, Any]:
    return {name: value for name, value in asdict(reading).items() if value != getattr(DEFAULTS, name)}


def read_examination(
    worklist: Worklist, examination: Examination, series: str = "", suv: str = "", reading: ReadOptions | None = None
) -> Opened:
    """``series``, ``suv`` and ``reading`` are by default as they were stored."""
    stored, folder = worklist.latest(examination)
    main = _chosen(examination, series or (stored.image if stored else ""))
    work = replace(stored or Work(""), image=main.uid)
    if reading is not None:
        work = replace(work, reading=given(reading))
    untouched = not (work.reading or len(examination.choices) > 1)
    opened = Opened(examination, work, work == stored if stored else untouched)
    options, role = ReadOptions(**work.reading), "ct" if main.channel in ("ct", "mr") else "pet"
    _read_image(opened, role, main, worklist.folder, suv or worklist.choices.get("suv", "SUV"), options)
    if main.channel == "pet" and (other := examination.companion_of(main)):
        try:
            _read_image(opened, "ct", other, worklist.folder, "SUV", DEFAULTS)
        except InputError as error:
            if any(mask.role == "ct" for mask in work.masks):
                raise
            opened.problems.append(Note("The CT could not be read: {why}", code="no_ct", why=error.note))
    for mask in work.masks:
        if mask.role not in opened.images:
            raise InputError(f"The {mask.role.upper()} on which '{mask.name}' was drawn is no longer in the folder.")
        images = {mask.role: opened.images[mask.role].image}
        regions = [region for name in mask.files for region in loading.read_mask(folder / name, images).regions]
        if stored and _behind_suv(stored.reading) != _behind_suv(work.reading):
            regions = list(map(_after_correction, regions))
        opened.masks.append((mask, sorted(regions, key=lambda region: region.label or 0)))
    if stored is None and worklist.choices.get("contours"):
        _add_contours(opened, worklist.folder, options)
    with suppress(OSError, ValueError, LookupError, TypeError, InputError):  # Compute can make them again
        text = worklist.results_file(examination).read_text(encoding="utf-8")
        opened.results = Results.from_record(storage.decode(text, FORMAT))
    return opened


def _behind_suv(reading: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in reading.items() if name != "fwhm" and not name.startswith("ignore_")}


def _after_correction(region: Region) -> Region:
    """Its threshold was in the SUV of before. It is not outlined again, since that would undo the reader's work."""
    if region.outline is None:
        return region
    fixed = "suv" in method_names.kinds_of(region.outline)
    notes = tuple(dict.fromkeys((*region.notes, _OLDER_SUV))) if fixed else region.notes
    return replace(region, outline=replace(region.outline, threshold=None), notes=notes)


def _chosen(examination: Examination, series: str) -> Source:
    choices = examination.choices
    found = [each for each in choices if series in ("", each.uid, each.description)]
    if len(found) != 1:
        raise InputError(
            "This examination has the series {names}. Choose one with {series}.",
            code="several_series",
            names=[each.description for each in choices],
            series=Option("series"),
        )
    return found[0]


def _read_image(opened: Opened, role: str, source: Source, folder: Path, suv: str, reading: ReadOptions) -> None:
    name = (
        source.description if source.path.endswith(".txt") else f"{opened.examination.patient_id} {source.description}"
    )
    opened.images[role] = loading.read_file((folder / source.path).resolve(), suv, reading, name, role)
    opened.sources[role] = source


def _add_contours(opened: Opened, folder: Path, reading: ReadOptions) -> None:
    used: set[str] = set()
    for role, source in opened.sources.items():
        loaded = opened.images[role]
        for path in (path for path in source.contours if path not in used):
            used.add(path)
            try:
                mask = loading.read_mask((folder / path).resolve(), {role: loaded.image}, reading)
            except InputError as error:
                opened.problems.append(error.note)
            else:
                loaded.regions.extend(mask.regions)
                opened.problems += mask.left_out
