"""What the slice views and the camera show."""

import math
from typing import Any

import numpy as np
import slicer

from RadiomicsGSPLib.core.units import SUV_UNITS

from . import storage, volumes, windows
from .space import Node

_PALETTES = {
    "sequential": ("#3b0f70", "#721f81", "#a8326e", "#dd513a", "#f98e09", "#f9cb35", "#fcffa4"),
    "PET": ("#000000", "#800000", "#ff1e00", "#ff8c00", "#ffdc00", "#ffff80", "#ffffff"),
    "diverging": ("#1b4f9c", "#4393c3", "#b4d5e8", "#f5f5f2", "#f6bfa0", "#d9604c", "#9c1127"),
}
_CLASSES = ("#3d5bd9", "#2f9be8", "#12c7d4", "#58d68d", "#f2e34a", "#f9a825", "#f4672a", "#d7191c")
_INVERTED_GREY = "vtkMRMLColorTableNodeInvertedGrey"
PET_OPACITY = 0.5
_TOP_SUV = {"SUV": 10.0, "SUVlbm": 8.0, "SUVlbmJames": 8.0, "SUVbsa": 3.0}


def fuse(scene: Any, pet: Node | None, ct: Node | None) -> None:
    """PET in hot colours over the CT; alone, PET is black on white."""
    if ct and volumes.likely_role(ct) == "ct" and windows.is_ct(ct):
        windows.set_window(ct, *windows.CT_WINDOWS["soft_tissue"])
    show_images(scene, pet, ct)
    if pet:
        unit, highest = volumes.unit_of(pet), pet.GetImageData().GetScalarRange()[1]
        top = _TOP_SUV[unit] if unit in SUV_UNITS else highest / 2
        top *= 1 if ct else 0.6  # grey needs a tighter window than colour
        windows.set_window(pet, top, top / 2)
        pet.GetDisplayNode().SetAndObserveColorNodeID(colour_node(scene, "PET").GetID() if ct else _INVERTED_GREY)
        add_legend(pet, unit or "PET", top, on_white=not ct)


def show_images(scene: Any, pet: Node | None, ct: Node | None) -> None:
    set_layers(scene, ct or pet, pet if ct else None, PET_OPACITY)


def colour_node(scene: Any, palette: str, role: str = "") -> Node:
    """Slicer's own PET-Heat turns yellow a third of the way up, which hides what is inside a lesion."""
    node = storage.own(scene, f"{role}colours.{palette}", "vtkMRMLProceduralColorNode", f"RadiomicsGSP {palette}")
    function, stops = node.GetColorTransferFunction(), _PALETTES[palette]
    if function.GetSize() == 0:
        for position, colour in zip(np.linspace(0, 255, len(stops)), stops, strict=True):
            function.AddRGBPoint(position, *_rgb(colour))
    return node


def class_colours(scene: Any, names: tuple[str, ...], role: str = "", *, labels: bool = False) -> Node:
    """A colour for each region, from cold to hot. For ``labels``, they follow a clear one for 0."""
    role = f"{role}colours.{'labels' if labels else 'classes'}.{'.'.join(names)}"
    node = storage.own(scene, role, "vtkMRMLColorTableNode", "RadiomicsGSP regions")
    node.SetTypeToUser()
    node.SetNumberOfColors(labels + len(names))
    if labels:
        node.SetColor(0, "outside", 0, 0, 0, 0)
    spread = np.linspace(0, len(_CLASSES) - 1, len(names)).round().astype(int) if len(names) > 1 else [2]
    for number, (name, colour) in enumerate(zip(names, spread, strict=True), labels):
        node.SetColor(number, name, *_rgb(_CLASSES[colour]), 1)
    node.GetLookupTable().SetRange(0, labels + len(names) - 1)
    return node


def _rgb(colour: str) -> list[float]:
    return [part / 255 for part in bytes.fromhex(colour[1:])]


def set_layers(scene: Any, background: Node | None, foreground: Node | None, opacity: float) -> None:
    for composite in storage.nodes_of(scene, "vtkMRMLSliceCompositeNode"):
        composite.SetBackgroundVolumeID(background.GetID() if background else None)
        composite.SetForegroundVolumeID(foreground.GetID() if foreground else None)
    fade_foreground(scene, opacity)


def fade_foreground(scene: Any, opacity: float) -> None:
    for composite in storage.nodes_of(scene, "vtkMRMLSliceCompositeNode"):
        composite.SetForegroundOpacity(opacity)


def add_legend(node: Node, title: str, top: float, bottom: float = 0, *, on_white: bool = False) -> Node:
    """The node's one colour legend. Over a PET that is white within a black frame, the text is blue."""
    legend = slicer.vtkSlicerColorLogic.AddDefaultColorLegendDisplayNode(node)
    legend.SetTitleText(title)
    legend.SetLabelFormat(label_format(bottom, top))
    legend.SetNumberOfLabels(5)
    legend.SetMaxNumberOfColors(256)
    legend.SetUseColorNamesForLabels(False)
    legend.SetSize(0.06, 0.4)
    legend.SetPosition(0.96, 0.6)
    for text in (legend.GetTitleTextProperty(), legend.GetLabelTextProperty()):
        text.SetFontSize(12)
        text.SetFontFamilyToArial()
        text.SetColor((0.15, 0.5, 1) if on_white else (1, 1, 1))
        text.SetShadow(not on_white)
    legend.SetVisibility(True)
    return legend


def label_format(bottom: float, top: float) -> str:
    """With enough digits to tell five labels apart, even from 0.991 to 0.999."""
    largest = max(abs(bottom), abs(top))
    digits = 2 + max(0, round(math.log10(largest / (top - bottom)))) if top > bottom else 2
    return f"%.{max(digits, 3 if largest >= 1 else 2, len(str(round(largest)))) if largest < 1e5 else digits}g"


def show_legend(node: Node | None, visible: bool) -> None:
    if node and (legend := slicer.vtkSlicerColorLogic.GetColorLegendDisplayNode(node)):
        legend.SetVisibility(visible)


def cut_slices(scene: Any, ras: np.ndarray) -> None:
    """Move each slice through a point, without panning."""
    for node in storage.nodes_of(scene, "vtkMRMLSliceNode"):
        node.JumpSliceByOffsetting(*ras)


def centre_slices(scene: Any, ras: np.ndarray, width: float) -> None:
    """Put a point in the middle of each slice view, and show about so many mm around it."""
    for node in storage.nodes_of(scene, "vtkMRMLSliceNode"):
        node.JumpSliceByCentering(*ras)
        across, down, depth = node.GetFieldOfView()
        scale = width / min(across, down)
        node.SetFieldOfView(across * scale, down * scale, depth)


def framing(scene: Any) -> list[tuple[Node, float, np.ndarray]]:
    """Each slice view with its width in mm and its centre, for ``restore_framing``."""
    nodes = storage.nodes_of(scene, "vtkMRMLSliceNode")
    return [
        (node, node.GetFieldOfView()[0], slicer.util.arrayFromVTKMatrix(node.GetSliceToRAS())[:3, 3]) for node in nodes
    ]


def restore_framing(frames: list[tuple[Node, float, np.ndarray]]) -> None:
    """Zoom and pan as before. Each view stays on the slice that it shows now."""
    for node, width, centre in frames:
        here, (across, down, depth) = node.GetSliceOffset(), node.GetFieldOfView()
        node.JumpSliceByCentering(*centre)
        node.SetSliceOffset(here)
        node.SetFieldOfView(width, down * width / across, depth)


def aim_cameras(scene: Any, ras: np.ndarray, size: float, towards: np.ndarray) -> None:
    """Look at a point from a direction, on a plain dark ground."""
    for view in storage.nodes_of(scene, "vtkMRMLViewNode"):
        view.SetBoxVisible(False)
        view.SetAxisLabelsVisible(False)
        view.SetBackgroundColor(0.09, 0.10, 0.13)
        view.SetBackgroundColor2(0.20, 0.22, 0.28)
        view.SetOrientationMarkerType(view.OrientationMarkerTypeCube)
        view.SetOrientationMarkerSize(view.OrientationMarkerSizeSmall)
    for camera in storage.nodes_of(scene, "vtkMRMLCameraNode"):
        camera.SetFocalPoint(*ras)
        camera.SetPosition(*(ras + 2.3 * size * towards / np.linalg.norm(towards)))
        camera.SetViewUp(0, 0, 1)
        camera.GetCamera().OrthogonalizeViewUp()
    fit_depth(scene)


def fit_depth(scene: Any) -> None:
    """Let the cameras see all that there is. Slicer does so by itself only when the view is turned."""
    for camera in storage.nodes_of(scene, "vtkMRMLCameraNode"):
        camera.ResetClippingRange()
