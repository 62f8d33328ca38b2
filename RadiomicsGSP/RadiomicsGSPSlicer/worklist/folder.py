"""A worklist's folder, as one reader sees it. The scene is not touched, so a thread may work on it."""

import re
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

from RadiomicsGSPLib.core.errors import InputError
from RadiomicsGSPLib.core.formats import Format
from RadiomicsGSPLib.io.outputs import Content, Writer

from .. import processes
from ..scene.computing import Progress
from . import documents
from .examinations import LIST, READERS, Examination, Roster, read_roster, search_scans
from .work import FORMAT, Work, read_work, record_path

FIRST_READER = "Reader 1"
NO_LESION = "no lesion"
"""In the column ``exclude``, for an examination that was read and has none."""
_CHOICES = Format("worklist settings", "worklist_settings_format")
_READER = re.compile(r"\w([\w .-]{0,38}\w)?")


class Status(NamedTuple):
    saved: Work | None
    draft: Work | None
    """Newer than what is saved, and not in the table."""

    @property
    def is_done(self) -> bool:
        return self.saved is not None and self.draft is None


def usual_folder(scans: Path) -> Path:
    """Beside the scans, which are never written to. A worklist's own folder stands for itself."""
    return scans if (scans / LIST).is_file() else scans.parent / f"{scans.name}-worklist"


def readers_in(folder: Path) -> list[str]:
    return sorted(path.name for path in (folder / READERS).glob("*") if path.is_dir())


class Worklist:
    def __init__(self, folder: Path, reader: str, roster: Roster) -> None:
        self.folder, self.reader, self.roster = folder, reader, roster
        self.home = folder / READERS / reader
        self.manifest, self.table = self.home / "manifest.csv", self.home / "features.csv"
        self.saved, self.drafts = self.home / "segments", self.home / "drafts"
        self._pending = self.home / ".table-pending"
        self.statuses = {each.key: self._read_status(each) for each in roster.examinations}

    @property
    def examinations(self) -> list[Examination]:
        return self.roster.examinations

    def _read_status(self, examination: Examination) -> Status:
        return Status(*(read_work(folder, examination.key) for folder in (self.saved, self.drafts)))

    def latest(self, examination: Examination) -> tuple[Work | None, Path]:
        """The newest work on disk, and the folder of its masks."""
        saved, draft = self.statuses[examination.key] = self._read_status(examination)
        return (draft, self.drafts) if draft else (saved, self.saved)

    def next_after(self, examination: Examination | None = None) -> Examination | None:
        """The next that is not done. With none given, one that was begun comes first."""
        keys = [each.key for each in self.examinations]
        start = keys.index(examination.key) + 1 if examination else 0
        in_turn = self.examinations[start:] + self.examinations[:start]
        left = [each for each in in_turn if not self.statuses[each.key].is_done]
        begun = [] if examination else [each for each in left if self.statuses[each.key].draft]
        return next(iter(begun + left), None)

    def store(self, examination: Examination, work: Work, masks: Mapping[str, Content], *, final: bool) -> Work:
        """Write a draft, or ``final`` work, which replaces the draft. ``work`` has its earlier revision."""
        known, _ = self.latest(examination)
        if work.revision != (known.revision if known else ""):
            raise InputError(
                f"{self.reader} has worked on this patient in another Slicer since it was opened here. Nothing was "
                "saved. Choose 'Discard changes' to see that work.",
                code="changed_elsewhere",
            )
        work, folder = replace(work, revision=secrets.token_hex(8)), self.saved if final else self.drafts
        files = dict(self._removal(examination, folder)) | {folder / name: content for name, content in masks.items()}
        record = documents.file(record_path(folder, examination.key), FORMAT, asdict(work))
        files.pop(record[0])
        after = self._removal(examination, self.drafts) if final else []
        before = [(self._pending, work.revision.encode())] if final else []
        documents.writer().write([*before, *files.items(), record, *after])
        self.latest(examination)
        return work

    def discard_draft(self, examination: Examination, work: Work) -> None:
        """Unless another Slicer has written a newer one than ``work``."""
        if (newest := self.latest(examination)[0]) and newest.revision == work.revision:
            documents.writer().write(self._removal(examination, self.drafts))
        self.latest(examination)

    @staticmethod
    def _removal(examination: Examination, folder: Path) -> list[tuple[Path, Content]]:
        work = read_work(folder, examination.key)
        masks = [folder / name for mask in work.masks for name in mask.files] if work else []
        return [(path, None) for path in (record_path(folder, examination.key), *masks)]

    def results_file(self, examination: Examination) -> Path:
        """Holds what Compute last gave. The results say themselves which segments and image they fit."""
        return record_path(self.home / "results", examination.key)

    @property
    def choices(self) -> dict[str, Any]:
        """What holds for every patient: ``settings`` by channel, the images to ``measure``, and the panel's choices."""
        return documents.read(self.home / "choices.json", _CHOICES, dict) or {}

    def choose(self, **changes: Any) -> None:
        if (wanted := self.choices | changes) != self.choices:
            documents.writer().write([documents.file(self.home / "choices.json", _CHOICES, wanted)])

    def lines(self, start: Path) -> list[dict[str, Any]]:
        """Of a manifest in the folder ``start``: for each saved examination and measured image."""
        from RadiomicsGSPLib.cohort.links import relative

        lines, wanted = [], self.choices.get("measure", ["pet"])
        for examination in self.examinations:
            if (work := self.statuses[examination.key].saved) is None:
                continue
            counted = work.masks[0].counted if work.masks else ""
            for role in [role for role in wanted if role in work.images] or list(work.images)[:1]:
                image = work.images[role]
                line = {
                    "patient": examination.patient,
                    "timepoint": self.roster.timepoint(examination),
                    "channel": image["channel"],
                    "image": relative(self.folder / image["path"], start),
                    "mask": "",
                    "reader": self.reader,
                    **{f"read_{name}": "yes" if value is True else value for name, value in image["reading"].items()},
                }
                if counted:
                    lines.append(line | {"mask": relative(self.saved / counted, start)})
                if not work.lesions:
                    lines.append(line | {"exclude": NO_LESION})
        return lines

    @property
    def recipe(self) -> tuple:
        """All that decides how every patient is measured."""
        choices = self.choices
        return choices.get("settings"), choices.get("measure")

    @property
    def table_is_current(self) -> bool:
        """Whether the table has all that was saved."""
        return not self._pending.exists()

    def update_table(self, progress: Progress | None = None, *, overwrite: bool = False) -> None:
        """Write the manifest, and let ``batch`` measure what is new in it. All rows get the latest settings."""
        token = self._pending.read_bytes() if self._pending.exists() else None
        measure(self.lines(self.home), self.manifest, self.table, self.choices.get("settings", {}), progress, overwrite)
        if token and self._pending.exists() and self._pending.read_bytes() == token:
            self._pending.unlink()


def measure(
    lines: Sequence[dict[str, Any]],
    manifest: Path,
    table: Path,
    settings: Mapping[str, Any],
    progress: Progress | None,
    overwrite: bool,
) -> None:
    """Write a manifest and its table; with no lines, remove them. ``settings`` are by channel."""
    from RadiomicsGSPLib.cohort.batch import batch
    from RadiomicsGSPLib.cohort.links import private_path
    from RadiomicsGSPLib.io.tables import table_files, table_paths

    if not lines:
        Writer("batch", overwrite).write((path, None) for path in (*table_paths(table), private_path(table)))
        Writer("worklist", overwrite).write([(manifest, None)])
        return
    writer, columns = Writer("worklist", overwrite), list(dict.fromkeys(name for line in lines for name in line))
    writer.check(manifest)
    writer.write(table_files(manifest, columns, lines))
    channels = {name: own for name, own in settings.items() if any(line["channel"] == name for line in lines)}
    processes.run(batch, progress, manifest=manifest, output=table, channels=channels, overwrite=overwrite)


def open_worklist(
    scans: Path, folder: Path | None, reader: str, contours: bool | None = None, progress: Progress | None = None
) -> Worklist:
    """Search ``scans``; or, if that is a worklist's own folder, take its list as it is."""
    scans, reader = scans.resolve(), reader.strip()
    if not _READER.fullmatch(reader):
        raise InputError(f"'{reader}' cannot name a reader. Use up to 40 letters, digits, spaces and hyphens.")
    roster = read_roster(scans)
    folder = scans if roster else (folder or usual_folder(scans)).resolve()
    others = readers_in(folder)
    reader = next((name for name in others if name.casefold() == reader.casefold()), reader)
    worklist = Worklist(folder, reader, roster or search_scans(scans, folder, progress))
    if others and reader not in others:  # so that the readers' values can be compared
        worklist.choose(**Worklist(folder, others[0], worklist.roster).choices | {"contours": False})
    worklist.choose(contours=worklist.choices.get("contours", False) if contours is None else contours)
    return worklist
