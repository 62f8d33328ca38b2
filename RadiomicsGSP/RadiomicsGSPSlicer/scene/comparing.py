"""Several segmentation methods on one lesion: a preview of their contours, of which the user keeps some."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from RadiomicsGSPLib.core.errors import InputError
from RadiomicsGSPLib.core.notes import Flag

from . import segments, space, storage, volumes
from .words import tr as _
from .words import worded
from .workbench import Workbench

if TYPE_CHECKING:
    from RadiomicsGSPLib.cohort.methods import Comparison

_PREVIEW = "preview"


class MethodTrial:
    """A segment made by one click is segmented again from that click; any other is taken as the rough region."""

    def __init__(self, bench: Workbench, segment_id: str) -> None:
        from RadiomicsGSPLib.cohort.methods import compare_methods
        from RadiomicsGSPLib.core.settings import Settings

        if bench.segmentation is None or not segment_id or segments.is_empty(bench.segmentation, segment_id):
            raise InputError("Select a segment first: a lesion that you clicked, or a rough outline around one.")
        self.scene, self.pet, self.segmentation = bench.scene, bench.volume("pet"), bench.segmentation
        self._lesions, self._id = bench.lesions, segment_id
        image, region = volumes.image_of(self.pet), segments.region_of(self.segmentation, segment_id, self.pet)
        self.name, self._origin = region.name, segments.start_of(self.segmentation, segment_id)
        self.settings = Settings.load(**bench.state.record("settings.pet"), image=image)
        at = space.carried(self._origin["at"], self.segmentation, self.pet) if "at" in self._origin else None
        limits: dict[str, Any] = {
            "within": self._lesions.limit_of(segment_id),
            "avoid": self._lesions.others(segment_id),
        }
        self.run: Callable[..., Comparison] = partial(compare_methods, image, region, self.settings, at, **limits)
        """Takes ``progress``, and does not touch the scene."""

    @property
    def source(self) -> str:
        """Where each method starts, in words."""
        if "sphere" in self._origin:
            return _("Each method ran in the same sphere.")
        return _("Each method ran from the same click.") if self._origin else _("Each method ran inside the segment.")

    def remarks(self, comparison: "Comparison", method: str) -> str:
        """Why a method failed, or its doubts. Inside a drawn segment, meeting its border is to be expected."""
        if method in comparison.failures:
            return worded(comparison.failures[method])
        notes = comparison.regions[method].notes if method in comparison.regions else ()
        return worded(*(note for note in notes if isinstance(note, Flag)))

    def preview(self, comparison: "Comparison") -> dict[str, tuple[float, ...]]:
        """Outline each method's result in a segmentation that is never saved; gives their colours."""
        self.close()
        node = storage.own(self.scene, _PREVIEW, "vtkMRMLSegmentationNode", "Methods")
        node.SetSaveWithScene(False)
        display = segments.lay_on(node, self.pet).GetDisplayNode()
        display.SetVisibility2DFill(False)
        display.SetSaveWithScene(False)
        segments.add_regions(node, [replace(each, name=name) for name, each in comparison.regions.items()], self.pet)
        return {segment.GetName(): segment.GetColor() for segment in self._previews()}

    def _previews(self) -> list[space.Node]:
        nodes = storage.owned(self.scene, _PREVIEW)
        return [segments.segment_of(node, each) for node in nodes for each in segments.ids_of(node)]

    def highlight(self, method: str | None) -> None:
        """Show one method's contour, or all."""
        for node in storage.owned(self.scene, _PREVIEW):
            for each in segments.ids_of(node):
                visible = method in (None, segments.segment_of(node, each).GetName())
                node.GetDisplayNode().SetSegmentVisibility(each, visible)

    def keep(self, comparison: "Comparison", methods: Iterable[str]) -> list[str]:
        """Add these methods' results to the user's segmentation; gives their IDs."""
        self._lesions.before_change()
        return [
            segments.add_region(
                self.segmentation,
                comparison.regions[each],
                self.pet,
                f"{self.name} {each}",
                method=each,
                **self._origin,
            )
            for each in methods
        ]

    def use(self, comparison: "Comparison", method: str) -> None:
        """Give the segment this method's contour."""
        self._lesions.before_change()
        region = comparison.regions[method]
        segments.set_region(self.segmentation, self._id, region, self.pet, method=method, **self._origin)

    def close(self) -> None:
        storage.disown(self.scene, _PREVIEW)
