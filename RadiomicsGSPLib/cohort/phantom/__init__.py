"""Synthetic PET/CT for trying things out: a torso with five lesions, and a small cohort. No patient is involved."""

from .patients import write_cohort
from .torso import Phantom, make_phantom

__all__ = ["Phantom", "make_phantom", "write_cohort"]
