"""From the scans' records to one table, in manifest order and with one set of settings."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..extraction import ROW_COLUMNS
from ..features.catalogue import plan
from .journal import Journal
from .manifest import Entry, Manifest
from .recipe import Recipe
from .records import Outcome, Row, failed_row
from .totals import TOTALS

_OURS = (*ROW_COLUMNS, "perturbation", "jaccard", "unit", *TOTALS)
_PLACED = ("patient", "image", "mask", "segment", "method", "scanner")


class Assembly:
    """The commonest kind of image decides the table's settings and unit; rows of any other kind fail."""

    def __init__(self, manifest: Manifest, recipe: Recipe, journal: Journal) -> None:
        self._manifest, self._journal = manifest, journal
        kinds: Counter[tuple[str, str]] = Counter()
        for _, outcome in self.outcomes():
            if any(row.features for row in outcome.rows):
                kinds[outcome.settings_hash, outcome.image["unit"]] += 1
        self.any_measured = bool(kinds)
        self.settings = max(recipe.possible, key=lambda s: sum(n for (own, _), n in kinds.items() if own == s.hash))
        self._hash = self.settings.hash
        self._unit = next((unit for (own, unit), _ in kinds.most_common() if own == self._hash and unit), "")
        self._features = [column.name for column in plan(self.settings).columns]
        self._passed = _passed_through(manifest, {*_OURS, *(name.casefold() for name in self._features)})
        variants = ["method"] * ("method" in manifest.columns) + ["perturbation"] * bool(recipe.perturb)
        self.columns = [
            *("patient", "image", "mask", *self._passed, *variants, *ROW_COLUMNS, *["jaccard"] * bool(variants)),
            *("unit", "scanner", *TOTALS, *self._features),
        ]

    def outcomes(self) -> Iterator[tuple[Entry, Outcome]]:
        loaded, outcomes = None, []
        for entry in self._manifest.entries:
            if entry.scan != loaded:
                loaded, outcomes = entry.scan, self._journal.get(self._manifest.scans[entry.scan]).outcomes
            yield entry, outcomes[entry.request]

    def rows(self) -> Iterator[tuple[Entry, dict[str, Any]]]:
        for index, (entry, outcome) in enumerate(self.outcomes()):
            shared = self._shared(entry, outcome) | {name: cells[index] for name, cells in self._passed.items()}
            for row in outcome.rows:
                row = self._admitted(row, outcome) if row.features else row
                features = dict(zip(self._features, row.features, strict=True)) if row.features else {}
                yield entry, features | shared | row.cells | {"settings_hash": self._hash}

    def _shared(self, entry: Entry, outcome: Outcome) -> dict[str, Any]:
        scan = self._manifest.scans[entry.scan]
        file = relative(scan.image, self._manifest.path.parent) if scan.image else ""
        return {
            "patient": entry.cells.get("patient") or outcome.image.get("patient") or file,
            "image": entry.cells["image"],
            "mask": entry.cells["mask"],
            "method": scan.requests[entry.request].method,
            "unit": outcome.image.get("unit"),
            "scanner": entry.cells.get("scanner") or outcome.image.get("scanner"),
        }

    def _admitted(self, row: Row, outcome: Outcome) -> Row:
        unit = outcome.image["unit"]
        if outcome.settings_hash != self._hash or unit not in ("", self._unit):
            own, usual = _kind(unit, 1 in outcome.image["size"]), _kind(self._unit, self.settings.dimensions == 2)
            reason = (
                f"This image is {own}, but most are {usual}, and a table holds one kind. Give it a manifest of its "
                "own; or, if only the files' units are not stated, choose the preset."
            )
            return failed_row(row.cells["segment"], reason, row.cells["perturbation"])
        return (
            row.noting(f"the file names no unit, while other images are in {self._unit}") if unit != self._unit else row
        )


def relative(path: str | Path, folder: Path) -> str:
    with suppress(ValueError):  # on Windows, another drive
        path = os.path.relpath(os.path.realpath(path), os.path.realpath(folder))
    return Path(path).as_posix()


def _kind(unit: str, flat: bool) -> str:
    return f"{'2D' if flat else '3D'} in {unit or 'no stated unit'}"


def _passed_through(manifest: Manifest, taken: set[str]) -> dict[str, list[Any]]:
    """The manifest's own columns. One that is named like ours becomes ``manifest_<name>``."""
    passed = {}
    for column in manifest.columns:
        if column not in _PLACED:
            name = column
            while name.casefold() in taken or (name != column and name in manifest.columns):
                name = f"manifest_{name}"
            passed[name] = _typed([entry.cells[column] for entry in manifest.entries])
    return passed


def _typed(texts: list[str]) -> list[Any]:
    """Numbers, for XLSX and JSON, if every one would be written just as it was given; ``007`` would not."""
    with suppress(ValueError):
        numbers = [(float if "." in text else int)(text) if text else "" for text in texts]
        if list(map(str, numbers)) == texts and max(map(len, texts)) <= 15:
            return [None if number == "" else number for number in numbers]
    return list(texts)
