"""What the module adds to the rest of Slicer: two Segment Editor effects, a layout and a sample data set."""

from functools import cache
from pathlib import Path
from typing import Any

import slicer
from slicer.i18n import tr as _

from . import icon_path
from .panel.layout import register_layout

THRESHOLD, GROWING = "PET threshold", "PET region growing"


@cache
def register() -> None:
    for name in ("PETThresholdEffect", "PETGrowingEffect"):
        new_effect(name).self().register()
    if slicer.app.layoutManager():
        register_layout()
    if hasattr(slicer.modules, "sampledata"):
        from SampleData import SampleDataLogic

        SampleDataLogic.registerCustomSampleDataSource(
            category="RadiomicsGSP",
            sampleName="RadiomicsGSPPhantom",
            uris="RadiomicsGSPPhantom",
            fileNames="RadiomicsGSPPhantom",
            thumbnailFileName=icon_path("Phantom"),
            customDownloader=_draw_phantom,
        )


def new_effect(name: str) -> Any:
    """Slicer loads an effect's file under its folder's name, which is why that name is so long."""
    from qSlicerSegmentationsEditorEffectsPythonQt import qSlicerSegmentEditorScriptedEffect

    effect = qSlicerSegmentEditorScriptedEffect(None)
    effect.setPythonSource((Path(__file__).with_name("RadiomicsGSPEffects") / f"{name}.py").as_posix())
    return effect


def _draw_phantom(source: Any) -> None:
    from .installing import install_with_consent
    from .scene.workbench import Workbench

    with slicer.util.tryWithErrorDisplay(_("The phantom could not be made.")):
        if install_with_consent():
            bench = Workbench(slicer.mrmlScene)
            bench.load_demo()
            bench.fuse()
