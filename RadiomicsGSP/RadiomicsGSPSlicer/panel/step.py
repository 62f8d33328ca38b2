"""What the panel's steps share."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from ..scene.exports import Output
from . import widgets
from .jobs import Runner
from .widgets import Widget


class Step:
    """A tab's page with a form, a notice for its mistakes, and a runner for its slow work."""

    of_patient = True
    """Whether it is reset when the patient changes, and not only when the scene is closed."""

    def __init__(self, title: str) -> None:
        self.title, self.in_view = title, False
        self.box, self.page = qt.QWidget(), qt.QScrollArea()
        self.page.widgetResizable, self.page.frameShape = True, qt.QFrame.NoFrame
        self.page.setWidget(self.box)
        self.form = qt.QFormLayout(self.box)
        self.form.setContentsMargins(4, 4, 4, 2)
        self.form.setVerticalSpacing(4)
        self.form.setFieldGrowthPolicy(qt.QFormLayout.AllNonFixedFieldsGrow)
        self.notice = widgets.Notice()
        self.runner = Runner(self.notice, self.enable)

    @property
    def busy(self) -> bool:
        return self.runner.busy

    def open_page(self) -> None:
        self.page.parent().parent().setCurrentWidget(self.page)

    def button(self, text: str, tip: str, action: Callable[[], Any]) -> Widget:
        return widgets.button(text, tip, self.notice.guard(action))

    def tick(self, text: str, tip: str, action: Callable[[], Any]) -> Widget:
        box = qt.QCheckBox(text)
        box.toolTip = widgets.tooltip(tip)
        box.connect("clicked()", self.notice.guard(action))
        return box

    def combo(self, tip: str, action: Callable[[], Any], items: Iterable[tuple[str, Any]] = ()) -> Widget:
        box = widgets.combo(tip, items)
        box.connect("activated(int)", self.notice.guard(action))
        return box

    def node_selector(self, kind: str, tip: str, action: Callable[[], Any]) -> Widget:
        selector = slicer.qMRMLNodeComboBox()
        selector.nodeTypes = [kind]
        selector.showChildNodeTypes = False
        selector.noneEnabled = selector.renameEnabled = True
        selector.addEnabled = selector.removeEnabled = selector.selectNodeUponCreation = False
        selector.setMRMLScene(slicer.mrmlScene)
        selector.setToolTip(tip)
        selector.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Fixed)
        widgets.when_user_selects(selector, self.notice.guard(action))
        return selector

    def write_output(
        self, output: Output, remark: str = "", *, about: Callable[[], Any] | None = None, show: bool = False
    ) -> None:
        """In the background, once the user has agreed to replace what is in the way. ``about`` is as for a notice."""

        def write(overwrite: bool) -> None:
            self.runner.start(partial(output.write, overwrite=overwrite), written)

        def written(nothing: None) -> None:
            self.notice.show(_("Saved {name}.").format(name=output.paths[0].name) + remark, about=about)
            if show:
                widgets.open_outside(output.paths[0])

        widgets.ask_to_replace(output.in_the_way(), write)

    def refresh(self) -> None:
        """Show the scene's state."""

    def enable(self) -> None:
        """Switch controls on or off, since the runner has started or stopped."""

    def shown(self) -> None:
        """The page has come to the front."""

    def hidden(self) -> None:
        """The user has left the page, or the module."""

    def reset(self) -> None:
        """The patient is about to change, or the scene to be closed."""
        self.notice.clear()
        self.runner.cancel()

    def close(self) -> None:
        """Slicer is about to end."""
        self.runner.close()
