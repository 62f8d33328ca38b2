"""The worklist's patient in the scene: opening them, keeping a draft of each change, saving, and going on."""

from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any

from RadiomicsGSPLib.core.errors import InputError, suggest
from RadiomicsGSPLib.core.image import Region
from RadiomicsGSPLib.core.units import SUV_UNITS
from RadiomicsGSPLib.io.options import ReadOptions
from RadiomicsGSPLib.io.outputs import Content

from ..scene import origins, segments, space, storage, volumes
from ..scene.computing import Progress, segment_digest
from ..scene.images import ROLES, contours_of
from ..scene.space import Node
from ..scene.workbench import Workbench
from . import documents
from .examinations import Examination, Source
from .folder import FIRST_READER, Worklist, open_worklist
from .readers import compare_readers
from .reading import Opened, read_examination
from .work import Mask, Work

_SHARED = ("settings.pet", "settings.ct", "roles", "windows")
"""The scene's records that a worklist keeps."""


@dataclass
class _Visit:
    """The examination that is loaded. It is not saved with the scene, whose segments may one day be the older ones."""

    examination: Examination
    work: Work
    sources: dict[str, Source]
    nodes: dict[str, Node]
    voxels: dict[str, str]
    """Each image's digest as it was read."""
    stamp: Any = None
    content: Any = None
    """As on disk. ``stamp`` is cheaper, and may change while this does not."""
    results: str = ""
    """As on disk, too."""


class Working(Workbench):
    _visit: _Visit | None = None

    def open_worklist(
        self,
        scans: str | Path,
        folder: str | Path | None = None,
        *,
        reader: str = FIRST_READER,
        contours: bool | None = None,
        progress: Progress | None = None,
    ) -> Worklist:
        """List the patients of a folder, or take up the work on them again.

        Parameters
        ----------
        scans
            DICOM files in any layout, or volumes whose paths say what they are; or the folder of a worklist.
        folder
            Where the work is kept; by default beside the scans, as ``<scans>-worklist``.
        reader
            Each reader sees only their own segments.
        contours
            Whether a new patient starts with the contours that lie among the scans. By default as last time, or not.
        progress
            Called with the files read and their total. It may raise to cancel.
        """
        worklist = open_worklist(Path(scans), Path(folder) if folder else None, reader, contours, progress)
        self.use_worklist(worklist)
        return worklist

    def use_worklist(self, worklist: Worklist | None) -> None:
        """Close the last worklist's patient, and take on this one's settings."""
        self.end_visit()
        self.worklist = worklist
        for name, record in worklist.choices.get("panel", {}).items() if worklist else ():
            self.state.store(name, record)

    @property
    def examination(self) -> Examination | None:
        """The worklist's line that is on screen."""
        visit = self._visit
        return visit.examination if visit and (self.pet or self.ct) is next(iter(visit.nodes.values())) else None

    @property
    def is_saved(self) -> bool:
        """Whether the patient on screen is one of the worklist who is done."""
        return self.examination is not None and self._listed().statuses[self.examination.key].is_done

    def _listed(self) -> Worklist:
        if self.worklist is None:
            raise InputError("There is no worklist. Open one first.")
        return self.worklist

    def open_patient(
        self, patient: int | str | None = None, *, series: str = "", reading: ReadOptions | None = None
    ) -> None:
        """Load a patient of the worklist with their segments. The one before is kept as a draft, and freed.

        Parameters
        ----------
        patient
            The line, counted from 0, or the patient's ID; by default the first who is not done.
        series
            The description or UID of the PET to use, if the examination has several.
        reading
            Values that replace those of the PET's header. They are kept with the patient.
        """
        worklist = self._listed()
        examination = _find(worklist, patient)
        self.end_visit()
        self.begin_visit(read_examination(worklist, examination, series, reading=reading))

    def begin_visit(self, opened: Opened) -> None:
        worklist = self._listed()
        self.end_visit()
        self.leave()
        self.add(list(opened.images.values()))
        self.state.store("patient.name", {"pseudonym": opened.examination.patient})
        nodes = {role: self.volume(role) for role in opened.images}
        for role, node in nodes.items():
            if not volumes.unit_of(node) and (unit := worklist.choices.get("units", {}).get(role)):
                volumes.declare_unit(node, unit)
        for mask, regions in reversed(opened.masks):
            node = segments.add_segmentation(nodes[mask.role], mask.name)
            for region, segment_id in zip(regions, segments.add_regions(node, regions, nodes[mask.role]), strict=True):
                if region.label in mask.hidden:
                    node.GetDisplayNode().SetSegmentVisibility(segment_id, False)
            self.use(segmentation=node)
        voxels = {role: self.voxel_digest(node) for role, node in nodes.items()}
        self._visit = visit = _Visit(opened.examination, opened.work, opened.sources, nodes, voxels)
        if opened.results:
            self.take_up(opened.results)
            visit.results = self.state.text("results")
        if opened.is_stored:
            visit.stamp, visit.content = self._stamp(visit), self._content(visit)
        self.keep_draft()

    def end_visit(self, *, discard: bool = False) -> None:
        """Keep a draft of the worklist's patient, or ``discard`` it, and take them out of the scene."""
        if (visit := self._visit) is None:
            return
        role, main = next(iter(visit.nodes.items()))
        if self.examination is None and self.scene.IsNodePresent(main):  # the user has gone to another scan since
            self.use(**{"pet": None} | {role: main})
        if discard:
            self._listed().discard_draft(visit.examination, visit.work)
        else:
            self.keep_draft()
        is_open, self._visit = self.examination is not None, None
        if is_open:
            self.close_patient()
        for node in visit.nodes.values():
            if self.scene.IsNodePresent(node):
                storage.remove(node)

    def keep_draft(self) -> bool:
        """Write what has changed, so that a crash loses nothing; says whether anything had. It is cheap if not."""
        visit = self._visit
        if visit is None or self.examination is None:
            return False
        stamp = self._stamp(visit)
        if changed := stamp != visit.stamp and self._content(visit) != visit.content:
            self._store(visit, final=False)
        visit.stamp = stamp
        self._keep_results(visit)
        return changed

    def _keep_results(self, visit: _Visit) -> None:
        if (text := self.state.text("results")) != visit.results:
            documents.writer().write([(self._listed().results_file(visit.examination), text.encode())])
            visit.results = text

    def save_patient(self) -> Work:
        """Save the segments of the worklist's patient as done. ``worklist.update_table`` then writes their rows."""
        from RadiomicsGSPLib.extraction.deriving import wanted_channel

        worklist, visit = self._listed(), self._visit
        if visit is None or self.examination is None:
            raise InputError("The scan on screen is not the worklist's. Open a patient of the list.")
        role = self.role("measure")
        volume, shared = self.volume(role), {name: self.state.record(name) for name in _SHARED}
        if self.visible_regions(volume):
            self._check_measurable(visit, role)
            settings = worklist.choices.get("settings", {}) | {_channel(visit, role): self.settings.to_dict()}
            units = {each: volumes.unit_of(node) for each, node in visit.nodes.items() if volumes.unit_is_open(node)}
            suv = {"suv": unit} if self.pet and (unit := volumes.unit_of(self.pet)) in SUV_UNITS else {}
            wanted = self.state.record("roles").get("measure", "pet")
            both = wanted_channel(volumes.image_of(volume), self.settings) is not None
            measure = [wanted, *(other for other in ROLES if both and other != wanted)]
            worklist.choose(settings=settings, measure=measure, panel=shared, units=units, **suv)
        self._store(visit, final=True)
        self._keep_results(visit)
        return visit.work

    def save_and_next(self, progress: Progress | None = None) -> bool:
        """Save the patient with their rows, free their images, and load the next; says whether there was one.

        Parameters
        ----------
        progress
            Called with the scans that are measured and their total.
        """
        worklist, done = self._listed(), self.examination
        self.save_patient()
        self.end_visit()
        worklist.update_table(progress)
        if following := worklist.next_after(done):
            self.begin_visit(read_examination(worklist, following))
        return following is not None

    def compare_readers(self, progress: Progress | None = None, *, overwrite: bool = False) -> Path:
        """Write one table of every reader's saved work, for ``robustness`` by ``reader``; gives its path.

        Parameters
        ----------
        progress
            Called with the scans that are measured and their total.
        overwrite
            Replace that table and its manifest even if they were edited.
        """
        return compare_readers(self._listed(), progress, overwrite=overwrite)

    def _check_measurable(self, visit: _Visit, role: str) -> None:
        """The table is measured from the files, so it must find there what the screen shows."""
        volume, drawn = self.volume(role), visit.nodes[self._segmentations(visit)[0][1]]
        if role not in visit.nodes or volume is not visit.nodes[role]:
            raise InputError(f"'{volume.GetName()}' is not the worklist's image, so its table cannot measure it.")
        if not (unit := volumes.unit_of(volume)):
            raise InputError("The image's file does not name its unit. Choose it under Patients.", code="no_unit")
        if self.settings.unit not in (unit, "any"):
            raise InputError(
                f"The image is in {unit}, and the settings for {self.settings.unit}. Choose others under Results."
            )
        if volume.GetParentTransformNode() is not drawn.GetParentTransformNode():
            raise InputError("The PET and the CT are under different transforms. Draw on the image that is measured.")

    def _segmentations(self, visit: _Visit) -> list[tuple[Node, str]]:
        """Each with the role of its image; the chosen one first."""
        roles = {node: role for role, node in visit.nodes.items()}
        nodes = segments.segmentations(self.scene)
        nodes = [node for node in nodes if node is self.segmentation or segments.drawn_on(node) in roles]
        nodes.sort(key=lambda node: node is not self.segmentation)
        return [(node, roles.get(segments.drawn_on(node), next(iter(visit.nodes)))) for node in nodes]

    def _stamp(self, visit: _Visit) -> Any:
        return [origins.origin_of(node).get("fwhm") for node in visit.nodes.values()], [
            (
                contours_of(node),
                segments.ids_of(node, visible_only=True),
                [segments.segment_of(node, each).GetMTime() for each in segments.ids_of(node)],
                space.between(node, visit.nodes[role]).TransformPoint(1, 20, 300),
            )
            for node, role in self._segmentations(visit)
        ]

    def _content(self, visit: _Visit) -> Any:
        found = []
        for node, role in self._segmentations(visit):
            visible = segments.ids_of(node, visible_only=True)
            regions = segments.regions_of(node, visit.nodes[role])
            found += [(role, each in visible, region.name, segment_digest(region)) for each, region in regions.items()]
        return sorted(found)

    def _store(self, visit: _Visit, *, final: bool) -> None:
        for role, node in visit.nodes.items():
            if self.scene.IsNodePresent(node) and self.voxel_digest(node) != visit.voxels[role]:
                raise InputError(
                    f"'{node.GetName()}' was changed or moved after it was loaded, so the segments would not fit its "
                    "files. Undo that, or choose 'Discard changes'."
                )
        masks, files = list[Mask](), dict[str, Content]()
        for node, role in self._segmentations(visit):
            stem = f"{visit.examination.key}-{len(masks) + 1}" if masks else visit.examination.key
            mask, own = _mask_files(node, role, visit.nodes[role], stem, counts=node is self.segmentation)
            if own:
                masks.append(mask)
                files |= own
        images = {}
        for number, (role, node) in enumerate(visit.nodes.items()):
            fwhm = origins.origin_of(node).get("fwhm")
            reading = ({} if number else visit.work.reading) | ({"fwhm": fwhm} if fwhm else {})
            images[role] = {"path": visit.sources[role].path, "channel": _channel(visit, role), "reading": reading}
        work = replace(visit.work, masks=masks, images=images, lesions=self.lesion_count())
        visit.work = self._listed().store(visit.examination, work, files, final=final)
        visit.stamp, visit.content = self._stamp(visit), self._content(visit)


def _channel(visit: _Visit, role: str) -> str:
    return visit.sources[role].channel or ("pet" if volumes.unit_of(visit.nodes[role]) in SUV_UNITS else "image")


def _mask_files(node: Node, role: str, volume: Node, stem: str, *, counts: bool) -> tuple[Mask, dict[str, Content]]:
    """No label is a segment's name, since a manifest would take it for that."""
    from RadiomicsGSPLib.io.writing import regions_file

    regions, counted = segments.regions_of(node, volume), segments.ids_of(node, visible_only=True) if counts else []
    names = {region.name for region in regions.values()}
    labels = dict(zip(regions, (number for number in count(1) if str(number) not in names), strict=False))
    measured, others = f"{stem}.seg.nrrd", f"{stem}-not-counted.seg.nrrd"
    parts: dict[str, list[Region]] = {}
    for each, region in regions.items():
        parts.setdefault(measured if each in counted else others, []).append(replace(region, label=labels[each]))
    files = {name: regions_file(own, volumes.image_of(volume), Path(name))[1] for name, own in parts.items()}
    hidden = [label for each, label in labels.items() if not segments.is_shown(node.GetDisplayNode(), each)]
    measured, others = (name if name in files else "" for name in (measured, others))
    return Mask(node.GetName(), role, measured, others, hidden), files


def _find(worklist: Worklist, patient: int | str | None) -> Examination:
    listed = worklist.examinations
    if isinstance(patient, int):
        if not 0 <= patient < len(listed):
            raise InputError(f"The worklist has the lines 0 to {len(listed) - 1}, and no line {patient}.")
        return listed[patient]
    if patient is None:
        if first := worklist.next_after():
            return first
        raise InputError("Every patient of the worklist is done.")
    found = [index for index, each in enumerate(listed) if patient in (each.patient_id, each.patient)]
    if not found:
        raise InputError(f"The worklist has no '{patient}'. {suggest(patient, [each.patient_id for each in listed])}")
    if len(found) > 1:
        raise InputError(f"'{patient}' has several examinations. Give one of the lines {found}.")
    return listed[found[0]]
