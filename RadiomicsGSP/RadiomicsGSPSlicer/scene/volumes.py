"""Volume nodes as the library's images, with their units."""

import re
import zlib
from collections.abc import Iterable
from itertools import product
from typing import Any

import numpy as np
import slicer
import vtk

from RadiomicsGSPLib.core.errors import InputError, suggest
from RadiomicsGSPLib.core.geometry import to_world
from RadiomicsGSPLib.core.image import SUV_UNITS, Image

from . import space, storage
from .space import Node

ARBITRARY = "arbitrary units"
UNITS = {
    "SUV": "{SUVbw}g/ml",
    "SUVlbm": "{SUVlbm}g/ml",
    "SUVbsa": "{SUVbsa}cm2/ml",
    "Bq/ml": "Bq/ml",
    "HU": "[hnsf'U]",
    ARBITRARY: "1",
}
"""Our units with their UCUM codes, which Slicer and its PETDICOM extension put on volumes."""
_ORIGIN = "RadiomicsGSP.Origin"
_DECLARED = "RadiomicsGSP.DeclaredUnit"


def unit_of(node: Node) -> str:
    """One of ``UNITS``, a code that we do not know (such as SUV by ideal body weight), or empty."""
    entry = node.GetVoxelValueUnits()
    code = entry.GetCodeValue() or "" if entry else ""
    return {known: unit for unit, known in UNITS.items()}.get(code, code)


def unit_is_open(node: Node) -> bool:
    """Whether the unit is for the user to say, no file having said it."""
    return not unit_of(node) or bool(node.GetAttribute(_DECLARED))


def declare_unit(node: Node, unit: str) -> None:
    """Say what the voxels hold; their values do not change."""
    if unit not in UNITS:
        raise InputError(f"'{unit}' is not a unit. {suggest(unit, UNITS)}")
    node.SetAttribute(_DECLARED, "1")
    _set_unit(node, unit)


def _set_unit(node: Node, unit: str) -> None:
    entry = slicer.vtkCodedEntry()
    entry.SetValueSchemeMeaning(UNITS.get(unit, unit), "UCUM", unit)
    node.SetVoxelValueUnits(entry)
    node.Modified()


def origin_of(node: Node) -> dict[str, Any]:
    """The ``notes``, ``provenance`` and ``frame_of_reference`` of a volume that the library read."""
    return storage.decode(node.GetAttribute(_ORIGIN))


def image_of(node: Node) -> Image:
    """The volume in its own coordinates, before any parent transform. The voxels are shared, not copied."""
    data = node.GetImageData()
    if data is None or not data.GetNumberOfPoints() or data.GetNumberOfScalarComponents() != 1:
        raise InputError(f"'{node.GetName()}' is not a volume with one value in each voxel. Choose another.")
    matrix = vtk.vtkMatrix4x4()
    node.GetIJKToRASMatrix(matrix)
    array, unit, origin = space.array_of(data), unit_of(node), origin_of(node)
    notes = list(origin.get("notes", ()))
    if unit in SUV_UNITS and array.dtype.kind in "iu":
        notes.append("The SUV is stored as whole numbers, so its decimals were cut off. Load the DICOM series here.")
    if space.rigid(space.between(node, None)) is None and not stays_in_place(node):
        notes.append("The image is under a transform that changes sizes; it is measured as it was before.")
    provenance = origin.get("provenance", {}) | {"unit_declared_by_user": bool(node.GetAttribute(_DECLARED))}
    affine, frame = space.affine_of(matrix, data), origin.get("frame_of_reference", "")
    return Image(array, affine, unit, tuple(notes), frame, provenance=provenance)


def stays_in_place(node: Node) -> bool:
    """Whether the parent transform is as good as none, like the warp that Slicer adds for rounded slice positions."""
    bounds, transform = [0.0] * 6, space.between(node, None)
    node.GetBounds(bounds)
    corners = np.array(list(product(*np.reshape(bounds, (3, 2)))))
    points = np.linspace(corners[:4], corners[:3:-1], 27)[1:-1].reshape(-1, 3)  # along the diagonals
    moved = np.array([transform.TransformPoint(point) for point in points.tolist()])
    return bool(np.abs(moved - points).max() < 0.2)


def add_volume(scene: Any, image: Image, name: str) -> Node:
    name = name.replace("&", "+")  # Slicer names a file after the node, and then cannot read its own scene file
    node = scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode", scene.GenerateUniqueName(name))
    set_voxels(node, image)
    if image.unit:
        _set_unit(node, image.unit)
    origin = {"notes": image.notes, "provenance": dict(image.provenance)}
    node.SetAttribute(_ORIGIN, storage.encode(origin | {"frame_of_reference": image.frame_of_reference}))
    return node


def set_voxels(node: Node, image: Image) -> None:
    """Slices of a left-handed image are reversed, as Slicer would do on reading the saved scene."""
    array, affine = image.array, image.affine.copy()
    if np.linalg.det(affine) < 0:
        affine[:3, 3] = to_world(affine, np.array([0, 0, array.shape[2] - 1]))
        affine[:3, 2] *= -1
        array = array[:, :, ::-1]
    if array.dtype.kind == "b" or (array.dtype.kind in "iu" and array.itemsize == 8):  # Slicer cannot show these
        array = array.astype(float)
    node.SetIJKToRASMatrix(space.matrix_of(affine))
    node.SetAndObserveImageData(space.fill(vtk.vtkImageData(), array.astype(array.dtype.newbyteorder("="), copy=False)))
    node.CreateDefaultDisplayNodes()


def modality_of(node: Node) -> str:
    """From DICOM, whether Slicer or the library read it; otherwise empty."""
    hierarchy = node.GetScene().GetSubjectHierarchyNode()
    item = hierarchy.GetItemByDataNode(node)
    listed = hierarchy.GetItemAttribute(item, "DICOM.Modality") if item else ""
    return listed or origin_of(node).get("provenance", {}).get("modality", "")


def of_different_patients(nodes: Iterable[Node]) -> bool:
    """As far as DICOM tells, whether Slicer or the library read it."""
    return len({_patient_of(node) for node in nodes} - {None}) > 1


def _patient_of(node: Node) -> str | None:
    hierarchy = node.GetScene().GetSubjectHierarchyNode()
    item = hierarchy.GetItemByDataNode(node)
    if item and (listed := hierarchy.GetAttributeFromItemAncestor(item, "DICOM.PatientID")):
        from RadiomicsGSPLib.io.dicom.header import pseudonym

        return pseudonym(re.sub(r"^Patient-(?=\d+\.\d)", "", listed))  # with no ID, both go by the study's UID
    return origin_of(node).get("provenance", {}).get("patient")


def likely_role(node: Node) -> str:
    """``pet``, ``ct`` (any anatomical image) or empty. This only fills in the selectors: no unit is ever guessed."""
    words = set(re.split(r"[^a-z]+", node.GetName().lower()))
    if unit_of(node) in (*SUV_UNITS, "Bq/ml") or modality_of(node) == "PT":
        return "pet"
    if unit_of(node) == "HU" or modality_of(node) or node.GetImageData().GetScalarRange()[0] < -500:
        return "ct"
    return "pet" if words & {"pet", "pt", "suv"} else "ct" if words & {"ct", "mr", "mri"} else ""


def candidates(scene: Any) -> list[Node]:
    """The volumes that a user might measure."""
    return [
        node
        for node in storage.nodes_of(scene, "vtkMRMLScalarVolumeNode")
        if node.GetClassName() == "vtkMRMLScalarVolumeNode"
        and node.GetImageData()
        and not (node.GetHideFromEditors() or storage.role_of(node))
    ]


def digest(array: np.ndarray, affine: np.ndarray) -> str:
    """Tells whether voxels or their place have changed; saving and reopening a scene changes neither."""
    place = np.round(affine + 1e-7, 3) + 0.0  # clear of the round numbers at which rounding noise would tip it
    return f"{array.shape}{zlib.crc32(place.tobytes(), zlib.crc32(array.ravel('F').data)):08x}"
