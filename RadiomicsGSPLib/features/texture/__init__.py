"""The six texture families, under each of IBSI's aggregations.

The formulas are in ``cooccurrence``, ``sizes`` and ``tones``. They take matrices, and know nothing of images.
The matrices are counted in ``counting``, on the arrays of ``layout``, ``padded`` and ``lines``; those of the
windows of a map, in ``sliding``.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ...core.settings import Settings
from ...processing.lesion import Lesion
from ..declaration import Feature, FeatureSet
from ..windows import MappedSet
from . import cooccurrence, sizes, sliding, tones
from .matrices import count, scope_and_directions


def _measure(family: str, aggregation: str, lesion: Lesion) -> list[Any]:
    return [counted.matrices for counted in count(lesion, family, aggregation).values()]


def _of_every_matrix(formula: Callable[[Any], np.ndarray], stacks: list[Any]) -> np.ndarray:
    return formula(stacks[0]) if len(stacks) == 1 else np.concatenate([formula(stack) for stack in stacks])


def _sets(family: str, features: Sequence[Feature], settings: Settings) -> list[FeatureSet]:
    """One set for each aggregation that makes a difference to the family. With several, names end in them."""
    sets: dict[str, FeatureSet] = {}
    for aggregation in settings.texture.aggregation:
        scope, directions = scope_and_directions(aggregation, settings)
        suffix = "_" + scope.replace(".", "_")
        tag = suffix.upper()
        if family in ("glcm", "glrlm"):
            suffix += f"_{directions}"
            tag += "_comb" if directions == "merged" else "_avg"
        named = [
            replace(
                feature,
                name=feature.name + suffix if len(settings.texture.aggregation) > 1 else feature.name,
                formula=partial(_of_every_matrix, feature.formula),
                ibsi_tag=feature.ibsi_tag + tag if feature.ibsi_tag else "",
            )
            for feature in features
        ]
        sets[suffix] = MappedSet(
            partial(_measure, family, aggregation),
            named,
            partial(sliding.count_windows, family, aggregation),
            partial(sliding.entries, family, aggregation),
        )
    return list(sets.values())


def glcm_sets(settings: Settings) -> list[FeatureSet]:
    return _sets("glcm", cooccurrence.features(settings), settings)


def ngtdm_sets(settings: Settings) -> list[FeatureSet]:
    return _sets("ngtdm", tones.features(settings.convention == "pyradiomics"), settings)


glrlm_sets = partial(_sets, "glrlm", sizes.RUNS)
glszm_sets = partial(_sets, "glszm", sizes.ZONES)
gldzm_sets = partial(_sets, "gldzm", sizes.ZONE_DISTANCES)
ngldm_sets = partial(_sets, "ngldm", sizes.DEPENDENCES)
