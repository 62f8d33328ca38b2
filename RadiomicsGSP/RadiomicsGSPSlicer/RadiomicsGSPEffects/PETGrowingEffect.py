from RadiomicsGSPSlicer.panel.click_effect import ClickEffect, Method
from RadiomicsGSPSlicer.registration import GROWING
from slicer.i18n import tr as _


class PETGrowingEffect(ClickEffect):
    """One click segments a lesion by a region or contour that adapts to it."""

    name = GROWING

    def title(self) -> str:
        return _("PET region growing")

    def methods(self) -> list[Method]:
        return [
            Method("growing", _("Grow to a share of the mean"), 60),
            Method("chan-vese", _("Chan–Vese contour")),
        ]
