"""Several segmentation methods on one lesion: a preview of their contours, of which the user keeps some."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING

from RadiomicsGSPLib.core.errors import InputError

from . import segments, space, storage, volumes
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
        image, region = volumes.image_of(self.pet), segments.region_of(self.segmentation, segment_id, self.pet)
        self.name, self.click = region.name, segments.origin_of(self.segmentation, segment_id).get("at")
        self.settings = Settings.load(**bench.state.record("settings.pet"), image=image)
        at = space.carried(self.click, self.segmentation, self.pet) if self.click else None
        self.run: Callable[..., Comparison] = partial(compare_methods, image, region, self.settings, at)
        """Takes ``progress``, and does not touch the scene."""

    def preview(self, comparison: "Comparison") -> dict[str, tuple[float, ...]]:
        """Outline each method's result in a segmentation that is never saved; gives their colours."""
        self.close()
        node = storage.own(self.scene, _PREVIEW, "vtkMRMLSegmentationNode", "Methods")
        node.SetSaveWithScene(False)
        display = segments.lay_on(node, self.pet).GetDisplayNode()
        display.SetVisibility2DFill(False)
        display.SetSaveWithScene(False)
        for method, region in comparison.regions.items():
            segments.add_region(node, region, self.pet, method)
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
        origin = {"at": self.click} if self.click else {}
        return [
            segments.add_region(
                self.segmentation, comparison.regions[each], self.pet, f"{self.name} {each}", method=each, **origin
            )
            for each in methods
        ]

    def close(self) -> None:
        storage.disown(self.scene, _PREVIEW)
