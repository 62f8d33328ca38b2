"""One lesion in the 3D view, on the slices and in a plot."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING, Any

import qt
import slicer
from slicer.i18n import tr as _

from RadiomicsGSPLib.core.errors import Undefined

from .. import wheels
from ..scene import display, offers, patients, plots, views
from ..scene.exports import Output
from ..scene.map_names import title_of
from ..scene.results import Results
from ..scene.words import worded
from ..scene.workbench import Workbench
from . import widgets
from .layouts import borrow_views
from .step import Step

if TYPE_CHECKING:
    from ..scene.maps import LesionMaps

_DEFAULTS = {
    "lesion": "",
    "key": "uptake",
    "radius": 0,
    "surface": True,
    "graph": False,
    "on_slices": True,
    "cut": "front",
    "depth": 0.5,
    "plot": "spectrum",
}
_RADII = (1, 2, 3, 4, 5, 7, 10)


class InspectStep(Step):
    """The choices are kept in the scene's record ``view``, and the controls only show and change that."""

    def __init__(self, bench: Workbench) -> None:
        super().__init__(_("Inspect"))
        self.bench = bench
        self.maps: LesionMaps | None = None
        self._maps_of: tuple[Results | None, int] = (None, 0)
        self._listed: Results | None = None
        self._lesions: dict[str, int] = {}
        self._drawn: dict[str, Any] = {}
        """The choices behind what the views show; empty while they show nothing."""
        self._is_open = False
        self._opened_for: Results | None = None
        self._row_to_open: int | None = None
        self._borrowed: ExitStack | None = None
        self._framing: list[Any] = []
        self._make_controls()
        self.about = widgets.Notice()
        self.form.addRow(_("Lesion:"), widgets.row(self.lesion, self.surface, self.graph, stretch=[0]))
        self.form.addRow(_("Colour by:"), widgets.row(self.key, self.on_slices, stretch=[0]))
        self.form.addRow(_("Or a feature:"), widgets.row(self.feature, self.radius, stretch=[0]))
        self.form.addRow(_("Cut open:"), widgets.row(self.cut, self.depth, stretch=[1]))
        self.form.addRow(_("Plot:"), self.plot)
        self.form.addRow(widgets.row(self.keep, self.save, self.export, self.whole, stretch=[3]))
        for part in (self.runner, self.notice, self.about):
            self.form.addRow(part.widget)
        self.runner.cancel_button.connect("clicked()", self._take_back)

    def _make_controls(self) -> None:
        def combo(name: str, tip: str, items: Any = (), stored: str = "") -> Any:
            return self.combo(tip, lambda: self._choose(stored or name, widgets.value(getattr(self, name))), items)

        def tick(name: str, text: str, tip: str) -> Any:
            return self.tick(text, tip, lambda: self._choose(name, getattr(self, name).checked))

        self.lesion = combo("lesion", _("The measured segment to look at"))
        self.key = combo("key", _("The quantity that colours the lesion"))
        self.feature = combo("feature", _("A feature of the results, in a window around each voxel"), stored="key")
        windows = [(_("{side} voxels wide").format(side=2 * radius + 1), radius) for radius in _RADII]
        self.radius = combo(
            "radius", _("The window. A wider one is smoother, and slower"), [(_("Usual window"), 0), *windows]
        )
        self.surface = tick("surface", _("Surface"), _("The lesion's surface in the 3D view"))
        self.graph = tick("graph", _("Graph"), _("The nodes and edges behind the graph features"))
        self.on_slices = tick("on_slices", _("On slices"), _("Lay the same colours over the slice views"))
        sides = {"front": _("front"), "back": _("back"), "left": _("left"), "right": _("right"), "top": _("top")}
        cuts = [(_("From the {side}").format(side=title), side) for side, title in sides.items()]
        self.cut = combo("cut", _("Cut the lesion to see inside"), [(_("Not cut"), ""), *cuts])
        self.cut.minimumContentsLength = self.radius.minimumContentsLength = 11
        self.depth = qt.QSlider(qt.Qt.Horizontal)
        self.depth.toolTip, self.depth.maximum = _("How deep the cut goes"), 100
        self.depth.connect("valueChanged(int)", self.notice.guard(self._slide))
        curves = (
            _("Spectral energy density"),
            _("Spectrum of the uptake's graph"),
            _("Box-counting fit"),
            _("Lacunarity curve"),
        )
        self.plot = combo("plot", _("The curve in the plot view"), zip(curves, plots.PLOTS, strict=True))
        self.keep = self.button(_("Keep as volume"), _("Add this map to the scene, for other modules"), self._keep)
        self.save = self.button(_("Save volume…"), _("This map as a NRRD or NIfTI file"), self._ask_volume)
        self.export = self.button(_("Export mesh…"), _("What the 3D view shows, with its values"), self._ask_mesh)
        self.whole = self.tick(_("Whole image"), _("Keep or save all of the filtered image"), lambda: None)

    @property
    def _chosen(self) -> dict[str, Any]:
        return _DEFAULTS | self.bench.state.record("view")

    def refresh(self) -> None:
        """Offer the lesions whose results are current, and take a stale one out of the views."""
        installed = not wheels.missing()
        results = self.bench.results if installed else None
        self._lesions = offers.lesions(results, self.bench.stale() if results else ())
        drawing = self.runner.busy and self._chosen["lesion"] in self._lesions
        if installed and not drawing and not offers.view_is_current(self._chosen, results, self._lesions):
            self._withdraw()
        elif volume := self.bench.state.reference("measured.volume"):
            display.follow(volume)
        if self.in_view:
            self._show_choices(results if self._lesions else None)
        if self._is_open and self._lesions and results is not self._opened_for:  # Compute has ended meanwhile
            self.shown()

    def _show_choices(self, results: Results | None) -> None:
        chosen = self._chosen
        blank = [] if chosen["lesion"] in self._lesions else [("", "")]
        widgets.fill(self.lesion, blank + [(name, name) for name in self._lesions], chosen["lesion"])
        if results is not self._listed or not self.key.count:
            self._listed, features = results, offers.features(results.settings) if results else {}
            widgets.fill(self.key, offers.maps(results) if results else [(title_of("uptake", None), "uptake")])
            widgets.fill(self.feature, [(title, column) for column, title in features.items()])
        for name in ("key", "feature", "radius", "cut", "plot"):  # one of the first two is left blank
            box = getattr(self, name)
            box.currentIndex = box.findData(chosen.get(name, chosen["key"]))
        for name in ("surface", "graph", "on_slices"):
            getattr(self, name).checked = chosen[name]
        self.depth.blockSignals(True)
        self.depth.value = round(100 * chosen["depth"])
        self.depth.blockSignals(False)
        if not results:
            self.about.show(_("Compute under Results first. Each measured lesion can then be inspected here."))
        self.enable()

    def enable(self) -> None:
        for control in (self.lesion, self.key, self.surface, self.graph, self.on_slices, self.cut, self.plot):
            control.enabled = bool(self._lesions)
        self.feature.enabled, self.radius.enabled = self.feature.count > 0, self.feature.currentIndex >= 0
        self.depth.enabled = bool(self._lesions and self._chosen["cut"])
        self.keep.enabled = self.save.enabled = self.export.enabled = bool(self._drawn) and not self.runner.busy
        self.whole.visible = self._shows_a_filter()

    def _shows_a_filter(self) -> bool:
        return bool(self.maps and self._drawn.get("key") in self.maps.filters)

    def can_map(self, column: str) -> bool:
        return bool(self.bench.results and column in offers.features(self.bench.results.settings))

    def choose_row(self, index: int) -> None:
        """A row of the results, to be shown when the page is next opened."""
        self._row_to_open = index

    def map_feature(self, column: str, index: int) -> None:
        """Of a row's lesion: a rim, core or habitat has no maps of its own."""
        results = self.bench.results
        if results is None or not (name := offers.lesion_of(results, self._lesions, index)):
            slicer.util.showStatusMessage(_("This segment has no current results. Compute again."), 5000)
            return
        self._row_to_open = None
        self.bench.state.update("view", lesion=name, key=column)
        self.bench.go_to(results.segment_ids[index])
        self.open_page()

    def shown(self) -> None:
        results, chosen, row = self.bench.results if self._lesions else None, self._chosen, self._row_to_open
        self._is_open, self._opened_for = True, results
        if results is None:
            return
        self._row_to_open, key, last = None, chosen["key"], chosen["lesion"]
        if row is not None and row < len(results.rows) and results.segment_ids[row] == self.bench.selected:
            key, last = offers.key_for_row(results, row, key), offers.lesion_of(results, self._lesions, row)
        if max(self.key.findData(key), self.feature.findData(key)) < 0:  # it went with other settings
            key = "uptake"
        self.bench.state.update(
            "view", key=key, lesion=offers.lesion_to_open(results, self._lesions, last, self.bench.selected)
        )
        self.draw(recentre=True)

    def hidden(self) -> None:
        """Another page gets the views back. Another module finds them as they are."""
        self._is_open = False
        if self.page.parent().currentWidget() is not self.page:
            self.runner.cancel()
            self.bench.remove_overlay()
            self._give_views_back()

    def _give_views_back(self) -> None:
        if self._borrowed:
            self._borrowed.close()
            views.restore_framing(self._framing)
        self._borrowed, self._framing = None, []

    def reset(self) -> None:
        super().reset()
        self.about.clear()
        self.maps, self._maps_of, self._drawn, self._row_to_open, self._framing = None, (None, 0), {}, None, []

    def _choose(self, name: str, value: Any) -> None:
        if name == "lesion" and not value:
            return
        self.bench.state.update("view", **{name: value})
        if self._chosen["lesion"] not in self._lesions:
            self.bench.state.update("view", lesion=next(iter(self._lesions)))
        if name == "lesion" and self.bench.results:
            self.bench.go_to(self.bench.results.segment_ids[self._lesions[value]])
        self.draw(recentre=name == "lesion" or not self._drawn, turn=name == "cut" and bool(value))

    def draw(self, *, recentre: bool = False, turn: bool = False) -> None:
        """Work out what is missing in the background, and then show it."""
        chosen, results = self._chosen, self.bench.results
        index = self._lesions[chosen["lesion"]]
        self._show_choices(results)
        if self.maps is None or self._maps_of[0] is not results or self._maps_of[1] != index:
            self._withdraw()
            self.maps, self._maps_of = self.bench.inspect(index), (results, index)
        maps, maps.radius = self.maps, chosen["radius"] or None
        self.runner.start(
            partial(maps.prepare, chosen["key"], chosen["plot"]),
            partial(self._present, maps, recentre, turn),
            self._failed,
        )

    def _failed(self, error: BaseException) -> bool:
        self._withdraw()
        return False

    def _withdraw(self) -> None:
        """What was shown before must not pass for another lesion, or for a map that could not be made."""
        self.runner.cancel()
        self.maps, self._drawn = None, {}
        self.about.clear()
        self.bench.clear_views()
        self.enable()

    def _take_back(self) -> None:
        """After Cancel, the controls name the map that is still in view."""
        self.bench.state.update("view", **(self._drawn or {"key": "uptake"}))
        with self.notice.catching():
            self.draw(recentre=not self._drawn)

    def _present(self, maps: "LesionMaps", recentre: bool, turn: bool, key: str) -> None:
        chosen = self._chosen
        if self._borrowed is None:
            self._framing, self._borrowed = views.framing(self.bench.scene), borrow_views()
        with slicer.util.RenderBlocker():
            self._show(maps, key)
            if recentre or turn:
                self.bench.look_at(maps, chosen["cut"], slices=recentre)
        text, kind = offers.remarks(maps, chosen["key"], key, graph=chosen["graph"])
        try:
            self.bench.plot(maps, chosen["plot"])
        except Undefined as reason:
            text += " " + _("There is no plot: {reason}.").format(reason=worded(reason.note))
        self.about.show(text.strip(), kind)
        self.enable()

    def _show(self, maps: "LesionMaps", key: str) -> None:
        chosen = self._chosen
        self._drawn = chosen | {"key": key}
        self.bench.show(maps, key, **{name: chosen[name] for name in ("surface", "graph", "on_slices", "cut", "depth")})

    def _slide(self) -> None:
        if self.maps is None or self.runner.busy or not self._drawn:
            self._choose("depth", self.depth.value / 100)
            return
        self.bench.state.update("view", depth=self.depth.value / 100)
        with slicer.util.RenderBlocker():
            self._show(self.maps, self._drawn["key"])

    def _on_screen(self) -> tuple["LesionMaps", str, bool]:
        """The maps, the key, and whether the whole image is wanted."""
        assert self.maps
        return self.maps, self._drawn["key"], self._shows_a_filter() and self.whole.checked

    def _keep(self) -> None:
        def keep(voxels: Any) -> None:
            node = self.bench.keep_map(maps, key, whole=whole)
            text = _("'{name}' is now in the scene. It goes when this patient is closed, so save it if you need it.")
            self.notice.show(text.format(name=node.GetName()))

        maps, key, whole = self._on_screen()
        self.runner.start(lambda progress: maps.volume(key, whole=whole), keep)

    def _file_name(self, ending: str) -> str:
        what = f"row{self._maps_of[1] + 1}-{self._drawn['key']}"  # a segment's name may be the patient's
        return patients.file_stem(self.bench.state.reference("measured.volume"), what) + ending

    def _ask_volume(self) -> None:
        maps, key, whole = self._on_screen()
        write = partial(self._write, lambda path: self.bench.map_output(maps, key, path, whole=whole))
        widgets.ask_path(_("Save the map"), self._file_name(".nrrd"), ["NRRD (*.nrrd)", "NIfTI (*.nii)"], write, "save")

    def _ask_mesh(self) -> None:
        (maps, key, _whole), drawn = self._on_screen(), self._drawn
        how = {
            "graph": drawn["graph"] and maps.map(key).graph is not None,
            "cut": drawn["cut"],
            "depth": drawn["depth"],
        }
        write = partial(self._write, lambda path: self.bench.mesh_output(maps, key, path, **how))
        filters = ["VTK XML (*.vtp)", "VTK (*.vtk)", "PLY (*.ply)"]
        widgets.ask_path(_("Export the mesh"), self._file_name(".vtp"), filters, write, "save")

    def _write(self, output_for: Callable[[str], Output], path: str) -> None:
        with self.notice.catching():
            self.write_output(output_for(path))
