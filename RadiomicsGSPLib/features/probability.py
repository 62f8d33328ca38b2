"""Summaries of discrete distributions, one per row."""

import numpy as np


def entropy(p: np.ndarray) -> np.ndarray:
    """In bits, over the last axis."""
    return -np.vecdot(p, np.log2(np.maximum(p, 1e-300)))


def moment(p: np.ndarray, values: np.ndarray, order: int) -> np.ndarray:
    """The central moment of the given order of ``values``, which have the probabilities ``p``."""
    offsets = values - values[0]  # exact zeros for a single value
    deviations = offsets - (p @ offsets)[..., None]
    weighted = p * deviations
    for _ in range(order - 2):
        weighted *= deviations
    return np.vecdot(weighted, deviations)
