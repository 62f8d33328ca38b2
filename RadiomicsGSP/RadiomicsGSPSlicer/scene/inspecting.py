"""The workbench's part in looking at a measured lesion: its maps in the views, as volumes and as files."""

from abc import abstractmethod
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from RadiomicsGSPLib.core.errors import InputError, suggest
from RadiomicsGSPLib.core.identity import LESION
from RadiomicsGSPLib.core.image import Image, Region

from . import display, exports, meshes, plots, segments, storage, views, volumes
from .images import Images
from .mesh_files import mesh_bytes
from .results import Results
from .space import Node

if TYPE_CHECKING:
    from RadiomicsGSPLib.core.settings import Settings

    from .derived import DerivedRegions
    from .maps import LesionMaps


class Inspecting(Images):
    @property
    @abstractmethod
    def results(self) -> Results | None: ...

    @abstractmethod
    def stale(self) -> set[str]: ...

    def _measured_regions(self, ids: list[str]) -> dict[str, Region]:
        node, volume = self.state.reference("measured.segmentation"), self.state.reference("measured.volume")
        return segments.regions_by_id(node, ids, volume)

    def other_image(self, image: Image, settings: "Settings") -> Image | None:
        """The PET or CT that the derived regions of an image need, if they need one."""
        from RadiomicsGSPLib.extraction.deriving import wanted_channel

        if (role := wanted_channel(image, settings)) is None:
            return None
        pet, ct = self.volume("pet"), self.volume("ct")
        if pet.GetParentTransformNode() is not ct.GetParentTransformNode():
            raise InputError("Regions from PET and CT need both under the same transform. Harden it first.")
        return volumes.image_of(self.volume(role))

    def inspect(self, lesion: str | int = 0, *, radius: int | None = None) -> "LesionMaps":
        """The maps of one lesion of the results. They are computed when first asked for.

        Parameters
        ----------
        lesion
            A row's ``segment``, or its number from 0. The row of a rim, core or habitat stands for its lesion.
        radius
            Of the window of feature maps, in voxels. By default that of the settings.
        """
        from RadiomicsGSPLib.extraction.regions import identified_regions

        from .maps import LesionMaps

        if (results := self.results) is None:
            raise InputError("There are no results yet. Compute first.")
        names = [row["segment"] for row in results.rows]
        name = names[lesion] if isinstance(lesion, int) else lesion
        if name not in names:
            raise InputError(f"No segment '{name}' was measured. {suggest(name, names)}")
        index = lesion if isinstance(lesion, int) else names.index(name)
        row, settings = results.facts[index], results.settings
        if row.segment_id in self.stale():
            raise InputError(f"'{name}' has changed since it was measured. Compute again.")
        image = volumes.image_under(self.state.reference("measured.volume"), settings)
        targets = identified_regions(image, [*self._measured_regions([row.segment_id]).values()], settings.components)
        target = next(target for target in targets if target.error or target.identity.part == row.identity.part)
        if target.error:
            raise target.error
        region, derived = replace(target.region, name=name), self._derived(results, index)
        return LesionMaps(image, region, settings, radius, derived, row.segment_id)

    def _derived(self, results: Results, index: int) -> "DerivedRegions | None":
        from .derived import DerivedRegions

        own, settings = results.facts[index], results.settings
        voxels = {
            facts.identity.region: row["voxels"]
            for row, facts in zip(results.rows, results.facts, strict=True)
            if (facts.segment_id, facts.identity.part) == (own.segment_id, own.identity.part)
            and facts.identity.region != LESION
        }
        if not voxels:
            return None
        present = segments.ids_of(self.state.reference("measured.segmentation"))
        ids = [each for each in dict.fromkeys(results.segment_ids) if each in present]
        image = volumes.image_under(self.state.reference("measured.volume"), settings)
        masks, other = list(self._measured_regions(ids).values()), self.other_image(image, settings)
        return DerivedRegions(image, masks, ids.index(own.segment_id), own.identity, settings, other, voxels)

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
        """Colour the lesion by a map.

        Parameters
        ----------
        maps
            As ``inspect`` gives them.
        key
            One of ``maps.keys()``, or a feature's column among ``maps.features``.
        surface, graph, on_slices
            Where the map is shown.
        cut, depth
            Cut it open from the ``front``, ``back``, ``left``, ``right`` or ``top``, this share of the way.
        """
        volume, shown = self.state.reference("measured.volume"), maps.map(key)
        plane = meshes.Cut.of(shown.body, cut, depth) if cut else None
        display.show_lesion(volume, maps, shown, plane, surface=surface, graph=graph)
        self.state.update("view", segment=maps.segment_id)
        views.fit_depth(self.scene)
        if on_slices and key != "uptake":  # the fused view is the uptake's overlay
            opacity = 0.6 if shown.classes else 0.9
            views.set_layers(self.scene, self.ct or volume, display.overlay(volume, maps, shown), opacity)
            views.show_legend(self.pet, False)
        else:
            self.remove_overlay()

    def look_at(self, maps: "LesionMaps", side: str | None = None, *, slices: bool = True) -> None:
        display.look_at(self.state.reference("measured.volume"), maps, side, slices=slices)

    def plot(self, maps: "LesionMaps", kind: str = "spectrum") -> Node:
        """Chart one of ``spectrum``, ``domain_spectrum``, ``boxes`` and ``lacunarity``."""
        return plots.show_plot(self.scene, maps, kind)

    def keep_map(self, maps: "LesionMaps", key: str, *, whole: bool = False) -> Node:
        """Add a map to the scene as a volume of the patient's; a rim, core or habitats as a label map.

        Parameters
        ----------
        maps, key
            As for ``show``.
        whole
            For a filter: the whole filtered image, and not only the lesion's voxels.
        """
        shown = maps.map(key)
        name = f"Filtered {key}" if whole else f"{maps.region.name} {key}"
        node = display.kept_volume(self.state.reference("measured.volume"), shown, maps.volume(key, whole=whole), name)
        roles = (f"patient.kept.{number}" for number in count())
        self.state.refer(next(role for role in roles if not self.state.reference(role)), node)
        return node

    def save_map(
        self, maps: "LesionMaps", key: str, path: str | Path, *, whole: bool = False, overwrite: bool = False
    ) -> None:
        """Write what ``keep_map`` would keep.

        Parameters
        ----------
        maps, key, whole
            As for ``keep_map``.
        path
            Its ending chooses the format, such as ``.nrrd`` or ``.nii.gz``.
        overwrite
            Replace a file even if it is not an unchanged map.
        """
        self.map_output(maps, key, path, whole=whole).write(overwrite=overwrite)

    def map_output(self, maps: "LesionMaps", key: str, path: str | Path, *, whole: bool = False) -> exports.Output:
        from RadiomicsGSPLib.io.writing import image_file

        file = Path(path)
        return exports.Output(
            "Slicer's map", [file], lambda: [image_file(maps.volume(key, whole=whole), file)], self.inputs()
        )

    def save_mesh(
        self,
        maps: "LesionMaps",
        key: str,
        path: str | Path,
        *,
        graph: bool = False,
        cut: str | None = None,
        depth: float = 0.5,
        overwrite: bool = False,
    ) -> None:
        """Write the surface, or the ``graph``'s nodes and edges, with a map's value at each point.

        Parameters
        ----------
        maps, key, graph, cut, depth
            As for ``show``.
        path
            Its ending chooses the format: ``.vtp``, ``.vtk`` or ``.ply``.
        overwrite
            Replace a file even if it is not an unchanged mesh.
        """
        self.mesh_output(maps, key, path, graph=graph, cut=cut, depth=depth).write(overwrite=overwrite)

    def mesh_output(
        self, maps: "LesionMaps", key: str, path: str | Path, *, graph: bool, cut: str | None, depth: float
    ) -> exports.Output:
        shown, file = maps.map(key), Path(path)
        plane = meshes.Cut.of(shown.body, cut, depth) if cut else None
        content = mesh_bytes(meshes.wires(shown, plane) if graph else meshes.skin(shown, plane), key, file)
        return exports.Output("Slicer's mesh", [file], lambda: [(file, content)], self.inputs())

    def fuse(self) -> None:
        self.remove_overlay()
        super().fuse()

    def remove_overlay(self) -> None:
        """Give the slices back to the PET and the CT."""
        if storage.owned(self.scene, f"{display.VIEW}overlay"):
            views.show_images(self.scene, self.pet, self.ct)
            views.show_legend(self.pet, True)
            storage.disown(self.scene, f"{display.VIEW}overlay")

    def clear_views(self) -> None:
        """Remove every mesh, overlay and plot of ours from the scene."""
        self.remove_overlay()
        storage.disown(self.scene, display.VIEW)
