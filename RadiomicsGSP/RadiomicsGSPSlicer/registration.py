"""What the module adds to the rest of Slicer: a Segment Editor effect, layouts and a sample data set."""

from functools import cache, partial
from pathlib import Path
from typing import Any

import qt
import slicer

from . import icon_path
from .installing import install_with_consent
from .panel import layouts
from .scene.views import fit_depth
from .scene.workbench import Workbench

EFFECT = "PET lesion"


@cache
def register() -> None:
    new_effect().self().register()
    if slicer.app.layoutManager():
        layouts.register()
        scene = slicer.mrmlScene
        scene.AddObserver(scene.EndImportEvent, lambda *event: qt.QTimer.singleShot(0, partial(fit_depth, scene)))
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


def new_effect() -> Any:
    """Slicer loads an effect's file under its folder's name, which is why that name is so long."""
    from qSlicerSegmentationsEditorEffectsPythonQt import qSlicerSegmentEditorScriptedEffect

    effect = qSlicerSegmentEditorScriptedEffect(None)
    effect.setPythonSource((Path(__file__).with_name("RadiomicsGSPEffects") / "PETLesionEffect.py").as_posix())
    return effect


def _draw_phantom(source: Any) -> None:
    if not install_with_consent():
        return
    bench = Workbench(slicer.mrmlScene)
    bench.load_demo()
    bench.fuse()
    slicer.util.resetSliceViews()
