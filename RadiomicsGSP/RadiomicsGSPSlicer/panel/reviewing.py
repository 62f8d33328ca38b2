"""Going through a scan's lesions: the list, the MIP, and the buttons and keys that act on what is selected."""

from collections.abc import Callable
from typing import Any

import numpy as np
import qt
import slicer
from slicer.i18n import tr as _

from RadiomicsGSPLib.core.errors import InputError

from .. import wheels
from ..installing import install_with_consent
from ..scene import pointing, roles, space, suv, volumes, windows
from ..scene.lesions import Listing
from ..scene.mip import Projector
from ..scene.workbench import Workbench
from . import layouts, mip, widgets
from .lesion_list import LesionList


class Review:
    def __init__(self, bench: Workbench, notice: widgets.Notice, outline_at: Callable[[np.ndarray], None]) -> None:
        """``outline_at`` does what a click on a point in RAS does."""
        self.bench, self._notice, self._outline_at = bench, notice, outline_at
        self._projector: tuple[Any, Projector | None] = (None, None)
        self._drawn: Listing | None = None
        self.list, self.mip = LesionList(lambda: bench.lesions, self.go_to, notice), mip.MipView(self._mip_clicked)
        layouts.fill(layouts.ONE_SCAN, self.mip.widget)
        self.role = widgets.combo(_("What the selected segments are. Only lesions count in the totals."))
        self.role.connect("activated(int)", notice.guard(self._set_role))
        self.keys: list[Any] = []
        self.normal = self._button(_("Normal"), _("Remove as normal uptake, or restore"), self._toggle, "X")
        self.split = self._button(_("Split"), _("Cut in two at the deepest valley"), self._split, "S")
        self.merge = self._button(_("Merge"), _("Join the selected segments"), self._merge, "M")
        self.delete = self._button(_("Delete"), _("Delete the selected segments"), self._delete, "Del")
        self.new = self._button(_("New"), _("An empty segment to draw in"), lambda: self.select([bench.lesions.add()]))
        self._key("A", self._add_at_mouse)
        self.buttons = widgets.row(self.role, self.normal, self.split, self.merge, self.delete, self.new, stretch=[0])

    def _button(self, text: str, tip: str, action: Callable[[], Any], key: str = "") -> Any:
        button = qt.QToolButton()
        button.text = text
        button.toolTip = widgets.tooltip(_("{tip} (key {key})").format(tip=tip, key=key) if key else tip)
        if len(key) == 1:
            button.text = f"{text} ({key})"
        button.connect("clicked()", self._notice.guard(lambda: install_with_consent() and action()))
        if key:
            self._key(key, action)
        return button

    def _key(self, key: str, action: Callable[[], None]) -> None:
        shortcut = qt.QShortcut(qt.QKeySequence(key), slicer.util.mainWindow())
        shortcut.enabled = shortcut.autoRepeat = False
        shortcut.connect("activated()", self._notice.guard(action))
        self.keys.append(shortcut)

    def use_keys(self, wanted: bool) -> None:
        for shortcut in self.keys:
            shortcut.enabled = wanted

    def _listing(self) -> Listing | None:
        bench = self.bench
        if not (bench.segmentation and bench.chosen) or wheels.missing():
            return None
        return None if bench.pet and suv.needs_conversion(bench.pet) else bench.lesions.listing()

    def refresh(self) -> None:
        listing, current = self._listing(), self.bench.selected
        self.list.show(listing)
        if listing:
            self.bench.lesions.colour_by_role()
        if current not in self.list.selected:
            self.list.select([current])
        if self.mip.widget.visible:
            self._draw(listing)
        self._mark()

    def forget(self) -> None:
        """The last patient's picture goes at once, and its memory with it."""
        self._projector, self._drawn = (None, None), None
        self.mip.show(None)
        self.mip.turn_to(0)
        self.list.show(None)

    def _draw(self, listing: Listing | None) -> None:
        pet = self.bench.pet
        key = pet and (pet.GetID(), pet.GetImageData().GetMTime(), volumes.voxels_of(pet)[1].tobytes())
        if key != self._projector[0]:
            self._projector = (key, Projector(volumes.image_of(pet)) if pet else None)
        elif listing is self._drawn:
            return
        self._drawn = listing
        self.mip.show(self._projector[1], listing.shapes() if listing else ())

    def _mark(self) -> None:
        selected, listing = self.list.selected, self._listing()
        kinds = {listing.lines[each].kind for each in selected if each in listing.lines} if listing else set()
        choices = [(title, kind) for kind, title in roles.titles().items()]
        widgets.fill(self.role, choices)
        self.role.currentIndex = self.role.findData(kinds.pop()) if len(kinds) == 1 else -1
        for control in (self.role, self.normal, self.split, self.delete):
            control.enabled = bool(selected)
        self.merge.enabled, self.new.enabled = len(selected) > 1, bool(self.bench.chosen)
        self.mip.mark(windows.top_of(self.bench.pet) or 1, selected)

    def select(self, ids: list[str]) -> None:
        self.list.show(self._listing())
        self.list.select(ids)
        self.bench.select(ids[-1] if ids else "")
        self.refresh()

    def go_to(self, segment_id: str) -> None:
        if self._notice.kind == "error":
            self._notice.clear()
        self.bench.select(segment_id)
        if (ras := self.bench.lesions.place_of(segment_id)) is not None:
            pointing.point_at(self.bench.scene, ras)
        self._mark()

    def _mip_clicked(self, ids: list[str], point: np.ndarray | None, adding: bool) -> None:
        selected = self.list.selected if adding else []
        if ids and set(ids) <= set(selected):
            self.select([each for each in selected if each not in ids])
        elif ids:
            self.list.select([*selected, *ids])
            self.go_to(ids[-1])
        elif point is not None:
            pointing.point_at(self.bench.scene, space.to_views(point, self.bench.pet))
            self._notice.show(_("To outline it, click it in a slice, or point at it and press A."))

    def _set_role(self) -> None:
        self.bench.lesions.set_role(self.list.selected, widgets.value(self.role))
        self.refresh()

    def _toggle(self) -> None:
        self.bench.lesions.toggle_normal(self.list.selected)
        self.refresh()

    def _split(self) -> None:
        self.select(self.bench.lesions.split(self.bench.selected)[-1:])

    def _merge(self) -> None:
        self.select([self.bench.lesions.merge(self.list.selected)])

    def _delete(self) -> None:
        self.bench.lesions.delete(self.list.selected)
        self.refresh()

    def _add_at_mouse(self) -> None:
        ras, crosshair = np.zeros(3), pointing.crosshair(self.bench.scene)
        if (point := self.mip.pointed_at()) is not None:
            ras = space.to_views(point, self.bench.pet)
            pointing.point_at(self.bench.scene, ras)
        elif not (crosshair and crosshair.GetCursorPositionRAS(ras)):
            raise InputError(_("Point at the lesion in the MIP or in a slice, and then press A."))
        self._outline_at(ras)
        self.refresh()
