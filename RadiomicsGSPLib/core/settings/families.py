"""The names of the feature families."""

from typing import Literal, get_args

Family = Literal[
    "pet",
    "morphology",
    "peak",
    "statistics",
    "histogram",
    "ivh",
    "glcm",
    "glrlm",
    "glszm",
    "gldzm",
    "ngtdm",
    "ngldm",
    "graph",
    "pointcloud",
    "fractal",
]
FAMILIES: tuple[Family, ...] = get_args(Family)
TEXTURE: tuple[Family, ...] = ("glcm", "glrlm", "glszm", "gldzm", "ngtdm", "ngldm")
DISCRETISED: tuple[Family, ...] = ("histogram", *TEXTURE)
IBSI: tuple[Family, ...] = ("morphology", "peak", "statistics", "histogram", "ivh", *TEXTURE)
UNFILTERED: tuple[Family, ...] = ("pet", "morphology")
"""Families that are measured on the original image only."""
