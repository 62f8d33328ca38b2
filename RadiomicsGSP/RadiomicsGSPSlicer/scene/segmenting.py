"""The workbench's commands for many lesions: finding, listing, importing and saving them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from RadiomicsGSPLib.core.errors import InputError, suggest
from RadiomicsGSPLib.core.image import Region

from . import exports, finding, loading, origins, segments, volumes
from .images import Images
from .outlining import Outlining
from .space import Node
from .thresholds import ThresholdDrag
from .words import tr as _

if TYPE_CHECKING:
    from RadiomicsGSPLib.segmentation.whole_body import Findings

IMPORTS = ("add", "replace", "apart")


class Segmenting(Images):
    before_change: Callable[[], None] = staticmethod(lambda: None)
    """The panel puts the editor's way of saving a state for Undo here."""

    @property
    def lesions(self) -> Outlining:
        """The chosen segmentation's segments on the PET, or on the CT if there is no PET."""
        node = self.segmentation or self.draw_on(self.role("draw"))
        return Outlining(node, self.volume("pet" if self.pet or not self.ct else "ct"), self.before_change)

    def rethreshold(self, segment_id: str, method: str) -> None:
        """Give a lesion another threshold, as the slider does.

        Parameters
        ----------
        segment_id
            The lesion.
        method
            Such as ``max50`` or ``suv3``.
        """
        ThresholdDrag(self.lesions, segment_id).move_to(method)

    @property
    def finding_choices(self) -> finding.Choices:
        return finding.Choices(**self.state.record("finding"))

    def may_hold_organs(self, node: Node) -> bool:
        """Whether a segmentation has segments, is not another patient's, and is not the one with the lesions."""
        source, ids = segments.drawn_on(node), segments.ids_of(node)
        others = {other.GetNodeReference(role) for other in self.state.others() for role in ("pet", "ct")}
        if not ids or (source and source in others - self.chosen):
            return False
        made_here = (segments.origin_of(node, each).keys() & {"method", "found"} for each in ids)
        return node is not self.segmentation or not any(made_here)

    @property
    def excluded_organs(self) -> tuple[Node | None, list[str]]:
        node = self.state.reference("patient.organs")
        ids = self.state.record("patient.organs").get("ids", [])
        return node, [each for each in ids if node and each in segments.ids_of(node)]

    def exclude_organs(self, node: Node | None, ids: Sequence[str] | None = None) -> None:
        """Choose what ``find_lesions`` leaves out for this patient.

        Parameters
        ----------
        node
            A segmentation, such as TotalSegmentator's. None takes the choice back.
        ids
            Of its segments; by default the brain, heart, kidneys, ureters and bladder.
        """
        self.state.refer("patient.organs", node)
        self.state.store(
            "patient.organs", {"ids": list(finding.usual_organs(node) if node and ids is None else ids or ())}
        )

    def search(self, choices: finding.Choices) -> Callable[[], "Findings"]:
        """The slow part of ``find_lesions``, for a thread. Lesions never go into the segmentation of the organs."""
        organs, ids = self.excluded_organs
        if self.draw_on("pet") is organs:
            self.use(segmentation=segments.add_segmentation(self.pet, "Lesions on PET"))
        return finding.search(self.lesions, choices, organs, ids)

    def find_lesions(self, method: str = "suv4", *, min_volume: float = 3.0, refine: str = "") -> list[str]:
        """Find all lesions of the PET, in place of the last search's; gives their IDs.

        Parameters
        ----------
        method
            A fixed SUV such as ``suv2.5``, or ``liver`` for the threshold of the liver or blood-pool reference.
        min_volume
            In ml.
        refine
            A method such as ``max41`` that outlines each lesion again.
        """
        found = self.search(finding.Choices(method, min_volume, refine))()
        return finding.keep(self.lesions, found.lesions)

    def has_segments_on(self, role: str) -> bool:
        """Whether importing a mask for this image would meet segments that are there already."""
        volume, node = self.volume(role), self.segmentation
        node = node if node and segments.drawn_on(node) is volume else self._segmentation_on(volume)
        return node is not None and not all(segments.is_empty(node, each) for each in segments.ids_of(node))

    def take_mask(self, mask: loading.LoadedMask, how: str = "add") -> list[str]:
        """``add`` a mask's segments to the image's, ``replace`` those, or keep them ``apart`` and hidden."""
        if how not in IMPORTS:
            raise InputError(f"'{how}' is not a way to import. {suggest(how, IMPORTS)}")
        node = self.draw_on(mask.image)
        if how == "apart":
            self.use(segmentation=segments.add_segmentation(self.volume(mask.image), _("Imported")))
            ids = self.add_regions(mask.regions, mask.image)
            self.use(segmentation=node)
            return ids
        self.before_change()
        if how == "replace":
            segments.remove(node, segments.ids_of(node))
        return self.add_regions(mask.regions, mask.image)

    def shown_regions(self, node: Node, volume: Node) -> list[Region]:
        """With names that may be shared."""
        every = segments.regions_of(node, volume).items()
        regions = [region for each, region in every if segments.is_shown(node.GetDisplayNode(), each)]
        names = exports.safe_names([region.name for region in regions], node, {volume, *self.chosen})
        return [replace(region, name=names[region.name]) for region in regions]

    def save_segments(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write the shown segments with their roles, methods and flags.

        Parameters
        ----------
        path
            ``.seg.nrrd``, or ``.dcm`` for a DICOM SEG. A SEG needs the image's DICOM files, and names the patient.
        overwrite
            Replace a file even if it is not an unchanged output of this method.
        """
        self.segments_output(path).write(overwrite=overwrite)

    def segments_output(self, path: str | Path) -> exports.Output:
        from RadiomicsGSPLib.io.writing import regions_file

        node = self.lesions.node
        volume = segments.drawn_on(node) or self.lesions.volume
        if not (regions := self.shown_regions(node, volume)):
            raise InputError(_("There is no shown segment to save."))
        read_from = sorted(set(origins.files_of(volume, self._file_of)) - set(origins.stored_files(volume)))
        image = replace(volumes.image_of(volume), files=tuple(read_from))
        return exports.Output(
            "Slicer's segments", [Path(path)], lambda: [regions_file(regions, image, Path(path))], self.inputs()
        )
