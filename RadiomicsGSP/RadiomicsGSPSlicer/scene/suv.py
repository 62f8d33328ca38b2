"""SUV for a PET that Slicer's DICOM module loaded, which leaves it in the scanner's unit."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from RadiomicsGSPLib.core.errors import InputError
from RadiomicsGSPLib.io.options import ReadOptions

from . import volumes
from .space import Node

_CONVERTED = "RadiomicsGSP.SUV"
_RELOAD = "Load the series with the DICOM button of this module, or say which unit the volume has."


def needs_conversion(node: Node) -> bool:
    """A volume that the PETDICOM extension has scaled keeps its instance UIDs, but has a unit and a value mapping."""
    return (
        bool(node.GetAttribute("DICOM.instanceUIDs"))
        and not node.GetAttribute("DICOM.RWV.instanceUID")
        and volumes.unit_of(node) in ("", "Bq/ml")
        and volumes.modality_of(node) == "PT"
    )


def converted(node: Node, file_of: Callable[[str], str], kind: str, reading: ReadOptions) -> Node:
    """A new volume in SUV; the original stays as it is. Asked again for the same, it gives the same volume."""
    from RadiomicsGSPLib.io.dicom.series import with_headers

    request = f"{kind} {reading}"
    if (earlier := node.GetNodeReference(_CONVERTED)) and earlier.GetAttribute(_CONVERTED) == request:
        return earlier
    files = [file_of(uid) for uid in node.GetAttribute("DICOM.instanceUIDs").split()]
    if not all(file and Path(file).is_file() for file in files):
        raise InputError(f"The files of '{node.GetName()}' are no longer in the DICOM database. {_RELOAD}")
    loaded = replace(volumes.image_of(node), notes=())
    image = with_headers(loaded, files, suv=kind, options=reading)
    if not _holds(loaded.array, files[len(files) // 2]):
        raise InputError(f"The values of '{node.GetName()}' are no longer those of its DICOM files. {_RELOAD}")
    result = volumes.add_volume(node.GetScene(), image, f"{node.GetName()} ({kind})")
    result.SetAndObserveTransformNodeID(node.GetTransformNodeID())
    result.SetAttribute(_CONVERTED, request)
    node.SetNodeReferenceID(_CONVERTED, result.GetID())
    return result


def _holds(array: np.ndarray, file: str) -> bool:
    """Whether some slice has the sum of this file's. A copy that was scaled to SUV by hand keeps the UIDs too."""
    import SimpleITK

    expected = SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(file)).sum(dtype=float)
    return bool(np.isclose(array.sum(axis=(0, 1), dtype=float), expected, rtol=1e-5, atol=0).any())
