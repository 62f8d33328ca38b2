"""Everything that the panel does, for scripts too: images and segments in; features, views and reports out."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from RadiomicsGSPLib.core.errors import InputError, RadiomicsError, suggest
from RadiomicsGSPLib.core.image import Image, Region

from . import display, meshes, plots, segments, storage, views, volumes
from .images import Images
from .results import Progress, Request, Results, segment_digest
from .space import Node

if TYPE_CHECKING:
    from RadiomicsGSPLib.core.settings import Settings

    from .maps import LesionMaps


class Workbench(Images):
    def __init__(self, scene: Any, file_of: Callable[[str], str] = lambda uid: "") -> None:
        super().__init__(scene, file_of)
        self._digest: tuple[Any, str] = (None, "")

    def use(self, **nodes: Node | None) -> None:
        """Results of an image that is no longer chosen are dropped, lest they pass for the next patient's."""
        super().use(**nodes)
        if self.state.record("results") and self.state.reference("measured.volume") not in self.chosen:
            self.clear_views()
            self.state.store("results", {})
            self.state.refer("measured.volume", None)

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
        """Choose the measured image's settings, with the arguments of ``extract``."""
        from RadiomicsGSPLib.core.settings import Settings

        resolved = Settings.load(preset, settings, overrides, self.measured_image())
        choice = {"settings": resolved.to_dict()} if settings is not None or overrides else {"preset": preset}
        self.state.store(f"settings.{self.role('measure')}", choice)

    def compute(self, progress: Progress | None = None) -> Results:
        """Measure the visible segments, and keep the results in the scene."""
        request = self.request()
        results = request.run(progress)
        self.keep(request, results)
        return results

    def request(self) -> Request:
        volume, node = self.volume(self.role("measure")), self.segmentation
        if not (regions := self._visible_regions(volume)) or node is None:
            raise InputError("There is no visible segment to measure. Click on a lesion, or draw one.")
        image = volumes.image_of(volume)
        return Request(image, self._image_digest(volume), regions, self.settings, volume.GetID(), node.GetID())

    def _visible_regions(self, volume: Node) -> dict[str, Region]:
        node = self.segmentation
        ids = segments.ids_of(node, visible_only=True) if node else []
        return {each: region for each in ids if (region := segments.region_of(node, each, volume)).mask.size}

    def _image_digest(self, volume: Node) -> str:
        image = volumes.image_of(volume)
        key = (volume.GetID(), volume.GetImageData().GetMTime(), image.affine.tobytes())
        if key != self._digest[0]:
            self._digest = (key, volumes.digest(image.array, image.affine))
        return f"{image.unit} {self._digest[1]}"

    def keep(self, request: Request, results: Results) -> None:
        if (volume := self.scene.GetNodeByID(request.volume_id)) not in self.chosen:
            raise InputError("The image was replaced or deleted while it was being measured. Compute again.")
        self.state.refer("measured.volume", volume)
        self.state.refer("measured.segmentation", self.scene.GetNodeByID(request.segmentation_id))
        self.state.store("results", asdict(results))

    @property
    def results(self) -> Results | None:
        return Results(**record) if (record := self.state.record("results")) else None

    def stale(self) -> set[str]:
        """The IDs of the measured segments that have since been edited, moved or removed; all, if the image has."""
        volume, node = self.state.reference("measured.volume"), self.state.reference("measured.segmentation")
        if (results := self.results) is None:
            return set()
        fresh = set()
        if volume and node and self._image_digest(volume) == results.digests[""]:
            for each in results.segment_ids:
                with suppress(RadiomicsError):
                    if segment_digest(segments.region_of(node, each, volume)) == results.digests[each]:
                        fresh.add(each)
        return set(results.segment_ids) - fresh

    def superseded(self) -> bool:
        """Whether Compute would now measure another image, other segments, or with other settings."""
        volume, results = self.state.reference(self.role("measure")), self.results
        return results is not None and (
            volume is None
            or volume is not self.state.reference("measured.volume")
            or self.segmentation is not self.state.reference("measured.segmentation")
            or self.settings.hash != results.provenance["settings_hash"]
            or set(self._visible_regions(volume)) != set(results.segment_ids)
        )

    def _current(self) -> Results:
        if (results := self.results) is None:
            raise InputError("There are no results yet. Compute first.")
        if self.stale():
            raise InputError("A segment or the image has changed since it was measured. Compute again.")
        return results

    def export(self, path: str | Path) -> None:
        """Write the results as CSV, XLSX or JSON with every digit, and their provenance beside them."""
        self._current().save(path)

    def report(self, path: str | Path) -> None:
        """Write the lesion report, one HTML page."""
        self.reporter(path)()

    def reporter(self, path: str | Path) -> Callable[[], None]:
        """The slow part of ``report``, which does not touch the scene."""
        from RadiomicsGSPLib.extraction import Result
        from RadiomicsGSPLib.io.reading import read_regions

        results = self._current()
        image = volumes.image_of(self.state.reference("measured.volume"))
        regions = read_regions([self._measured_region(each) for each in dict.fromkeys(results.segment_ids)])
        result = Result(results.columns, results.rows, results.settings, results.provenance["image"], {})

        def write() -> None:
            from RadiomicsGSPLib.report.lesion import write_lesion_report

            write_lesion_report(path, image, regions, result)

        return write

    def _measured_region(self, segment_id: str) -> Region:
        node, volume = self.state.reference("measured.segmentation"), self.state.reference("measured.volume")
        return segments.region_of(node, segment_id, volume)

    def inspect(self, lesion: str | int = 0) -> "LesionMaps":
        """The maps of one row of the results, given by name or number. They are computed when first asked for."""
        from RadiomicsGSPLib.processing.alignment import align
        from RadiomicsGSPLib.processing.components import split

        from .maps import LesionMaps

        results = self.results or self._current()
        names = [row["segment"] for row in results.rows]
        name = names[lesion] if isinstance(lesion, int) else lesion
        if name not in names:
            raise InputError(f"No segment '{name}' was measured. {suggest(name, names)}")
        if (segment_id := results.segment_ids[names.index(name)]) in self.stale():
            raise InputError(f"'{name}' has changed since it was measured. Compute again.")
        image, settings = volumes.image_of(self.state.reference("measured.volume")), results.settings
        parts = split(align(self._measured_region(segment_id), image.canonical()), settings.components)
        part, _ = parts[names.index(name) - results.segment_ids.index(segment_id)]
        return LesionMaps(image, replace(part, name=name), settings)

    def show(
        self,
        maps: "LesionMaps",
        key: str = "uptake",
        *,
        surface: bool = True,
        graph: bool = False,
        on_slices: bool = True,
        cut: str | None = None,
        depth: float = 0.5,
    ) -> None:
        """Colour the lesion by one of ``maps.keys()``, cut open ``depth`` of the way from one of ``meshes.SIDES``."""
        volume, shown = self.state.reference("measured.volume"), maps.map(key)
        plane = meshes.Cut.of(maps, cut, depth) if cut else None
        display.show_lesion(volume, maps, shown, plane, surface=surface, graph=graph)
        views.fit_depth(self.scene)
        if on_slices and key != "uptake":  # the fused view is the uptake's overlay
            views.set_layers(self.scene, self.ct or volume, display.overlay(volume, maps, shown), 0.9)
            views.show_legend(self.pet, False)
        else:
            self._remove_overlay()

    def look_at(self, maps: "LesionMaps", side: str | None = None, *, slices: bool = True) -> None:
        display.look_at(self.state.reference("measured.volume"), maps, side, slices=slices)

    def plot(self, maps: "LesionMaps", kind: str = "spectrum") -> Node:
        """Chart one of ``spectrum``, ``boxes`` and ``lacunarity``."""
        return plots.show_plot(self.scene, maps, kind)

    def fuse(self) -> None:
        self._remove_overlay()
        super().fuse()

    def _remove_overlay(self) -> None:
        if storage.owned(self.scene, f"{display.VIEW}overlay"):
            views.show_images(self.scene, self.pet, self.ct)
            views.show_legend(self.pet, True)
            storage.disown(self.scene, f"{display.VIEW}overlay")

    def clear_views(self) -> None:
        """Remove every mesh, overlay and plot of ours from the scene."""
        self._remove_overlay()
        storage.disown(self.scene, display.VIEW)
