"""Rows of features, with the record of how they were made."""

import hashlib
import platform
from dataclasses import dataclass
from functools import cached_property
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.settings import Settings
from ..core.version import __version__
from ..io.tables import write_table

if TYPE_CHECKING:
    import pandas

ROW_COLUMNS = ("segment", "status", "notes", "voxels", "components", "levels", "settings_hash")
"""What precedes the features: ``voxels`` and ``components`` are the scan's own, ``levels`` the occupied ones."""
_LIBRARIES = ("numpy", "scipy", "vtk", "SimpleITK", "pydicom", "PyWavelets", "connected-components-3d")


@dataclass(frozen=True)
class Result:
    columns: list[str]
    rows: list[dict[str, Any]]
    """One per segment, with a key for every column. An undefined value is None, and ``notes`` says why."""
    settings: Settings
    image: dict[str, Any]
    """The image's unit, grid and origin, such as the scanner and the SUV derivation."""
    files: dict[str, tuple[Path, ...]]

    @cached_property
    def provenance(self) -> dict[str, Any]:
        """What is written beside the table. ``Settings.load`` takes it as settings."""
        inputs = {role: fingerprint(paths) for role, paths in self.files.items() if paths}
        return describe_run(self.settings) | {"inputs": inputs, "image": self.image}

    def to_dataframe(self) -> "pandas.DataFrame":
        """Features are floats, with NaN where undefined."""
        import pandas

        return pandas.DataFrame(
            [{key: float("nan") if value is None else value for key, value in row.items()} for row in self.rows],
            columns=self.columns,
        )

    def save(self, path: str | Path) -> None:
        """Write CSV, XLSX or JSON, by the ending, and the provenance beside it."""
        write_table(path, self.columns, self.rows, self.provenance)


def describe_run(settings: Settings) -> dict[str, Any]:
    versions = {"RadiomicsGSP": __version__, "Python": platform.python_version()}
    versions |= {name: found.version for name in _LIBRARIES for found in metadata.distributions(name=name)}
    return {"settings": settings.to_dict(), "settings_hash": settings.hash, "versions": versions}


def fingerprint(paths: tuple[Path, ...]) -> dict[str, Any]:
    """The SHA-256 of one file, or of several files' sorted digests. Paths are left out: they often name the patient."""
    digests = []
    for path in paths:
        with path.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    joined = digests[0] if len(digests) == 1 else hashlib.sha256("".join(sorted(digests)).encode()).hexdigest()
    return {"files": len(paths), "sha256": joined}
