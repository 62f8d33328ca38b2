"""From a hospital's export, or folders of volumes, to a manifest."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from ...core.errors import InputError, suggest
from ...core.identifiers import without_patient
from ...core.text import listing
from ...core.workers import Progress, run_all
from ...io.dicom.lists import list_bytes
from ...io.outputs import Content, Writer
from ...io.tables import table_files, table_paths
from ..links import private_file, private_path, relative
from .dicom import CHANNELS, find_dicom
from .finds import Finds, FoundImage, LeftOut
from .pairing import Pair, pair_up
from .volumes import VOLUME, find_volumes
from .walking import Glance, files_below, glance_at

_CHUNK = 200
_READ_THROUGH_HEADERS = (".img", ".img.gz", ".raw", ".zraw", ".raw.gz")
_ARCHIVES = (".zip", ".7z", ".rar", ".tar", ".tgz", ".gz", ".bz2", ".xz", ".zst", ".iso")
_ALWAYS = ("patient", "timepoint", "channel", "image", "mask", "segment", "exclude")


@dataclass(frozen=True)
class Inventory:
    """What ``scan`` found. ``batch`` takes its ``path``."""

    path: Path
    lines: list[dict[str, Any]]
    """Of the manifest. An ambiguous one has the reason under ``exclude``."""
    left_out: list[LeftOut]
    """Each with its ``reason`` and ``path``."""
    files: int


def scan(
    folder: str | Path,
    output: str | Path,
    *,
    structures: Sequence[str] = (),
    channels: Sequence[str] = (),
    jobs: int | None = None,
    overwrite: bool = False,
    progress: Progress = None,
) -> Inventory:
    """Search a folder, pair its masks with their images, and write a manifest for ``batch``. Only headers are read.

    Beside the manifest, a private file says who is behind each pseudonym, and what was left out and why.

    Parameters
    ----------
    folder
        DICOM files in any layout, or NIfTI, NRRD and MetaImage files whose paths say what they are.
    output
        The manifest to write: ``.csv`` or ``.xlsx``.
    structures
        Keep only the structures with these names, in any case and with * as a wildcard.
    channels
        Keep only these kinds of image: ``pet``, ``ct`` or ``mr``.
    jobs
        Processes to use for a large folder; by default one for each core.
    overwrite
        Replace a manifest even if it is not an unchanged output of ``scan``.
    progress
        Called with the files read and their total. It may raise to cancel.

    Examples
    --------
    >>> inventory = scan("scans", "found.csv")
    >>> inventory.lines[0]["channel"]
    'pet'
    """
    folder, output = Path(folder).absolute(), Path(output)
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Check the path.")
    writer = Writer("scan", overwrite)
    writer.check(*table_paths(output), private_path(output))
    wanted = [name.lower() for name in ([channels] if isinstance(channels, str) else channels)]
    for name in set(wanted) - set(CHANNELS.values()):
        raise InputError(f"'{name}' is not a kind of image. {suggest(name, CHANNELS.values())}")
    finds, files = search(folder, output, jobs, progress)
    for image in finds.images:
        if wanted and image.channel not in wanted:
            image.unusable = image.unusable or "another channel"
    pairs = pair_up(finds, [structures] if isinstance(structures, str) else structures)
    if not pairs:
        raise _nothing_found(folder, finds)
    names, lists = _image_names(pairs, output)
    lines = [_line(pair, names[pair.image], output.parent) for pair in pairs]
    columns = [name for name in lines[0] if name in _ALWAYS or any(line[name] for line in lines)]
    private = [_private_line(pair, number) for number, pair in enumerate(pairs, 2)]
    private += [{"patient": each.patient, "left_out": each.reason, **_where(each)} for each in finds.left_out]
    writer.inputs += [pair.mask.path for pair in pairs]
    writer.write([*table_files(output, columns, lines), private_file(output, private), *lists])
    return Inventory(output, [{name: line[name] for name in columns} for line in lines], finds.left_out, files)


def search(folder: Path, output: Path, jobs: int | None, progress: Progress) -> tuple[Finds, int]:
    """All images and masks, and the number of files. Those whose paths start as ``output`` does are skipped."""
    finds, own = Finds(), str(output.absolute())
    paths = [path for path in files_below(folder, finds.left_out) if not path.startswith(own)]
    chunks = [(paths[start : start + _CHUNK],) for start in range(0, len(paths), _CHUNK)]

    def tell(done: int, _: int) -> None:
        if progress:
            progress(min(done * _CHUNK, len(paths)), len(paths))

    glances = (glance for chunk in run_all(glance_at, chunks, jobs, tell) for glance in chunk)
    dicom, volumes = [], []
    for path, glance in zip(paths, glances, strict=True):
        if isinstance(glance, Glance):
            dicom.append((path, glance))
        elif isinstance(glance, LeftOut):
            finds.left_out.append(glance)
        elif VOLUME.search(path):
            volumes.append(path)
        elif not path.lower().endswith(_READ_THROUGH_HEADERS):
            is_archive = path.lower().endswith(_ARCHIVES)
            finds.left_out.append(LeftOut("an archive; unpack it" if is_archive else "not an image or a mask", path))
    find_dicom(dicom, finds)
    find_volumes(volumes, folder, finds)
    return finds, len(paths)


def _nothing_found(folder: Path, finds: Finds) -> InputError:
    names = sorted({structure.name for mask in finds.masks for structure in mask.structures})
    found = f"{len(finds.images)} images and {len(finds.masks)} masks"
    structures = f" The structures are {listing(names, 20)}." if names else ""
    reasons = listing(dict.fromkeys(each.reason for each in finds.left_out), 10)
    return InputError(
        f"{folder} holds {found}, and no pair of them to measure.{structures} Left out: {reasons or 'nothing'}.",
        code="nothing_to_measure",
    )


def _image_names(pairs: list[Pair], output: Path) -> tuple[dict[FoundImage, str], list[tuple[Path, Content]]]:
    """What the manifest gives for each image. A series with no folder of its own gets a list of its files."""
    names: dict[FoundImage, str] = {}
    lists: dict[Path, Content] = {}
    for pair in pairs:
        image = pair.image
        if image in names:
            continue
        path = Path(image.folder or image.files[0])
        if image.is_dicom and not image.folder:
            stem = Path(f"{output}.series", f"{image.examination.patient}-{pair.timepoint}-{pair.channel}")
            path = next(free for number in count(1) if (free := Path(f"{stem}-{number}.txt")) not in lists)
            lists[path] = list_bytes(relative(file, path.parent) for file in image.files)
        names[image] = relative(path, output.parent)
    return names, list(lists.items())


def _line(pair: Pair, image: str, folder: Path) -> dict[str, Any]:
    # A line that fails or is excluded shows its segment as the manifest has it.
    segment = without_patient(
        pair.structure.segment, image=pair.image.examination.person, mask=pair.mask.examination.person
    )
    return {
        "patient": pair.image.examination.patient,
        "timepoint": pair.timepoint,
        "channel": pair.channel,
        "image": image,
        "mask": relative(pair.mask.path, folder),
        "segment": segment,
        "lesion": pair.structure.lesion,
        "role": pair.structure.role,
        "reader": pair.structure.reader,
        "read_series": pair.image.number,
        "exclude": pair.exclude,
    }


def _private_line(pair: Pair, line: int) -> dict[str, Any]:
    image, examination = pair.image, pair.image.examination
    known = {"patient": examination.patient, "patient_id": examination.name, "line": line}
    return known | {
        "examination": examination.key,
        "what": image.description,
        "path": image.files[0],
        "files": len(image.files),
    }


def _where(left_out: LeftOut) -> dict[str, Any]:
    return {"what": left_out.what, "path": left_out.path, "files": left_out.files}
