"""The grey and colour scales of the slices. What the user sets holds for the next patients too."""

import slicer

from RadiomicsGSPLib.core.errors import InputError, suggest

from . import volumes
from .space import Node
from .state import State
from .words import tr as _

CT_WINDOWS = {"soft_tissue": (400, 40), "lung": (1500, -600), "bone": (1800, 400), "brain": (80, 40)}
"""Width and level in HU."""


def ct_titles() -> dict[str, str]:
    return {"soft_tissue": _("Soft tissue"), "lung": _("Lung"), "bone": _("Bone"), "brain": _("Brain")}


def choose(state: State, suv: float | None = None, ct: str | None = None) -> None:
    if suv is not None:
        if not suv > 0:
            raise InputError(f"The top of the PET's scale must be above 0, not {suv}.")
        if pet := state.reference("pet"):
            state.update("windows", pet=state.record("windows").get("pet", {}) | {volumes.unit_of(pet): suv})
    if ct is not None:
        if ct not in CT_WINDOWS:
            raise InputError(f"'{ct}' is not a CT window. {suggest(ct, CT_WINDOWS)}")
        state.update("windows", ct=ct)
    apply(state)


def apply(state: State) -> None:
    chosen, pet, ct = state.record("windows"), state.reference("pet"), state.reference("ct")
    if pet and (top := chosen.get("pet", {}).get(volumes.unit_of(pet))):
        set_window(pet, top, top / 2)
    if ct and "ct" in chosen and is_ct(ct):
        set_window(ct, *CT_WINDOWS[chosen["ct"]])


def set_window(volume: Node, width: float, level: float) -> None:
    volume.CreateDefaultDisplayNodes()
    with slicer.util.NodeModify(display := volume.GetDisplayNode()):
        display.SetAutoWindowLevel(False)
        display.SetWindowLevel(width, level)


def is_ct(volume: Node) -> bool:
    """And not an MR, which has no such windows."""
    data = volume.GetImageData()
    return volumes.unit_of(volume) == "HU" or bool(data and data.GetScalarRange()[0] < -100)


def top_of(pet: Node | None) -> float:
    return pet.GetDisplayNode().GetWindowLevelMax() if pet and pet.GetDisplayNode() else 0


def ct_window_of(ct: Node | None) -> str:
    """Empty if the user has dragged it to another."""
    display = ct.GetDisplayNode() if ct else None
    shown = (display.GetWindow(), display.GetLevel()) if display else None
    return next((name for name, window in CT_WINDOWS.items() if window == shown), "")
