"""A study's output folder. It changes as a whole, or not at all."""

import warnings
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path

import pandas as pd
from matplotlib import rc_context

from ..core.errors import InputError
from ..core.notes import Option
from ..io.outputs import Content, Input, Writer
from ..io.tables import frame_files
from ..study import record
from ..study.result import Study
from .canvas import ENDINGS, STYLE, Gallery

PAGE = "report.html"


class StudyFolder:
    """The module of this package that is named after ``command`` makes the page, and lists what else it may write."""

    def __init__(self, path: Path, command: str, overwrite: bool, inputs: Iterable[Input]) -> None:
        self._path, self._inputs = path, list(inputs)
        self._writer = Writer(command, overwrite, self._inputs)
        self._report = import_module(f"{__package__}.{command}")

    def check(self) -> None:
        """Refuse a folder that could not take the study. Call it before the analysis."""
        earlier = record.read_record(self._path)
        if earlier and earlier.command != self._writer.command and not self._writer.overwrite:
            raise InputError(
                "{folder} holds the report of '{command}'. Use another folder, or replace it with {overwrite}.",
                code="other_study",
                folder=self._path,
                command=earlier.command,
                overwrite=Option("overwrite", True),
            )
        names = [PAGE, record.NAME, *self._report.OTHER_FILES]
        names += [f"{table}.csv" for table in (*self._report.TABLES, "flags")]
        names += [f"{figure}.{ending}" for figure in self._report.FIGURES for ending in ENDINGS]
        self._writer.check(*dict.fromkeys([*(self._path / name for name in names), *record.study_files(self._path)]))

    def write(self, study: Study) -> list[str]:
        """Write it, and in the same step remove what is left of an earlier one. Returns the page's findings."""
        if not set(study.lesions.files) <= set(self._inputs):  # as the model of a validation
            self._writer = Writer(self._writer.command, self._writer.overwrite, [*self._inputs, *study.lesions.files])
            self.check()
        gallery = Gallery()
        with rc_context(STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")  # the SVG keeps such letters for the browser's fonts
            page = self._report.page(study, gallery)
        contents: dict[str, Content] = {f"{name}.csv": csv_of(table) for name, table in study.tables.items()}
        contents |= gallery.files | {name: make(study) for name, make in self._report.OTHER_FILES.items()}
        if more_files := getattr(self._report, "more_files", None):  # whose names depend on the table
            contents |= more_files(study)
        contents[PAGE] = page.html()
        contents[record.NAME] = record.record_bytes(study, list(contents))
        stale = dict.fromkeys(record.study_files(self._path))
        self._writer.write((stale | {self._path / name: content for name, content in contents.items()}).items())
        return list(page.findings)


def csv_of(table: pd.DataFrame) -> Content:
    (_, content), _ = frame_files("table.csv", table)
    return content
