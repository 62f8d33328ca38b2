"""The Slicer side of RadiomicsGSP: ``scene`` works on MRML nodes without Qt, and ``panel`` is its interface."""

from pathlib import Path

_MODULE_FOLDER = Path(__file__).resolve().parents[1]
ROOT = _MODULE_FOLDER if (_MODULE_FOLDER / "RadiomicsGSPLib").is_dir() else _MODULE_FOLDER.parent
"""Holds RadiomicsGSPLib and Resources: the module's own folder once installed, and the one above it in a clone."""


def icon_path(name: str) -> str:
    return (ROOT / "Resources" / "Icons" / f"{name}.png").as_posix()
