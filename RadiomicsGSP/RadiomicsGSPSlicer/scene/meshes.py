"""A lesion's maps as VTK meshes in RAS, whole or cut open."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import vtk
from vtk.util.numpy_support import numpy_to_vtk, numpy_to_vtkIdTypeArray, vtk_to_numpy

from RadiomicsGSPLib.core.errors import InputError, suggest
from RadiomicsGSPLib.core.geometry import to_world

from . import space

if TYPE_CHECKING:
    from .maps import LesionMaps, Map

SCALARS = "value"
SIDES = {"front": (0, -1, 0), "back": (0, 1, 0), "left": (1, 0, 0), "right": (-1, 0, 0), "top": (0, 0, 1)}
"""From the lesion towards each side of the patient, in LPS."""


@dataclass(frozen=True)
class Cut:
    """A plane of the lesion's voxel grid; what lies on its ``sign`` side is taken away."""

    axis: int
    sign: int
    index: int

    @classmethod
    def of(cls, maps: "LesionMaps", side: str, depth: float) -> "Cut":
        """The plane at a share of the way through the lesion, coming from one of ``SIDES``."""
        if side not in SIDES:
            raise InputError(f"A lesion cannot be cut from '{side}'. {suggest(side, SIDES)}")
        cosines = np.array(SIDES[side]) @ maps.outline.affine[:3, :3] / maps.outline.spacing
        axis = int(np.abs(cosines).argmax())
        sign = 1 if cosines[axis] > 0 else -1
        inside = np.flatnonzero(np.moveaxis(maps.outline.array, axis, 0).max(axis=(1, 2)) > 0.5)[::-sign]
        return cls(axis, sign, int(inside[round(min(max(depth, 0), 1) * (len(inside) - 1))]))

    def beyond(self, indices: np.ndarray) -> np.ndarray:
        return self.sign * (indices[:, self.axis] - self.index)


def body(maps: "LesionMaps", shown: "Map", cut: Cut | None, *, capped: bool = True) -> vtk.vtkPolyData:
    """The surface; where it is cut, closed by a face that shows the values inside."""
    vertices, triangles = maps.surface
    mesh = _mesh(vertices, shown.on_surface)
    mesh.SetPolys(_cells(triangles))
    if cut:
        mesh = _where(mesh, -cut.beyond(vertices))
        if capped:
            mesh = _joined(mesh, _cap(maps, shown, cut))
    mesh.SetPoints(_points(space.flipped(to_world(maps.outline.affine, _positions(mesh)))))
    normals = vtk.vtkPolyDataNormals()
    normals.SplittingOff()
    return _through(normals, mesh)


def _cap(maps: "LesionMaps", shown: "Map", cut: Cut) -> vtk.vtkPolyData:
    section = maps.outline.array.take([cut.index], cut.axis)
    plane = space.fill(vtk.vtkImageData(), section, [cut.index * (axis == cut.axis) for axis in range(3)])
    mesh = _where(_through(vtk.vtkImageDataGeometryFilter(), plane), section.ravel("F") - 0.5)
    _set_values(mesh, shown.at(to_world(maps.outline.affine, _positions(mesh))))
    return mesh


def network(maps: "LesionMaps", shown: "Map", cut: Cut | None) -> vtk.vtkPolyData:
    """The graph's nodes as balls and its edges as thin tubes."""
    graph = maps.graph
    if graph is None or shown.on_nodes is None:
        return vtk.vtkPolyData()
    indices = to_world(np.linalg.inv(maps.outline.affine), graph.nodes)
    kept = cut.beyond(indices) <= 0 if cut else np.ones(len(indices), bool)
    points = space.flipped(graph.nodes)
    step = float(np.median(np.linalg.norm(points[graph.edges[:, 0]] - points[graph.edges[:, 1]], axis=1)))
    lines = _mesh(points, shown.on_nodes)
    lines.SetLines(_cells(graph.edges[kept[graph.edges].all(axis=1)]))
    tubes, ball, balls = vtk.vtkTubeFilter(), vtk.vtkSphereSource(), vtk.vtkGlyph3D()
    tubes.SetRadius(0.022 * step)
    tubes.SetNumberOfSides(5)
    ball.SetRadius(0.2 * step)
    ball.SetThetaResolution(10)
    balls.SetSourceConnection(ball.GetOutputPort())
    balls.ScalingOff()
    balls.SetColorModeToColorByScalar()
    return _joined(_through(tubes, lines), _through(balls, _mesh(points[kept], shown.on_nodes[kept])))


def _where(mesh: vtk.vtkPolyData, level: np.ndarray) -> vtk.vtkPolyData:
    """The part of a mesh in which a value given at its points is positive."""
    array = numpy_to_vtk(level.astype(np.float32), deep=True)
    array.SetName("level")
    mesh.GetPointData().AddArray(array)
    mesh.GetPointData().SetActiveScalars("level")
    part = _through(vtk.vtkClipPolyData(), mesh)
    part.GetPointData().RemoveArray("level")
    part.GetPointData().SetActiveScalars(SCALARS)
    return part


def _mesh(points: np.ndarray, values: np.ndarray) -> vtk.vtkPolyData:
    mesh = vtk.vtkPolyData()
    mesh.SetPoints(_points(points))
    _set_values(mesh, values)
    return mesh


def _set_values(mesh: vtk.vtkPolyData, values: np.ndarray) -> None:
    array = numpy_to_vtk(values.astype(np.float32), deep=True)
    array.SetName(SCALARS)
    mesh.GetPointData().SetScalars(array)


def _points(positions: np.ndarray) -> vtk.vtkPoints:
    points = vtk.vtkPoints()
    points.SetData(numpy_to_vtk(positions.astype(np.float32), deep=True))
    return points


def _positions(mesh: vtk.vtkPolyData) -> np.ndarray:
    return vtk_to_numpy(mesh.GetPoints().GetData()) if mesh.GetNumberOfPoints() else np.zeros((0, 3))


def _cells(corners: np.ndarray) -> vtk.vtkCellArray:
    cells = vtk.vtkCellArray()
    cells.SetData(corners.shape[1], numpy_to_vtkIdTypeArray(corners.astype(np.int64).ravel(), deep=True))
    return cells


def _joined(*meshes: vtk.vtkPolyData) -> vtk.vtkPolyData:
    append = vtk.vtkAppendPolyData()
    for mesh in meshes:
        append.AddInputData(mesh)
    append.Update()
    return append.GetOutput()


def _through(algorithm: Any, data: Any) -> vtk.vtkPolyData:
    algorithm.SetInputData(data)
    algorithm.Update()
    return algorithm.GetOutput()
