"""Everything that the panel does, for scripts too: images and segments in; features, views and reports out."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from RadiomicsGSPLib.core.errors import InputError, RadiomicsError
from RadiomicsGSPLib.core.image import Image, Region

from . import exports, loading, origins, patients, segments, volumes
from .computing import Computation, Progress, segment_digest
from .follow_up import FollowUp
from .images import consult_files
from .inspecting import Inspecting
from .results import FORMAT, Results
from .space import Node
from .studying import Studying

if TYPE_CHECKING:
    from RadiomicsGSPLib.core.settings import Settings

    from ..worklist.folder import Worklist


class Workbench(Inspecting, FollowUp, Studying):
    def __init__(self, scene: Any, file_of: Callable[[str], str] = lambda uid: "") -> None:
        super().__init__(scene, file_of)
        self._digests: dict[str, tuple[Any, str]] = {}
        self._results: tuple[Any, Results | None] = (None, None)
        self.worklist: Worklist | None = None

    def use(self, **nodes: Node | None) -> None:
        """Results of an image that is no longer chosen are dropped, lest they pass for the next patient's."""
        super().use(**nodes)
        if self.state.reference("measured.volume") not in self.chosen and self.state.record("results", FORMAT):
            self.clear_views()
            self.state.store("results", {}, FORMAT)
            self.state.refer("measured.volume", None)

    def add(self, loaded: Sequence[loading.Loaded]) -> None:
        """A cohort's row brings its settings with it."""
        super().add(loaded)
        for each in loaded:
            if each.settings:
                preset = loading.preset_of(each.settings, self.measured_image())
                self.configure(preset, None if preset else each.settings)

    def load_row(self, table: str | Path, index: int) -> None:
        """Start a study from the image, segment and settings behind a row of a cohort's table.

        Parameters
        ----------
        table
            A table that a batch wrote, with its other files beside it.
        index
            The row, counted from 0.
        """
        from RadiomicsGSPLib.io.tables import read_table

        loaded = loading.read_row(read_table(table), index)
        self.use(pet=None, ct=None, segmentation=None)
        self.add(loaded)

    def measure_on(self, role: str) -> None:
        """Measure the ``pet`` or the ``ct``, wherever the segments were drawn."""
        self.volume(role)
        self.state.update("roles", measure=role)

    @property
    def choice(self) -> dict[str, Any]:
        """The ``preset`` or the ``settings`` for the measured image; with neither, its unit chooses."""
        return self.state.record(f"settings.{self.role('measure')}")

    @property
    def settings(self) -> "Settings":
        from RadiomicsGSPLib.core.settings import Settings

        return Settings.load(**self.choice, image=self.measured_image())

    def measured_image(self) -> Image | None:
        node = self.state.reference(self.role("measure"))
        return volumes.image_of(node) if node else None

    def configure(
        self, preset: str | None = None, settings: Any = None, overrides: Mapping[str, Any] | Sequence[str] = ()
    ) -> None:
        """Choose the measured image's settings.

        Parameters
        ----------
        preset, settings, overrides
            As for ``Settings.load``.
        """
        from RadiomicsGSPLib.core.settings import Settings

        resolved = Settings.load(preset, settings, overrides, self.measured_image())
        choice = {"settings": resolved.to_dict()} if settings is not None or overrides else {"preset": preset}
        self.state.store(f"settings.{self.role('measure')}", choice)

    @property
    def uncertainty(self) -> bool:
        """Whether each value gets an error bar."""
        return self.state.record("measuring").get("uncertainty", False)

    @uncertainty.setter
    def uncertainty(self, wanted: bool) -> None:
        self.state.update("measuring", uncertainty=bool(wanted))

    def compute(self, progress: Progress | None = None, *, uncertainty: bool | None = None) -> Results:
        """Measure the visible segments, and keep the results in the scene.

        Parameters
        ----------
        progress
            Called with the steps done and their total. It may raise to cancel.
        uncertainty
            Sets the tick for error bars, which adds ``<column>_sd`` for each feature. By default it stays as it is.
        """
        if uncertainty is not None:
            self.uncertainty = uncertainty
        computation = self.computation()
        results = computation.run(progress)
        self.keep(computation, results)
        return results

    def computation(self, role: str = "", settings: "Settings | None" = None) -> Computation:
        """By default of the measured image, with its settings."""
        volume, node = self.volume(role or self.role("measure")), self.segmentation
        consult_files([volume, node])
        if not (regions := self.visible_regions(volume)) or node is None:
            raise InputError("There is no visible segment to measure. Click on a lesion, draw one, or show one.")
        settings = settings or self.settings
        image = volumes.image_under(volume, settings)
        pseudonyms, digest = origins.pseudonyms_of(volume), self._image_digest(volume, settings)
        ids, other = (volume.GetID(), node.GetID()), self.other_image(image, settings)
        return Computation(image, regions, settings, self.uncertainty, pseudonyms, digest, *ids, other)

    def visible_regions(self, volume: Node) -> dict[str, Region]:
        node = self.segmentation
        ids = segments.ids_of(node, visible_only=True) if node else []
        regions = segments.regions_by_id(node, ids, volume) if ids else {}
        return {each: region for each, region in regions.items() if region.mask.size}

    def lesion_count(self) -> int:
        """Of the segments that Compute would measure."""
        volume = self.pet or self.ct
        return sum(region.role == "lesion" for region in self.visible_regions(volume).values()) if volume else 0

    def voxel_digest(self, volume: Node) -> str:
        array, affine = volumes.voxels_of(volume)
        key = (volume.GetImageData().GetMTime(), affine.tobytes())
        if key != self._digests.get(volume.GetID(), [None])[0]:
            self._digests[volume.GetID()] = key, volumes.digest(array, affine)
        return self._digests[volume.GetID()][1]

    def _image_digest(self, volume: Node, settings: "Settings") -> str:
        """With the other image's, if the derived regions are made from that."""
        digest, fwhm = f"{volumes.unit_of(volume)} {self.voxel_digest(volume)}", origins.origin_of(volume).get("fwhm")
        if settings.derived and settings.regions_from in ("pet+ct", "pet" if volume is self.ct else ""):
            digest += "".join(f" {self.voxel_digest(other)}" for other in self.chosen - {volume})
        return f"{digest} {fwhm:g}" if fwhm else digest

    def keep(self, computation: Computation, results: Results) -> None:
        if (volume := self.scene.GetNodeByID(computation.volume_id)) not in self.chosen:
            raise InputError("The image was replaced or deleted while it was being measured. Compute again.")
        self._store_results(results, volume, self.scene.GetNodeByID(computation.segmentation_id))

    def take_up(self, results: Results) -> None:
        """Keep the results of an earlier sitting, if their image and all their segments are here, voxel for voxel."""
        digests, node = dict(results.digests), self.segmentation
        image = digests.pop("")
        volume = next((each for each in self.chosen if self._image_digest(each, results.settings) == image), None)
        if not (node and volume):
            return
        alike = defaultdict(list)
        for each, region in segments.regions_of(node, volume).items():
            alike[segment_digest(region)].append(each)
        ids = {old: alike[digest].pop(0) for old, digest in digests.items() if alike[digest]}
        if len(ids) == len(digests):
            self._store_results(results.with_ids(ids), volume, node)

    def _store_results(self, results: Results, volume: Node, segmentation: Node) -> None:
        self.clear_views()
        self.state.refer("measured.volume", volume)
        self.state.refer("measured.segmentation", segmentation)
        self.state.store("results", results.to_record(), FORMAT)

    @property
    def results(self) -> Results | None:
        """Under the names that the segments have now."""
        node = self.state.reference("measured.segmentation")
        names = {each: segments.segment_of(node, each).GetName() for each in segments.ids_of(node)} if node else {}
        if (key := (self.state.text("results"), names)) != self._results[0]:
            record = self.state.record("results", FORMAT)
            self._results = key, Results.from_record(record).renamed(names) if record else None
        return self._results[1]

    def unmeasured(self) -> list[str]:
        """The names of the segments that the results leave out, since they were hidden or added later."""
        node, results = self.state.reference("measured.segmentation"), self.results
        left = [each for each in segments.ids_of(node) if each not in results.digests] if node and results else []
        return [segments.segment_of(node, each).GetName() for each in left]

    def stale(self) -> set[str]:
        """The IDs of the measured segments that have since been edited, moved or removed; all, if the image has."""
        volume, node = self.state.reference("measured.volume"), self.state.reference("measured.segmentation")
        if (results := self.results) is None:
            return set()
        fresh = set()
        if volume and node and self._image_digest(volume, results.settings) == results.digests[""]:
            with suppress(RadiomicsError):
                present = segments.regions_by_id(
                    node, [each for each in segments.ids_of(node) if each in results.digests], volume
                )
                fresh = {each for each, region in present.items() if segment_digest(region) == results.digests[each]}
        return set(results.segment_ids) - fresh

    def superseded(self) -> bool:
        """Whether Compute would now measure another image, other segments, or with other settings."""
        volume, results = self.state.reference(self.role("measure")), self.results
        return results is not None and (
            volume is None
            or volume is not self.state.reference("measured.volume")
            or self.segmentation is not self.state.reference("measured.segmentation")
            or self.settings.hash != results.provenance["settings_hash"]
            or self.uncertainty != results.has_error_bars
            or set(self.visible_regions(volume)) != set(results.segment_ids)
        )

    def _current(self) -> Results:
        if (results := self.results) is None:
            raise InputError("There are no results yet. Compute first.")
        if self.stale():
            raise InputError("A segment or the image has changed since it was measured. Compute again.")
        return results

    def shareable(self) -> Results:
        """The results as they are exported."""
        results, node = self._current(), self.state.reference("measured.segmentation")
        return exports.shareable(results, node, filter(None, {*self.chosen, segments.drawn_on(node)}), self.patient)

    @property
    def patient(self) -> str:
        """What the patient is called in exports."""
        return self.state.record("patient.name").get("pseudonym") or patients.name_of(self.pet or self.ct)

    def file_name(self, ending: str) -> str:
        """A default for an export, which differs between patients and between their scans."""
        return patients.file_stem(self.state.reference("measured.volume") or self.pet or self.ct, ending, self.patient)

    def export(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write the results with every digit, and their provenance beside them.

        Parameters
        ----------
        path
            Its ending chooses the format: ``.csv``, ``.xlsx`` or ``.json``.
        overwrite
            Replace files even if they are not an unchanged export.
        """
        self.table_output(path).write(overwrite=overwrite)

    def table_output(self, path: str | Path) -> exports.Output:
        return exports.table(path, self.shareable(), self.inputs())

    def report(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write the lesion report.

        Parameters
        ----------
        path
            The HTML page to write.
        overwrite
            Replace a file even if it is not an unchanged report.
        """
        self.report_output(path).write(overwrite=overwrite)

    def report_output(self, path: str | Path) -> exports.Output:
        if self._current().outdated:
            raise InputError("An older release measured these results, with other definitions. Compute again.")
        results = self.shareable()
        names = {row.segment_id: row.identity.segment for row in results.facts}
        regions = [replace(region, name=names[each]) for each, region in self._measured_regions(list(names)).items()]
        volume = self.state.reference("measured.volume")
        return exports.report(path, results, volumes.image_of(volume), regions, self._ct_under(volume), self.inputs())

    def _ct_under(self, volume: Node) -> Image | None:
        """The CT, if it is of the volume's patient and in the same coordinates."""
        if (ct := self.ct) is None or ct is volume or volumes.unit_of(ct) != "HU":
            return None
        moved = ct.GetParentTransformNode() is not volume.GetParentTransformNode()
        return None if moved or origins.of_different_patients((volume, ct)) else volumes.image_of(ct)

    def save_settings(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write the measured image's settings, for ``configure`` or the command line.

        Parameters
        ----------
        path
            The YAML file to write.
        overwrite
            Replace a file even if it is not an unchanged output of this method.
        """
        exports.settings_file(path, self.settings, self.inputs()).write(overwrite=overwrite)
