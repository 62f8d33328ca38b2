"""The six texture families, under each of IBSI's aggregations."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ...core.errors import Undefined
from ...core.settings import Settings
from ...processing.lesion import Lesion
from ..declaration import Feature, FeatureSet
from . import cooccurrence, counting, sizes, tones
from .grid import Grid, grids

Builder = Callable[[Grid, Settings, bool], Any]
"""From a grid, the settings and whether directions are merged, to its matrices; None if they are empty."""


def _cooccurrence(grid: Grid, settings: Settings, merged: bool) -> cooccurrence.Cooccurrence | None:
    counts = cooccurrence.count_pairs(grid, merged)
    return cooccurrence.Cooccurrence(grid, counts) if counts else None


def _tones(grid: Grid, settings: Settings, merged: bool) -> tones.Tones | None:
    surrounded = grid.layout.surrounded
    if settings.convention == "pyradiomics" or surrounded.all():  # PyRadiomics counts lone voxels too
        return tones.Tones(grid, slice(None))
    return tones.Tones(grid, surrounded) if surrounded.any() else None


def _measure(build: Builder, scope: str, merged: bool, lesion: Lesion) -> list[Any]:
    matrices = [each for grid in grids(lesion, scope) if (each := build(grid, lesion.settings, merged))]
    if not matrices:
        raise Undefined("no two voxels are neighbours")
    return matrices


def _over_slices(formula: Callable[[Any], Any], matrices: list[Any]) -> Any:
    return formula(matrices[0]) if len(matrices) == 1 else np.hstack([formula(each) for each in matrices])


def _sets(build: Builder, features: Sequence[Feature], settings: Settings, directed: bool = False) -> list[FeatureSet]:
    sets = {}
    for aggregation in settings.texture.aggregation:
        scope, directions = aggregation.split("_")
        scope = "2d" if settings.dimensions == 2 else scope
        stem = scope.replace(".", "_")
        suffix = f"_{stem}" + f"_{directions}" * directed
        tag = f"_{stem.upper()}" + {"average": "_avg", "merged": "_comb"}[directions] * directed
        named = [
            replace(
                feature,
                name=feature.name + suffix * (len(settings.texture.aggregation) > 1),
                formula=partial(_over_slices, feature.formula),
                ibsi_tag=feature.ibsi_tag and feature.ibsi_tag + tag,
            )
            for feature in features
        ]
        sets[suffix] = FeatureSet(partial(_measure, build, scope, directions == "merged"), named)
    return list(sets.values())


def glcm_sets(settings: Settings) -> list[FeatureSet]:
    return _sets(_cooccurrence, cooccurrence.features(settings), settings, directed=True)


def ngtdm_sets(settings: Settings) -> list[FeatureSet]:
    return _sets(_tones, tones.features(settings.convention == "pyradiomics"), settings)


glrlm_sets = partial(_sets, counting.runs, sizes.RUNS, directed=True)
glszm_sets = partial(_sets, counting.zones, sizes.ZONES)
gldzm_sets = partial(_sets, counting.zone_distances, sizes.ZONE_DISTANCES)
ngldm_sets = partial(_sets, counting.dependences, sizes.DEPENDENCES)
