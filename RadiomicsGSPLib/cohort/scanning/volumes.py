"""From NIfTI, NRRD and MetaImage files to images and masks. These say little of themselves, so their paths are read.

A path's words tell its kind (``pet``, ``mask``), its time point (``baseline``, a date) and its reader (``rater2``).
What is left of an image's path names the patient; what a mask's path has beyond that names the structure.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from ...core.pseudonyms import pseudonym
from ...io.headers import text_header
from .finds import Examination, Finds, FoundImage, FoundMask, LeftOut, Structure

VOLUME = re.compile(r"(\.seg)?\.(nii(\.gz)?|nrrd|nhdr|mha|mhd|hdr)$", re.IGNORECASE)


def _word(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z0-9])(?:{pattern})(?![a-z0-9])", re.IGNORECASE)


_MASK = _word(r"masks?|seg(mentations?|s)?|labels?(tr|ts|map)?|rois?|vois?|contours?|gt|truth")
_STRUCTURE = _word(r"gtv[a-z0-9]*|lesions?\d*|tumou?rs?\d*")
_CHANNELS = {"pet": _word(r"pet|pt|suv(bw)?"), "ct": _word(r"ct(res)?"), "mr": _word(r"mri?")}
_WEIGHTING = _word(r"t1(ce|c|gd)?(?=w?(?![a-z0-9]))w?|t2(fs)?w?|flair|stir|adc|dwi")
_FILLER = _word(r"images?(tr|ts)?|img|volumes?|nifti|nii|nrrd|anat|derivatives|pet-?ct|000\d$")
_READER = _word(r"(reader|rater|observer)[-_ ]?[a-z0-9]{1,2}")
_DATE = _word(r"(19|20)\d\d[-_.]?[01]\d[-_.]?[0-3]\d")
_STAGES = (
    _word(r"base-?line|pre|staging"),
    _word(r"interim|mid"),
    _word(r"post|eot|restaging|(follow[-_ ]?up|fu)(?![-_ ]?\d)"),
)
_NUMBERED = _word(r"(ses|session|tp|time[-_ ]?point|visit|week|month|follow[-_ ]?up|fu)[-_ ]?(?P<number>\d+)")


@dataclass(frozen=True)
class _Named:
    path: str
    is_mask: bool
    channel: str
    weighting: str
    reader: str
    time: str
    order: tuple | None
    day: int | None
    words: tuple[str, ...]
    """What is left, each once."""
    parts: tuple[str, ...]
    """What is left of each folder's name and of the file's, as written."""


def find_volumes(paths: Sequence[str], root: Path, finds: Finds) -> None:
    named = [_read_path(path, root) for path in paths]
    patients: dict[tuple[str, ...], list[_Named]] = defaultdict(list)
    examined: dict[tuple, list[_Named]] = defaultdict(list)
    for each in (each for each in named if not each.is_mask):
        examined[_folder_words(each, root), each.time].append(each)
    for (folder, _), together in examined.items():
        kinds = [(each.channel, each.weighting) for each in together]
        one_patient = folder and len(set(kinds)) == len(kinds)
        for each in together:
            words = folder if one_patient and not _all_numbered(together, folder) else each.words
            patients[words].append(each)
    names = _patient_names({words: own[0] for words, own in patients.items()})
    images = {words: [_image(each, names[words]) for each in own] for words, own in patients.items()}
    finds.images += [image for own in images.values() for image in own]
    by_word = defaultdict(list)
    for words in images:
        by_word[_rarest(words)].append(words)
    for each in (each for each in named if each.is_mask):
        fitting = [words for word in ("", *each.words) for words in by_word[word] if set(words) <= set(each.words)]
        longest = [words for words in fitting if len(words) == max(map(len, fitting))]
        own = [image for image in images[longest[0]] if image.examination.key == each.time] if len(longest) == 1 else []
        if own:
            finds.masks.append(_mask(each, own, longest[0]))
        else:
            finds.left_out.append(LeftOut("a mask whose path fits no single image", each.path))


def _patient_names(patients: dict[tuple[str, ...], _Named]) -> dict[tuple[str, ...], str]:
    """As a clinical table would have them: export/007/pet.nii is 007, unless it takes more to tell all apart."""
    whole, short = {}, {}
    for words, named in patients.items():
        parts, unseen = [], set(words)
        for part in named.parts:
            if unseen & set(_words(part)):
                parts.append(part)
                unseen -= set(_words(part))
        numbered = [part for part in parts if any(map(str.isdigit, part))]
        whole[words] = "/".join(parts)
        short[words] = numbered[0] if len(numbered) == 1 else whole[words]
    return short if len(set(map(_words, short.values()))) == len(short) else whole


def _words(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(re.findall(r"[^\W_]+", text.lower())))


def _rarest(words: tuple[str, ...]) -> str:
    """The word under which a patient is looked up: one with a number, if there is any."""
    return max(words, key=lambda word: (any(map(str.isdigit, word)), words.index(word)), default="")


def _all_numbered(together: list[_Named], folder: tuple[str, ...]) -> bool:
    """Whether the files carry a patient's number of their own, as in site_a/007_pet.nii."""
    extra = {tuple(word for word in each.words if word not in folder) for each in together}
    return len(extra) == 1 and not any(map(str.isdigit, "".join(folder))) and any(map(str.isdigit, "".join(*extra)))


def _folder_words(named: _Named, root: Path) -> tuple[str, ...]:
    return _read_path(str(Path(named.path).with_name("image.nii")), root).words


def _read_path(path: str, root: Path) -> _Named:
    *folders, file = Path(path).relative_to(root).parts
    parts = [*folders, VOLUME.sub("", file)]
    text = "/".join(parts)
    is_mask = bool(_MASK.search(text)) or file.lower().endswith(".seg.nrrd")
    is_mask |= bool(_STRUCTURE.search(parts[-1])) and not re.search(r"image|img", parts[-1], re.IGNORECASE)
    weighting = next(
        (found[0].lower().removesuffix("w") for part in parts[::-1] if (found := _WEIGHTING.search(part))), ""
    )
    stated = ([name for name, word in _CHANNELS.items() if word.search(part)] for part in parts[::-1])
    channels = next(filter(None, stated), ["mr"] if weighting else [])
    channel = channels[0] if len(channels) == 1 else ""
    reader = _READER.search(text)
    time, order, day = _time_of(text)
    for word in (_FILLER, _MASK, *_CHANNELS.values(), _WEIGHTING, _READER, _DATE, _NUMBERED, *_STAGES):
        text = word.sub("", text)
    left = tuple(part.strip("-_ .") for part in text.split("/"))
    weighting = weighting if channel == "mr" else ""
    return _Named(
        path, is_mask, channel, weighting, reader[0].lower() if reader else "", time, order, day, _words(text), left
    )


def _time_of(text: str) -> tuple[str, tuple | None, int | None]:
    """A key, its order, and the day if it is a date. Of several dates, the last is the scan's."""
    for found in reversed(list(_DATE.finditer(text))):
        with suppress(ValueError):
            day = date.fromisoformat(re.sub(r"\D", "", found[0]))
            return day.isoformat(), (0, day.toordinal()), day.toordinal()
    if numbered := _NUMBERED.search(text):
        return str(int(numbered["number"])), (1, int(numbered["number"])), None
    for stage, word in enumerate(_STAGES):
        if word.search(text):
            return f"stage {stage}", (2 * stage - 1, 0), None
    return "", None, None


def _image(named: _Named, name: str) -> FoundImage:
    """PET and CT of one examination are taken to lie in register, and MR not to."""
    examination = Examination(pseudonym(name), named.time, named.order, named.day, name)
    frame = "mr" if named.channel == "mr" else "pet and ct"
    return FoundImage(
        examination, named.channel, named.path, frame, [named.path], weighting=named.weighting, is_dicom=False
    )


def _mask(named: _Named, images: list[FoundImage], patient: tuple[str, ...]) -> FoundMask:
    own = [image for image in images if image.channel == named.channel and named.weighting in ("", image.weighting)]
    lesion = "_".join(word for word in named.words if word not in patient)
    structures = [Structure(name, name, "", lesion, named.reader) for name in _segment_names(named.path)]
    whole = Structure(lesion or VOLUME.sub("", Path(named.path).name), "", "", lesion, named.reader)
    drawn_on = {image.uid for image in own} if named.channel else set()
    frames = {"mr" if named.channel == "mr" else "pet and ct"} if named.channel else {image.frame for image in images}
    return FoundMask(images[0].examination, named.path, structures or [whole], drawn_on, frames)


def _segment_names(path: str) -> list[str]:
    with suppress(OSError):  # the batch will say what is wrong with it
        if path.lower().endswith(".nrrd"):
            names = re.findall(rb"(?m)^Segment\d+_Name:=(.*?)\r?$", text_header(Path(path)))
            return list(dict.fromkeys(name.decode(errors="replace") for name in names))
    return []
