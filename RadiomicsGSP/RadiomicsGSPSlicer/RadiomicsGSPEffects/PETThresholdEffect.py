from RadiomicsGSPSlicer.panel.click_effect import ClickEffect, Method
from RadiomicsGSPSlicer.registration import THRESHOLD
from slicer.i18n import tr as _


class PETThresholdEffect(ClickEffect):
    """One click segments a lesion by a threshold."""

    name = THRESHOLD

    def title(self) -> str:
        return _("PET threshold")

    def methods(self) -> list[Method]:
        return [
            Method("max", _("Share of the maximum"), 41),
            Method("suv", _("Fixed SUV"), 2.5),
            Method("background", _("Background-corrected"), 41),
            Method("majority", _("Majority vote of five methods")),
        ]
