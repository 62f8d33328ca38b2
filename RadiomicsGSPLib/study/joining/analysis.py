"""``join``: the joined rows, their changes between time points, and their provenance."""

import hashlib
import warnings
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd
from msgspec.structs import replace

from ...core.errors import InputError
from ...features.burden import RATIOS, TOTALS
from ...features.descriptions import Description
from ...io.outputs import Writer
from ...io.tables import (
    TableSource,
    frame_files,
    open_table,
    parse_number,
    provenance_path,
    table_paths,
    with_provenance,
)
from ..options import shows
from ..table.lesions import Lesions
from ..table.origin import recorded_runs
from ..table.scope import only_lesions
from .clinical import clinical_cells, clinical_names
from .layout import Layout, lay_out
from .options import JoinOptions
from .rows import Joiner

_OTHER_NUMBERS = ("dose_mbq", "weight_kg", "uptake_minutes", "kvp")


@shows(JoinOptions)
def join(
    table: TableSource,
    output: str | Path | None = None,
    *,
    clinical: "TableSource | None" = None,
    overwrite: bool = False,
    warn: Callable[[str], None] = warnings.warn,
    **options: Any,
) -> pd.DataFrame:
    """Set a batch's channels, regions and time points side by side, in one row for each patient or lesion.

    Columns are named ``<channel>_<column>``. Those of a later time point start with it, as in ``t2_pet_…``, and
    ``t2_change_pet_…`` is the difference from the first.

    Parameters
    ----------
    table
        What ``batch`` wrote: a file or a DataFrame.
    output
        A table to write as well: ``.csv``, ``.xlsx`` or ``.json``.
    clinical
        A file or DataFrame with one row for each patient, whose columns are added.
    overwrite
        Replace a file even if it is not an unchanged output of ``join``.
    warn
        Hears of rows that are left out, and of patients who do not match.
    {options}

    Examples
    --------
    >>> joined = join("cohort.csv", per="patient")
    >>> "pet_original_pet_suv_max" in joined
    True
    """
    chosen = JoinOptions.checked(options)
    files = [Path(source) for source in (table, clinical) if isinstance(source, str | PathLike)]
    writer = Writer("join", overwrite, [*files, *map(provenance_path, files)])
    writer.check(*table_paths(output))
    source = open_table(table, required=("patient", "status"))
    if "joined" in source.provenance:
        raise InputError(f"{source.path} is joined already. Give the table that batch wrote.")
    lesions = only_lesions(Lesions.every_row(source, "patient", None), [source.find("region") or ""]).with_timepoints()
    for note in lesions.notes:
        warn(f"{note.values['count']} rows were left out, since their role is not lesion.")
    layout = lay_out(lesions)
    frame, descriptions = _with_changes(pd.DataFrame(Joiner(layout, chosen).rows()), layout, chosen)
    frame = _with_clinical(frame, clinical, warn) if clinical is not None else frame
    provenance = _provenance(layout, chosen, descriptions)
    frame = _ordered(frame, layout, descriptions, provenance["settings_hash"])
    if output:
        counts = {slot.name("lesion_count"): "Int64" for slot in layout.slots if slot.name("lesion_count") in frame}
        writer.write(frame_files(output, frame.astype(counts), provenance))
    return with_provenance(frame, provenance)


def _with_changes(
    frame: pd.DataFrame, layout: Layout, options: JoinOptions
) -> tuple[pd.DataFrame, dict[str, Description]]:
    """With numbers as floats, and each feature's description."""
    numbers: dict[str, np.ndarray] = {}
    described = {}
    way = f" {options.pick}" if options.per == "patient" else ""  # a model must not take a mean for one lesion
    for slot in layout.slots:
        columns = layout.columns[slot.channel]
        for name in (*_OTHER_NUMBERS, *TOTALS, *RATIOS, *columns.features):
            if slot.name(name) not in frame:
                continue
            found = {"": np.array([_number(cell) for cell in frame[slot.name(name)]])}
            before = numbers.get(slot._replace(timepoint="").name(name))
            if slot.timepoint and before is not None and name not in _OTHER_NUMBERS:
                found["change"] = found[""] - before
                if name != "lesion_count" and (name in TOTALS | RATIOS or columns[name].family == "pet"):
                    found["percent"] = 100 * found["change"] / np.where(before > 0, before, np.nan)
            for change, values in found.items():
                numbers[slot.name(name, change)] = values
                if own := columns.descriptions.get(name):
                    own = replace(own, settings=own.settings + way, unit="%" if change == "percent" else own.unit)
                    described[slot.name(name, change)] = replace(own, **slot._asdict(), change=change)
    texts = frame[[name for name in frame if name not in numbers]].fillna("")
    return pd.concat([texts, pd.DataFrame(numbers)], axis=1), described


def _number(cell: Any) -> float:
    number = parse_number(cell) if isinstance(cell, str) else cell
    return np.nan if number is None else float(number)


def _with_clinical(frame: pd.DataFrame, clinical: TableSource, warn: Callable[[str], None]) -> pd.DataFrame:
    cells = clinical_cells(open_table(clinical), list(frame["patient"]), warn)
    added = pd.DataFrame([cells.get(patient, {}) for patient in frame["patient"]]).fillna("")
    renamed = clinical_names(added, frame.columns)
    return pd.concat([frame[["patient"]], added.rename(columns=renamed), frame.drop(columns="patient")], axis=1)


def _ordered(frame: pd.DataFrame, layout: Layout, features: dict[str, Description], settings_hash: str) -> pd.DataFrame:
    """Without the columns that are empty throughout. ``scanner`` is the first channel's, for the studies."""
    scanner = frame.get(layout.slots[0].name("scanner"), "")
    frame = pd.concat([frame, pd.DataFrame({"scanner": scanner, "settings_hash": settings_hash}, frame.index)], axis=1)
    frame = frame.loc[:, ~frame.columns.duplicated()]
    first = ["patient", *({"segment"} & set(frame)), *layout.variants, "status", "flags", "notes", "settings_hash"]
    filled = [
        name for name in frame if name not in (*first, *features) and (frame[name].notna() & (frame[name] != "")).any()
    ]
    return frame[[*first, *filled, *features]]


def _provenance(layout: Layout, options: JoinOptions, columns: dict[str, Description]) -> dict[str, Any]:
    source = layout.lesions.table
    runs = {run.get("settings_hash"): run for run in recorded_runs(source)}
    channels = {
        channel: {key: runs.get(hash_, {}).get(key) for key in ("settings", "definitions")} | {"settings_hash": hash_}
        for channel, hash_ in layout.hashes.items()
    }
    joined = msgspec.structs.asdict(options) | {"channels": channels}
    identity = [options, sorted(layout.hashes.items())]
    return {key: source.provenance[key] for key in ("versions", "code", "batch") if key in source.provenance} | {
        "settings_hash": "j" + hashlib.sha256(msgspec.json.encode(identity)).hexdigest()[:11],
        "identity": ["patient", "segment", *layout.variants]
        if options.per == "lesion"
        else ["patient", *layout.variants],
        "joined": joined,
        "columns": msgspec.to_builtins(columns),
    }
