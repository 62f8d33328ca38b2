"""Semi-automatic segmentation of hot lesions, and agreement between segments."""

from .agreement import dice, jaccard
from .lesion import SEARCH_RADIUS, segment
from .methods import METHODS, parse_method

__all__ = ["METHODS", "SEARCH_RADIUS", "dice", "jaccard", "parse_method", "segment"]
