"""IBSI, graph-spectral and fractal radiomics for PET/CT.

>>> from RadiomicsGSPLib import extract
>>> extract("pet.nii.gz", "mask.nii.gz", preset="pet").to_dataframe()  # doctest: +SKIP
"""

from importlib import import_module
from typing import Any

from .core.version import __version__ as __version__

# Loaded on first use, so that the command line and Slicer start quickly.
_HOMES = {
    "Image": "core.image",
    "Region": "core.image",
    "Settings": "core.settings",
    "RadiomicsError": "core.errors",
    "InputError": "core.errors",
    "SettingsError": "core.errors",
    "read_image": "io.reading",
    "read_regions": "io.reading",
    "segment": "segmentation",
    "extract": "extraction",
    "dictionary": "features.catalogue",
    "batch": "cohort.batch",
    "robustness": "study.robustness",
    "similarity": "study.similarity",
    "model": "study.modelling",
    "predict": "study.modelling",
    "write_report": "report",
    "simulate": "study.simulation",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
