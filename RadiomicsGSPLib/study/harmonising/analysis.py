"""``harmonise``: remove the sites' effects from a table."""

import hashlib
import json
import warnings
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from ...core.errors import InputError
from ...core.formats import Format
from ...core.text import listing
from ...io.outputs import Writer
from ...io.tables import TableSource, frame_files, json_bytes, provenance_path, table_paths, with_provenance
from ..options import shows
from ..statistics.agreement import varies
from ..statistics.combat import Effects, check_sites, corrected, site_effects, usable
from ..table.lesions import Lesions
from ..table.reading import read_lesions
from ..table.repeats import single_version
from .options import HarmoniseOptions

FORMAT = Format("ComBat", "combat_format")


class Parameters(msgspec.Struct):
    """What ComBat has learnt. The effects are indexed [site][feature]."""

    settings_hash: str
    sites: list[str]
    features: list[str]
    unchanged: list[str]
    """Constant everywhere."""
    mean: list[float]
    sd: list[float]
    shift: list[list[float]]
    variance: list[list[float]]


@shows(HarmoniseOptions)
def harmonise(
    table: TableSource,
    site: str,
    output: str | Path | None = None,
    *,
    parameters: str | Path | None = None,
    overwrite: bool = False,
    warn: Callable[[str], None] = warnings.warn,
    **options: Any,
) -> pd.DataFrame:
    """Remove each site's shift and scale from every feature, with ComBat.

    It learns from each lesion once, and corrects its repeats alike. For a model, use that study's own ``combat``
    instead: a table that is harmonised beforehand lets the test patients inform the correction.

    Parameters
    ----------
    table
        A file or a DataFrame.
    output
        A table to write as well. What was learnt goes beside it, into ``<output>.combat.json``.
    parameters
        Such a file from an earlier run. New data are then corrected as that table was, and nothing is learnt.
    overwrite
        Replace a file even if it is not an unchanged output of ``harmonise``.
    warn
        Hears of rows and features that are left out.
    {options}

    Examples
    --------
    >>> harmonised = harmonise("cohort.csv", "site", "harmonised.csv", features="*_glcm_*")
    >>> again = harmonise("cohort.csv", "site", parameters="harmonised.csv.combat.json")
    >>> again["original_glcm_contrast"].equals(harmonised["original_glcm_contrast"])
    True
    """
    chosen = HarmoniseOptions.checked(options | {"site": site})
    inputs = [table, provenance_path(Path(table))] if isinstance(table, str | PathLike) else []
    writer, saved = Writer("harmonise", overwrite, [*inputs, parameters]), Path(f"{output}.combat.json")
    writer.check(*table_paths(output), saved if output else None)
    lesions = read_lesions(table, chosen, [site])
    if "harmonised" in lesions.table.provenance:
        raise lesions.refusal("it is harmonised already. Give the table from which it was made.")
    learnt = _load(Path(parameters)) if parameters else _learn(lesions, site)
    frame = _applied(lesions, site, learnt)
    for note in lesions.notes:
        warn(note)
    if lost := [name for name in lesions.names if name not in frame and not parameters]:
        warn(f"Left out, since they are constant or mostly empty at some site: {listing(lost)}.")
    document = json_bytes(FORMAT.stamped(msgspec.to_builtins(learnt)))
    provenance = _provenance(lesions, site, frame, hashlib.sha256(document).hexdigest()[:11])
    hashes = pd.Series(provenance["settings_hash"], frame.index, name="settings_hash")
    frame = pd.concat([frame.drop(columns="settings_hash", errors="ignore"), hashes], axis=1)
    if output:
        writer.write([*frame_files(output, frame, provenance), (saved, document)])
    return with_provenance(frame, provenance)


def _hash_of(lesions: Lesions) -> str:
    return "".join(lesions.distinct("settings_hash"))


def _learn(lesions: Lesions, site: str) -> Parameters:
    once = single_version(lesions)
    sites, names = once.sites(site), np.array(once.names)
    check_sites(sites, patients=once.patients)
    adjusted, constant = usable(once.values, sites), ~varies(once.values)
    known, *effects = site_effects(once.values[:, adjusted], sites)
    numbers = (np.asarray(one).tolist() for one in effects)
    return Parameters(_hash_of(lesions), known, names[adjusted].tolist(), names[constant].tolist(), *numbers)


def _load(path: Path) -> Parameters:
    try:
        return msgspec.convert(FORMAT.current(json.loads(path.read_bytes()), path), Parameters)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except (ValueError, AttributeError, msgspec.ValidationError) as error:
        raise InputError(f"{path} is not a file of ComBat parameters. Give the .combat.json of harmonise.") from error


def _applied(lesions: Lesions, site: str, learnt: Parameters) -> pd.DataFrame:
    """Features that were not corrected are left out, so that none passes for a corrected one."""
    if _hash_of(lesions) != learnt.settings_hash:
        raise lesions.refusal(
            "it was not extracted with the settings of the table from which ComBat learnt. Extract it with that "
            "table's provenance file as the settings.",
            code="other_settings",
        )
    values = np.column_stack([lesions.numbers(name) for name in learnt.features])
    effects = Effects(learnt.sites, *map(np.array, (learnt.mean, learnt.sd, learnt.shift, learnt.variance)))
    numbers = dict(zip(learnt.features, corrected(values, lesions.texts(site), effects).T, strict=True))
    numbers |= {name: lesions.numbers(name) for name in learnt.unchanged}
    features = {*lesions.names, *lesions.columns.descriptions}
    columns = {
        name: numbers[name]
        if name in numbers
        else lesions.shared(name)
        if name in ("image", "mask")
        else lesions.texts(name)
        for name in lesions.table.columns
        if name in numbers or name not in features
    }
    return pd.DataFrame(columns)


def _provenance(lesions: Lesions, site: str, frame: pd.DataFrame, digest: str) -> dict[str, Any]:
    """The parameters become part of every hash, so that a model never takes raw values for harmonised ones."""
    source, described = lesions.table.provenance, lesions.columns.descriptions
    columns = {
        name: msgspec.structs.replace(own, settings=f"{own.settings} h{digest}")
        for name, own in described.items()
        if name in frame
    }
    extraction = lesions.columns.extraction
    settings = {"settings": extraction.settings.to_dict()} if extraction and extraction.settings else {}
    return (
        {key: source[key] for key in ("versions", "code", "batch", "identity", "joined") if key in source}
        | settings
        | {
            "settings_hash": f"h{digest}",
            "harmonised": {"site": site, "settings_hash": _hash_of(lesions)},
            "columns": msgspec.to_builtins(columns),
        }
    )
