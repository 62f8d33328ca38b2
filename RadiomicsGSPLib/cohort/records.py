"""What a worker gives back for one scan."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec


class Row(msgspec.Struct):
    cells: dict[str, Any]
    features: list[Any] = []
    """In the order of the settings' columns; a failed row has none."""

    def noting(self, note: str) -> "Row":
        return Row(self.cells | {"notes": "; ".join(filter(None, [self.cells["notes"], note]))}, self.features)


class Outcome(msgspec.Struct):
    """The rows of one request, and what is known of its image."""

    rows: list[Row] = []
    settings_hash: str = ""
    """Empty if the image was not read."""
    image: dict[str, Any] = {}
    inputs: dict[str, Any] = {}


class Record(msgspec.Struct):
    outcomes: list[Outcome]
    """One for each of the scan's requests."""
    stamps: dict[str, str] = {}
    """The files and folders that were read, each with its ``stamp``."""
    final: bool = False
    """False after a failure that may pass, such as an unreadable file or a crash."""


def failed_row(segment: str, reason: object, perturbation: int = 0) -> Row:
    return Row({"segment": segment, "status": "failed", "notes": str(reason), "perturbation": perturbation})


def stamp(path: str) -> str:
    """Changes whenever a file does, or any file in a folder."""
    return hashlib.sha256(repr(sorted(_states([path]))).encode()).hexdigest()[:16]


def _states(paths: Iterable[str]) -> Iterator[tuple[str, int, int, int]]:
    for path in paths:
        if os.path.isdir(path):
            for folder, _, names in os.walk(path):
                yield from _states(os.path.join(folder, name) for name in names)
        elif os.path.exists(path):
            state = os.stat(path)
            yield path, state.st_size, state.st_mtime_ns, state.st_ctime_ns
