"""Interpolation and separable filters as one small matrix per axis, with the boundary rule folded in."""

from collections.abc import Sequence
from math import prod

import numpy as np

_WORTH_BANDS = 2**24
"""With so many multiplications, it pays to leave out a matrix's zeros."""
_BAND_ROWS = 24
_WHOLE = [(slice(None), slice(None))]


def fold(indices: np.ndarray, size: int, boundary: str) -> np.ndarray:
    """The voxel that stands in for each index; ``size`` itself where the rule is ``zero``."""
    match boundary:
        case "nearest":
            return np.minimum(np.maximum(indices, 0), size - 1)
        case "periodic":
            return indices % size
        case "mirror":  # c b a | a b c
            return np.minimum(indices % (2 * size), (-1 - indices) % (2 * size))
        case "reflect":  # c b | a b c
            period = max(2 * size - 2, 1)
            return np.minimum(indices % period, -indices % period)
    return np.where((indices < 0) | (indices >= size), size, indices)


def axis_matrix(indices: np.ndarray, weights: np.ndarray, size: int) -> np.ndarray:
    """The matrix whose row r takes ``weights[r]`` of the voxels ``indices[r]``, as ``fold`` gives them."""
    rows = len(indices)
    cells = indices + np.arange(rows)[:, None] * (size + 1)
    matrix = np.bincount(cells.ravel(), np.broadcast_to(weights, cells.shape).ravel(), rows * (size + 1))
    return matrix.reshape(rows, size + 1)[:, :size]


def along(matrix: np.ndarray, values: np.ndarray, axis: int) -> np.ndarray:
    """Multiply every line of a 3D array along one axis by a matrix."""
    shape = (*values.shape[:axis], len(matrix), *values.shape[axis + 1 :])
    result = np.empty(shape, np.result_type(matrix, values))
    before, after = prod(shape[:axis]), prod(shape[axis + 1 :])
    lines, out = values.reshape(before, values.shape[axis], after), result.reshape(before, len(matrix), after)
    for rows, columns in _bands(matrix) if len(matrix) * values.size > _WORTH_BANDS else _WHOLE:
        if axis == 2:
            np.matmul(lines[:, columns, 0], matrix[rows, columns].T, out=out[:, rows, 0])
        else:
            np.matmul(matrix[rows, columns], lines[:, columns], out=out[:, rows])
    return result


def _bands(matrix: np.ndarray) -> list[tuple[slice, slice]]:
    """A few rows at a time, with the columns in which they are not 0. A kernel's matrix is 0 far from its diagonal."""
    count = max(len(matrix) // _BAND_ROWS, 1)
    edges = np.arange(count + 1) * len(matrix) // count
    used = np.logical_or.reduceat(matrix != 0, edges[:-1])
    starts, stops = used.argmax(axis=1), used.shape[1] - used[:, ::-1].argmax(axis=1)
    if (stops - starts).mean() > 0.75 * used.shape[1]:
        return _WHOLE
    return [(slice(*edges[k : k + 2]), slice(starts[k], stops[k])) for k in range(count)]


def along_axes(values: np.ndarray, matrices: Sequence[np.ndarray | None]) -> np.ndarray:
    """Apply one (new size, old size) matrix to each axis; None leaves an axis alone."""
    for axis, matrix in reversed(list(enumerate(matrices))):
        values = values if matrix is None else along(matrix, values, axis)
    return values


def snap(values: np.ndarray, magnitude: float) -> np.ndarray:
    """Round in place to 2⁻⁴⁰ of ``magnitude``, so that a flat area gains no grey levels from rounding noise."""
    if magnitude > 0:
        shift = np.ldexp(1.5, int(np.frexp(magnitude)[1]) + 12)
        values += shift
        values -= shift
    return values
