"""What a column's name says about its feature."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import get_args

import pandas as pd

from ..core.settings.filters import AnyFilter
from ..features.catalogue import parse_column
from ..io.tables import Table

BAND = re.compile(r"(?<=[-_.])[lh]{2,3}(?![a-z])", re.IGNORECASE)
_FILTERS = "|".join(kind.__struct_config__.tag for kind in get_args(AnyFilter))
_DETAIL = r"[-.][^_]*|_(?:[lh]{2,3}|sigma|mm|k|[a-z]*\d[a-z\d]*)"  # R and databases turn hyphens into . or _
_IMAGE = re.compile(rf"(^|[_.])(original|lbp|{_FILTERS})\d*(?>{_DETAIL})*$", re.IGNORECASE)
_SETS = {"graph": "graph", "pointcloud": "graph", "fractal": "fractal", "other": "other"}
_VOLUMES = (
    "original_pet_mtv",
    "original_morphology_volume",
    "original_shape_MeshVolume",
    "original_shape_VoxelVolume",
)


def describe(names: Sequence[str]) -> pd.DataFrame:
    """Each column's family, filter, wavelet band and feature set: classical, graph, fractal, or other if unknown."""
    rows = []
    for name in names:
        image, family, _ = parse_column(name) or ("other", "other", name)
        band = BAND.search(image)
        kind = re.split(r"[-_.]", image.lower())[0]
        rows.append((name, _SETS.get(family, "classical"), family, kind, band[0].upper() if band else ""))
    return pd.DataFrame(rows, columns=["feature", "feature_set", "family", "filter", "band"])


def feature_columns(table: Table) -> list[str]:
    """The columns named like features. ``followup_pet_response`` is not: its image is no filter and has few columns."""
    images = {name: parsed[0] for name in table.columns if (parsed := parse_column(name))}
    sizes = Counter(images.values())
    return [name for name, image in images.items() if sizes[image] >= 10 or _IMAGE.search(image)]


def skipped_columns(table: Table, used: Collection[str]) -> list[str]:
    """The other columns that mention a family as a feature's name would, with any separator."""
    return [name for name in table.columns if name not in used and parse_column(re.sub(r"\W", "_", name))]


def volume_column(table: Table) -> str | None:
    return next(filter(None, map(table.find, _VOLUMES)), None)


def suv_max_column(table: Table) -> str | None:
    return table.find("original_pet_suv_max")
