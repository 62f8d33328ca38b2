"""The first half of the workbench: choosing images, and segmenting them."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from RadiomicsGSPLib.core.errors import InputError, suggest
from RadiomicsGSPLib.core.image import Image, Region
from RadiomicsGSPLib.core.notes import Flag
from RadiomicsGSPLib.core.units import SUV_UNITS
from RadiomicsGSPLib.io.options import DEFAULTS, ReadOptions

from . import loading, origins, patients, segments, space, storage, views, volumes, windows
from . import suv as dicom_suv
from .lesions import other_scan
from .space import Node
from .state import LEAVING, State, patients_nodes
from .words import tr as _

ROLES = ("pet", "ct")
_EDITOR = "vtkMRMLSegmentEditorNode"


class Images:
    """A PET and a CT (or MR), either of which may be absent, and the segmentation that is being drawn."""

    def __init__(self, scene: Any, file_of: Callable[[str], str] = lambda uid: "") -> None:
        """``file_of`` looks up a DICOM instance's file."""
        self.scene, self.state, self._file_of = scene, State(scene), file_of

    @property
    def pet(self) -> Node | None:
        return self.state.reference("pet")

    @property
    def ct(self) -> Node | None:
        return self.state.reference("ct")

    @property
    def segmentation(self) -> Node | None:
        return self.state.reference("segmentation")

    @property
    def chosen(self) -> set[Node]:
        return set(filter(None, (self.pet, self.ct)))

    def inputs(self) -> list[Path]:
        """The files behind every volume and segmentation of the scene. None of them is ever written over."""
        kinds = ("vtkMRMLVolumeNode", "vtkMRMLSegmentationNode")
        nodes = [node for kind in kinds for node in storage.nodes_of(self.scene, kind)]
        return [path for node in nodes for path in origins.files_of(node, self._file_of)]

    def role(self, choice: str) -> str:
        """Which image is drawn on (``draw``) or measured (``measure``): the chosen one, if it is there."""
        chosen = self.state.record("roles").get(choice, "pet")
        return next((role for role in (chosen, *ROLES) if self.state.reference(role)), "pet")

    def volume(self, role: str) -> Node:
        """The image in a role; a PET from Slicer's DICOM module is first converted to SUV."""
        if role not in ROLES:
            raise InputError(f"'{role}' is not an image. {suggest(role, ROLES)}")
        if role == "pet" and self.pet and dicom_suv.needs_conversion(self.pet):
            self.convert_to_suv()
        if (node := self.state.reference(role)) is None:
            raise InputError(f"There is no {role.upper()}. Choose or load one first.")
        return node

    def use(self, **nodes: Node | None) -> None:
        """Choose nodes of the scene as ``pet``, ``ct`` and ``segmentation``.

        Another PET means another patient. The last one's CT, segments and results are put aside, and come back
        together when that PET is chosen again. A segmentation that names no image joins the one that is drawn on.
        """
        for role in nodes.keys() - {*ROLES, "segmentation"}:
            raise InputError(f"'{role}' cannot be chosen. {suggest(role, (*ROLES, 'segmentation'))}")
        before = self.chosen
        with suppress(ModuleNotFoundError):  # before our packages are installed, it waits for Compute
            consult_files(nodes.values())
        self._follow_patient(nodes.get("pet", self.pet), nodes.get("ct", self.ct))
        for role in nodes.keys() & ROLES:
            self.state.refer(role, nodes[role])
        node = nodes.get("segmentation", self.segmentation)
        source, canvas = segments.drawn_on(node) if node else None, self.state.reference(self.role("draw"))
        if "segmentation" not in nodes and self.chosen == before:
            return
        if "segmentation" in nodes or source in self.chosen:
            self._select(node)
            for role in (role for role in ROLES if source and source is self.state.reference(role)):
                self.state.update("roles", draw=role)
        elif not (node and self.state.record("roles").get("waiting")):
            self._select(self._segmentation_on(canvas))
        unattached = self.segmentation is not None and segments.drawn_on(self.segmentation) is None
        if unattached and canvas:
            segments.attach(self.segmentation, canvas)
        self.state.update("roles", waiting=unattached and not canvas)

    def _follow_patient(self, pet: Node | None, ct: Node | None) -> None:
        """The CT stays only for a PET that joins it, or that DICOM says is of the same patient and examination."""
        image, last_ct = pet or ct, self.ct
        earlier = self.state.other_with(image)
        joins = self.pet is None and ct is not None and ct is last_ct and earlier is None
        if image is (self.pet or self.ct) or joins:
            return
        waiting = self.segmentation if self.state.record("roles").get("waiting") else None
        self.leave()
        if earlier:
            self.state.bring_back(earlier)
        elif waiting:
            self._select(waiting)
        if last_ct and not earlier and (pet is None or patients.of_one_examination(pet, last_ct)):
            self.state.refer("ct", last_ct)

    def leave(self) -> None:
        """Put the patient aside, with all that is theirs."""
        if self.chosen:
            self.scene.InvokeEvent(LEAVING)
        storage.disown(self.scene, "view.")
        for node in patients_nodes(self.state.node).values():
            if node.IsA("vtkMRMLDisplayableNode") and not node.IsA("vtkMRMLVolumeNode"):
                node.SetDisplayVisibility(False)
        self.state.put_aside()

    def close_patient(self) -> None:
        """Remove the patient's images, segments and results from the scene, and so free their memory."""
        nodes = {node for node in segments.segmentations(self.scene) if segments.drawn_on(node) in self.chosen}
        nodes |= set(patients_nodes(self.state.node).values())
        self.leave()
        for node in sorted(nodes, key=lambda node: node.IsA("vtkMRMLVolumeNode")):
            storage.remove(node)
        self.state.put_aside()  # which drops the records of those who have no image

    @property
    def selected(self) -> str:
        """The ID of the segment that is selected in the panel, or empty."""
        chosen, node = self.state.singleton(_EDITOR).GetSelectedSegmentID(), self.segmentation
        return chosen if node and chosen in segments.ids_of(node) else ""

    def select(self, segment_id: str) -> None:
        self.state.singleton(_EDITOR).SetSelectedSegmentID(segment_id)

    def go_to(self, segment_id: str) -> None:
        """Select a segment, and move the slices through it."""
        if (node := self.segmentation) and segment_id in segments.ids_of(node):
            self.select(segment_id)
            if not segments.is_empty(node, segment_id):
                views.cut_slices(self.scene, np.array(node.GetSegmentCenterRAS(segment_id)))

    def contours(self) -> tuple:
        """A cheap stamp that changes whenever a segment is added, removed or edited, also by Undo."""
        return contours_of(self.segmentation)

    def doubt(self) -> str:
        """Why what the user sees may not be the patient that would be measured; empty if all is well."""
        if origins.of_different_patients(self.chosen):
            return _("The PET and the CT are of different patients.")
        pet, ct = self.pet, self.ct
        for other in self.state.others() if pet and ct else ():
            own = other.GetNodeReference("pet")
            if own and other.GetNodeReference("ct") is ct and not patients.of_one_examination(pet, ct):
                return _("This CT belongs with another PET, '{name}'.").format(name=own.GetName())
        shown = [self.doubt_in_view(view) for view in storage.nodes_of(self.scene, "vtkMRMLSliceCompositeNode")]
        return shown[0] if shown and all(shown) else ""

    def doubt_in_view(self, composite: Node) -> str:
        """A warning if a slice view shows another image in place of ours, as it does after Slicer has loaded one."""
        ids = (composite.GetBackgroundVolumeID(), composite.GetForegroundVolumeID())
        layers = [node for each in ids if each and (node := self.scene.GetNodeByID(each))]
        if not (self.chosen and layers) or any(node in self.chosen or storage.role_of(node) for node in layers):
            return ""
        text = _(
            "The slices show '{name}', which is not the image in use. Under Patients, choose it or press Fused view."
        )
        return text.format(name=layers[0].GetName())

    def _select(self, segmentation: Node | None) -> None:
        """Only the segmentation that would be measured is left in view."""
        for node, visible in ((self.segmentation, False), (segmentation, True)):
            if node:
                node.SetDisplayVisibility(visible)
        self.state.refer("segmentation", segmentation)

    def _segmentation_on(self, volume: Node | None) -> Node | None:
        found = segments.segmentations(self.scene)
        found += filter(None, (self.state.reference(f"patient.drawn.{role}") for role in ROLES))
        return next((node for node in reversed(found) if volume and segments.drawn_on(node) is volume), None)

    def draw_on(self, role: str) -> Node:
        """Switch to the segmentation of the ``pet`` or the ``ct``. Each has its own, on its own voxels."""
        volume = self.volume(role)
        self.state.refer(f"patient.drawn.{self.role('draw')}", self.segmentation)  # to come back to, of several
        self.state.update("roles", draw=role)
        if not self.segmentation or segments.drawn_on(self.segmentation) is not volume:
            self._select(
                self._segmentation_on(volume) or segments.add_segmentation(volume, f"Lesions on {role.upper()}")
            )
        return self.segmentation

    def load(
        self,
        pet: str | Path | None = None,
        ct: str | Path | None = None,
        *,
        unit: str = "",
        suv: str = "SUV",
        reading: ReadOptions = DEFAULTS,
    ) -> None:
        """Start a study from volume files or DICOM folders.

        Parameters
        ----------
        pet, ct
            Either may be left out. The CT may be an MR.
        unit
            The unit of a PET file that names none, such as ``SUV``.
        suv
            What PET DICOM is converted to: ``SUV``, ``SUVlbm`` or ``SUVbsa``.
        reading
            Values that replace those of the PET's header.
        """
        loaded = [loading.read_file(pet, suv, reading, role="pet")] if pet else []
        loaded += [loading.read_file(ct, role="ct")] if ct else []
        self.use(pet=None, ct=None, segmentation=None)
        self.add(loaded)
        if unit in SUV_UNITS and self.pet and volumes.likely_role(self.pet) == "ct":
            self.close_patient()
            raise InputError("{path} is a CT or an MR, and not a PET in SUV.", code="not_suv", path=Path(pet or ""))
        if unit and self.pet and volumes.unit_is_open(self.pet):
            volumes.declare_unit(self.pet, unit)

    def load_demo(self) -> None:
        self.add(loading.read_demo())

    def add(self, loaded: Sequence[loading.Loaded]) -> None:
        """Put images into the scene and choose them. If that replaces one, the study is new and both are replaced."""
        nodes = [volumes.add_volume(self.scene, each.image, each.name) for each in loaded]
        chosen = self.assign(nodes, [each.role for each in loaded])
        if any(map(self.state.reference, chosen)) or origins.of_different_patients([*self.chosen, *chosen.values()]):
            self.leave()
        self.use(**chosen)
        for role in ("ct", "pet"):
            if role in chosen and (regions := loaded[nodes.index(chosen[role])].regions):
                self.add_regions(regions, role)
        for node, each in zip(nodes, loaded, strict=True):
            if each.regions and node not in self.chosen:  # they come into view when their image is chosen
                aside = segments.add_segmentation(node, f"Lesions on {each.name}")
                segments.add_regions(aside, each.regions, node)
                aside.SetDisplayVisibility(False)

    @staticmethod
    def assign(nodes: Sequence[Node], given: Sequence[str] = ()) -> dict[str, Node]:
        """Volumes by the role that they seem to have. One that gives no hint is taken for the PET."""
        roles = [
            role or volumes.likely_role(node) for node, role in zip(nodes, given or [""] * len(nodes), strict=True)
        ]
        chosen = {role: nodes[roles.index(role)] for role in ROLES if role in roles}
        return ({"pet": nodes[roles.index("")]} if "" in roles else {}) | chosen

    def convert_to_suv(self, kind: str = "SUV", reading: ReadOptions = DEFAULTS) -> None:
        """Replace a PET from Slicer's DICOM module by a new volume in SUV. Any other PET is left as it is."""
        if (raw := self.pet) and dicom_suv.needs_conversion(raw):
            node = dicom_suv.converted(raw, self._file_of, kind, reading)
            if self.state.other_with(node):
                self.use(pet=node)
            elif self.segmentation and segments.drawn_on(self.segmentation) is raw:
                segments.attach(self.segmentation, node)
            self.state.refer("pet", node)

    def declare_fwhm(self, fwhm: float | None, role: str = "") -> None:
        """State a scan's own resolution, which the setting ``resolution`` needs.

        Parameters
        ----------
        fwhm
            In mm. None takes it back.
        role
            ``pet`` or ``ct``; by default the image that is measured.
        """
        volumes.declare_fwhm(self.volume(role or self.role("measure")), fwhm)

    def fuse(self) -> None:
        """Show the PET in colour over the CT."""
        views.fuse(self.scene, self.volume("pet") if self.pet else None, self.ct)
        windows.apply(self.state)

    def set_windows(self, *, suv: float | None = None, ct: str | None = None) -> None:
        """Choose how the slices are shown, for this patient and the next ones.

        Parameters
        ----------
        suv
            The top of the PET's colour scale.
        ct
            ``soft_tissue``, ``lung``, ``bone`` or ``brain``.
        """
        windows.choose(self.state, suv, ct)

    def go_to_segments(self) -> str:
        """Move the slices through the middle of the last visible segment, if there is one; gives its ID."""
        node = self.segmentation
        ids = segments.ids_of(node, visible_only=True) if node else []
        if node and (drawn := [each for each in ids if not segments.is_empty(node, each)]):
            views.cut_slices(self.scene, np.array(node.GetSegmentCenterRAS(drawn[-1])))
            return drawn[-1]
        return ""

    def load_segments(
        self, source: str | Path, reading: ReadOptions = DEFAULTS, *, segments: Sequence[str | int] = ()
    ) -> list[str]:
        """Add the segments of a mask, and give their IDs. One that cannot be used is left out, with a warning.

        Parameters
        ----------
        source
            A label map, .seg.nrrd, RTSTRUCT or SEG.
        reading
            Says, for instance, to accept another frame of reference.
        segments
            Names or labels of the segments to add; by default all.
        """
        mask = loading.read_mask(source, self.canvases(), reading, segments)
        for reason in filter(None, [*mask.left_out, other_scan(mask.regions)]):
            warnings.warn(reason, stacklevel=2)
        return self.add_regions(mask.regions, mask.image)

    def canvases(self) -> dict[str, Image]:
        """The images by role, starting with the one that is drawn on."""
        roles = dict.fromkeys([self.role("draw"), *filter(self.state.reference, ROLES)])
        return {role: volumes.image_of(self.volume(role)) for role in roles}

    def add_regions(self, regions: Sequence[Region], role: str) -> list[str]:
        volume = self.volume(role)
        if regions and origins.is_of_another_patient(volume, regions[0].identifiers):
            doubt = Flag("The mask's patient ID is not the image's.", code="other_patient")
            regions = [replace(region, notes=(*region.notes, doubt)) for region in regions]
        return segments.add_regions(self.draw_on(role), regions, volume)

    def segment(self, ras: Sequence[float], method: str = "max41", name: str = "") -> str:
        """Add a segment for the PET lesion at a point, even if there is one; gives its ID. See also ``lesions``."""
        from RadiomicsGSPLib.segmentation import segment

        pet = self.volume("pet")
        region = segment(volumes.image_of(pet), method, space.from_world(ras, pet))
        node = self.segmentation or self.draw_on(self.role("draw"))
        return segments.add_region(node, region, pet, name, method=method, at=space.from_world(ras, node))


def contours_of(node: Node | None) -> tuple:
    if node is None:
        return ()
    source = node.GetSegmentation().GetSourceRepresentationName()
    layers = {each: segments.segment_of(node, each).GetRepresentation(source) for each in segments.ids_of(node)}
    return node.GetID(), *((each, layer.GetMTime() if layer else 0) for each, layer in layers.items())


def consult_files(nodes: Iterable[Node | None]) -> None:
    """So that what Slicer has read is measured as the command line would measure its files."""
    for node in nodes:
        if node:
            (segments if node.IsA("vtkMRMLSegmentationNode") else volumes).consult_file(node)
