"""Some rows and feature columns of a table."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from ...core.errors import InputError
from ...core.identity import MANUAL
from ...core.notes import Note, Private
from ...core.text import listing
from ...io.tables import Table, provenance_path
from .columns import Columns
from .foreign import guess_column, guess_sites, holds_paths
from .origin import is_ours, recorded_units
from .timepoints import DATE, Timepoints, order_timepoints

DIMENSIONS = ("role", "region", "timepoint", "channel")
"""Rows that differ in one of these are not more lesions of the same kind."""
_DECIMAL = re.compile(r"-?\d{0,7}[.,]\d+(e[-+]?\d+)?")
"""Its decimals may look like a date by chance."""
_LARGEST = 1e60
"""Beyond this, products of sums of squares could overflow."""


@dataclass(frozen=True, eq=False)
class Lesions:
    """Some rows of a table, with a note for each reason that others were left out."""

    table: Table
    files: tuple[Path, ...]
    """The table and its provenance, which must never be written over."""
    rows: np.ndarray
    patients: np.ndarray
    dimensions: dict[str, str]
    """The column of each of ``DIMENSIONS`` that the table has."""
    values: np.ndarray
    """Indexed [row, feature]; NaN where empty."""
    names: list[str] = field(default_factory=list)
    columns: Columns = field(default_factory=lambda: Columns({}, [], [], None))
    timepoints: Timepoints | None = None
    lesion_column: str | None = None
    notes: tuple[Note, ...] = ()

    @classmethod
    def every_row(cls, table: Table, patient: str | None, lesion: str | None) -> Self:
        """Without a ``patient`` column, each row is a patient."""
        if not table.rows:
            raise InputError(f"{table.path} has column names but no rows.")
        patients = np.array(table.texts(patient) if patient else [f"line {line}" for line in table.lines], dtype=object)
        listed = table.provenance.get("identity")
        dimensions = {}
        for name in DIMENSIONS:
            if listed is not None and name in (*listed, "role") and (column := table.find(name)):
                dimensions[name] = column
            elif (listed is None or name != "region") and (column := guess_column(table, name, patients)):
                dimensions[name] = column  # also a column that was added to one of our tables later
        files, count = (table.path.absolute(), provenance_path(table.path).absolute()), len(patients)
        return cls(table, files, np.arange(count), patients, dimensions, np.empty((count, 0)), lesion_column=lesion)

    def __len__(self) -> int:
        return len(self.rows)

    def texts(self, column: str) -> np.ndarray:
        return np.array(self.table.texts(column), dtype=object)[self.rows]

    def numbers(self, column: str) -> np.ndarray:
        values = self.table.numbers(column)[self.rows]
        if (huge := np.abs(values) > _LARGEST).any():
            raise self.refusal(f"'{column}' is beyond ±{_LARGEST:g} on {self.lines(huge)}. Correct or empty it.")
        return values

    def distinct(self, column: str) -> list[str]:
        """The values of a column that the table may lack."""
        return list(dict.fromkeys(self.texts(column))) if self.table.find(column) else []

    def is_private(self, column: str) -> bool:
        """Whether the column holds paths or dates."""
        cells = {cell for cell in self.table.texts(column) if not _DECIMAL.fullmatch(cell)}
        return holds_paths(column, cells) or any(map(DATE.search, cells))

    def cell(self, column: str, text: str) -> str | Private:
        """A value of the column, for a note."""
        return Private(text) if self.is_private(column) else text

    def shared(self, column: str) -> np.ndarray:
        """The column as it may stand in a file that is shared: paths and dates give way to numbers."""
        if self.timepoints and self.table.find(column) == self.dimensions["timepoint"]:
            return self.timepoints.labels
        if self.is_private(column):
            return (pd.factorize(np.array(self.table.texts(column)))[0] + 1).astype(str).astype(object)[self.rows]
        return self.texts(column)

    def groups(self, column: str) -> np.ndarray:
        """The cells of a column of sites or readers. Zurich and zurich are one, under the table's first spelling."""
        first: dict[str, str] = {}
        spelt = [first.setdefault(text.casefold(), text) for text in self.table.texts(column)]
        return np.array(spelt, dtype=object)[self.rows]

    def sites(self, column: str) -> np.ndarray:
        """As ``groups``, for ComBat, which needs every row's."""
        sites = self.groups(column)
        if (empty := sites == "").any():
            raise self.refusal(
                "ComBat needs every row's site, and '{column}' is empty on {lines}. Fill it in.",
                code="no_site",
                column=column,
                lines=self.lines(empty),
            )
        return sites

    def levels(self, column: str) -> np.ndarray:
        """Each row's group. In our tables, as in a manifest, a method has any case, and is manual unless named."""
        if column.casefold() == "method" and is_ours(self.table):
            texts = self.texts(column) if self.table.find(column) else [""] * len(self)
            return np.array([text.lower() or MANUAL for text in texts], dtype=object)
        is_hidden = self.is_private(column) or self.table.find(column) == self.dimensions.get("timepoint")
        texts = self.shared(column) if is_hidden else self.groups(column)
        return np.where(texts == "", "(empty)", texts)

    @property
    def segments(self) -> np.ndarray:
        """Each row's name within its patient."""
        column = self.lesion_column or self.table.find("segment")
        return self.shared(column) if column else np.full(len(self), "", dtype=object)

    @property
    def line_numbers(self) -> np.ndarray:
        return np.array(self.table.lines)[self.rows]

    @property
    def units(self) -> list[str]:
        """The intensity units that are known."""
        return sorted(set(np.array(recorded_units(self.table), dtype=object)[self.rows]) - {""})

    @property
    def site_columns(self) -> list[str]:
        """Those named like a site, and then like a scanner, that tell any rows apart."""
        return [name for name in guess_sites(self.table.columns) if len({"", *self.groups(name)}) > 2]

    @property
    def site_column(self) -> str | None:
        return next(iter(self.site_columns), None)

    def with_features(self, names: list[str]) -> Self:
        """With these columns after any that it has."""
        values = np.column_stack([self.values, *map(self.numbers, names)])
        return replace(self, names=[*self.names, *names], values=values)

    def with_timepoints(self) -> Self:
        """Order the time points. Do so before failed rows go, lest a follow-up pass for the first scan."""
        if column := self.dimensions.get("timepoint"):
            return replace(self, timepoints=order_timepoints(self.texts(column), self.patients))
        return self

    def take(self, chosen: np.ndarray) -> Self:
        timepoints = self.timepoints and replace(self.timepoints, labels=self.timepoints.labels[chosen])
        rows, values, patients = self.rows[chosen], self.values[chosen], self.patients[chosen]
        return replace(self, rows=rows, values=values, patients=patients, timepoints=timepoints)

    def noting(self, template: str, /, *, code: str, **values: Any) -> Self:
        return replace(self, notes=(*self.notes, Note(template, code=code, **values)))

    def without(self, unwanted: np.ndarray, reason: str, /, *, code: str, **values: Any) -> Self:
        """Leave rows out, and count them in a note. ``reason`` is the template that follows "3 rows were left out".

        The note's value ``lost`` names the patients who have no row left.
        """
        why, count = Note(reason, code=code, **values), int(unwanted.sum())
        if unwanted.all():
            raise self.refusal("no row is left to analyse: {reason}.", code=code, reason=why)
        if not count:
            return self
        template = "{count} row was left out: {reason}." if count == 1 else "{count} rows were left out: {reason}."
        kept = self.take(~unwanted)
        staying = set(kept.patients)
        lost = [patient for patient in dict.fromkeys(self.patients) if patient not in staying]
        return kept.noting(template, code=code, count=count, reason=why, lost=lost)

    def lines(self, chosen: np.ndarray | list[int]) -> str:
        """Where rows are in the file, for a message."""
        lines = self.line_numbers[chosen]
        return f"{'line' if len(lines) == 1 else 'lines'} {listing(lines)}"

    def refusal(self, template: str, /, *, code: str = "unusable_table", **values: Any) -> InputError:
        problem = template if isinstance(template, Note) else Note(template, code=code, **values)
        return InputError("{table}: {problem}", code=problem.code, table=self.table.path, problem=problem)
