"""Between Slicer's RAS matrices and transforms, and the library's LPS affines."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import numpy_to_vtk, vtk_to_numpy

from RadiomicsGSPLib.core.geometry import Box, to_world

Node = Any
"""Slicer's classes carry no annotations."""

FLIP = np.diag([-1.0, -1.0, 1.0, 1.0])
"""From LPS to RAS, and back."""


def flipped(points: np.ndarray | Sequence[float]) -> np.ndarray:
    return to_world(FLIP, np.asarray(points))


def affine_of(to_ras: vtk.vtkMatrix4x4, data: vtk.vtkImageData) -> np.ndarray:
    """The affine of an image's first stored voxel, whose index need not be 0."""
    affine = FLIP @ slicer.util.arrayFromVTKMatrix(to_ras)
    affine[:3, 3] = to_world(affine, np.array(data.GetExtent()[::2]))
    return affine


def oriented_affine(data: Any) -> np.ndarray:
    matrix = vtk.vtkMatrix4x4()
    data.GetImageToWorldMatrix(matrix)
    return affine_of(matrix, data)


def on_lattice_of(grid: Any) -> Any:
    """An empty image with the same origin, axes and spacing."""
    data, matrix = slicer.vtkOrientedImageData(), vtk.vtkMatrix4x4()
    grid.GetImageToWorldMatrix(matrix)
    data.SetImageToWorldMatrix(matrix)
    return data


def common_box(one: Box, other: Box) -> Box | None:
    common = tuple(slice(max(a.start, b.start), min(a.stop, b.stop)) for a, b in zip(one, other, strict=True))
    return common if all(axis.start < axis.stop for axis in common) else None


def matrix_of(affine: np.ndarray) -> vtk.vtkMatrix4x4:
    return slicer.util.vtkMatrixFromArray(FLIP @ affine)


def array_of(data: vtk.vtkImageData) -> np.ndarray:
    """A view of the voxels, indexed [i, j, k]."""
    scalars = data.GetPointData().GetScalars()
    if scalars is None or min(data.GetDimensions()) < 1:
        return np.zeros((0, 0, 0), np.uint8)
    return vtk_to_numpy(scalars).reshape(data.GetDimensions(), order="F")


def fill(data: Any, array: np.ndarray, start: Sequence[int] = (0, 0, 0)) -> Any:
    """Give a VTK image a copy of an array indexed [i, j, k]."""
    data.SetExtent([end for first, size in zip(start, array.shape, strict=True) for end in (first, first + size - 1)])
    data.GetPointData().SetScalars(numpy_to_vtk(array.ravel("F"), deep=True))
    return data


def between(source: Node | None, target: Node | None) -> vtk.vtkGeneralTransform:
    """From the coordinates of one node to those of another; None stands for the world."""
    transform = vtk.vtkGeneralTransform()
    parents = (node.GetParentTransformNode() if node else None for node in (source, target))
    slicer.vtkMRMLTransformNode.GetTransformBetweenNodes(*parents, transform)
    return transform


def rigid(transform: vtk.vtkGeneralTransform) -> np.ndarray | None:
    """The transform as a matrix in LPS, or None if it scales, shears or warps."""
    if not transform.GetNumberOfConcatenatedTransforms():
        return np.eye(4)
    linear = vtk.vtkTransform()
    if not slicer.vtkMRMLTransformNode.IsGeneralTransformLinear(transform, linear):
        return None
    matrix = FLIP @ slicer.util.arrayFromVTKMatrix(linear.GetMatrix()) @ FLIP
    return matrix if np.allclose(matrix[:3, :3].T @ matrix[:3, :3], np.eye(3), atol=1e-4) else None


def from_world(ras: np.ndarray | Sequence[float], node: Node) -> np.ndarray:
    """A point of the views, as LPS in a node's own coordinates."""
    return flipped(between(None, node).TransformPoint(list(ras)))


def to_views(lps: np.ndarray, node: Node) -> np.ndarray:
    """The reverse of ``from_world``."""
    return np.array(between(node, None).TransformPoint(flipped(lps).tolist()))


def carried(lps: np.ndarray, source: Node, target: Node) -> list[float]:
    """A point in one node's coordinates, in those of another."""
    return from_world(to_views(lps, source), target).tolist()
