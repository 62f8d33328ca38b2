"""A study's output folder."""

import json
import os
import warnings
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.errors import InputError
from ..core.version import __version__
from ..io.atomic import refuse_overwriting, replacing
from ..io.tables import write_table

if TYPE_CHECKING:
    from ..study.result import Study

FORMAT = 1
RECORD = "study.json"


def earlier_files(folder: Path, command: str) -> list[Path]:
    """What an earlier run left in the folder. One that holds another study is refused; call this before long work."""
    existing = next(path for path in (folder, *folder.absolute().parents) if os.path.exists(path))
    if not (existing.is_dir() and os.access(existing, os.W_OK)):
        cause = "it is read-only" if existing.is_dir() else "a file is in the way"
        raise InputError(f"Cannot write to {folder}: {cause}. Give another folder.")
    if not (folder / RECORD).is_file():
        return []
    try:
        record = json.loads((folder / RECORD).read_bytes())
        newer, earlier, names = record["study_format"] > FORMAT, record["command"], set(record["files"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder / RECORD} is damaged, or is not ours. Remove it, or use another folder.") from error
    if newer:
        raise InputError(f"{folder} was written by a newer RadiomicsGSP. Update, or use another folder.")
    if earlier != command:
        raise InputError(f"{folder} holds the report of '{earlier}', which would be overwritten. Use another folder.")
    return [path for path in folder.iterdir() if path.name in names and path.is_file()]


def write_folder(study: "Study", folder: Path) -> list[str]:
    from matplotlib import rc_context

    from .canvas import STYLE, Gallery

    earlier, gallery, source = earlier_files(folder, study.command), Gallery(), study.lesions.table.path
    with rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the SVG keeps such letters for the browser's fonts
        page = import_module(f"{__package__}.{study.command}").page(study, gallery)
    tables = {f"{name}.csv": table for name, table in study.tables.items()}
    names = [*tables, *gallery.files, *(["model.skops"] if study.predictor else []), "report.html"]
    for path in (*earlier, *(folder / name for name in names)):
        refuse_overwriting(path, [source])
    for path in earlier:  # first, so that an interrupted run leaves no mixture of two studies
        path.unlink()
    _write(folder / RECORD, _record(study, names))
    for name, table in tables.items():
        write_table(folder / name, list(table.columns), table.astype(object).where(table.notna()).to_dict("records"))
    for name, data in gallery.files.items():
        _write(folder / name, data)
    if study.predictor:
        study.predictor.save(folder / "model.skops")
    page.write(folder / "report.html")
    return list(page.findings)


def _record(study: "Study", files: list[str]) -> bytes:
    libraries = {name: version(name) for name in ("numpy", "scipy", "pandas", "scikit-learn", "statsmodels")}
    record = {
        "study_format": FORMAT,
        "command": study.command,
        "table": study.lesions.table.path.name,
        "settings_hashes": study.lesions.distinct("settings_hash"),
        "options": study.options,
        "notes": study.notes,
        "versions": {"RadiomicsGSP": __version__, **libraries},
        "files": files,
    }
    return json.dumps(record, indent=2, default=lambda number: number.item()).encode() + b"\n"


def _write(path: Path, data: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(data)
