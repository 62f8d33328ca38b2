"""Every action of the real panel, on the demo's PET/CT and on a whole-body PET/CT with 200 lesions, both as DICOM.

SLICER=/path/to/Slicer python Testing/benchmarks/slicer_panel.py FOLDER small|large [--profile]

The scans are written into FOLDER once. Slicer's views are not drawn. The window's thread is sampled every 4 ms of
CPU time, and a sample counts as Slicer's if its line calls a method in camelCase, as those of Qt, VTK and MRML are.
"""

import linecache
import re
import shutil
import signal
import sys
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import numpy as np

TESTING, MARK = Path(__file__).resolve().parents[1], "| "
sys.path[:0] = [str(TESTING), str(TESTING / "desktop")]
SLICERS = re.compile(r"\.[a-z]*[A-Z]\w*[a-z]\w*\(|slicer\.util|NodeModify|\.click\(")


def write_scans(folder, large):
    from support import dicom
    from support.whole_body import many_lesions

    from RadiomicsGSPLib import Image
    from RadiomicsGSPLib.cohort.phantom import make_phantom, write_cohort

    if large:
        pet = many_lesions(200, 1)[0]
        ct = Image(np.where(pet.array > 0, 40, -1000).repeat(2, 0).repeat(2, 1), pet.affine @ np.diag([0.5, 0.5, 1, 1]))
    else:
        pet, ct = (phantom := make_phantom()).pet, phantom.ct
    for number in (1, 2):
        who = {"PatientID": f"H{number}", "StudyInstanceUID": f"1.{number}", "FrameOfReferenceUID": f"1.{number}.9"}
        for modality, image, slope, scale in (("PT", pet, 8, 1 / dicom.SUV_PER_BQML / 8), ("CT", ct, 1, 1)):
            own = who | {"SeriesInstanceUID": f"1.{number}.{slope}", "RescaleSlope": slope, "spacing": image.spacing}
            dicom.write_series(
                folder / f"scans/{number}/{modality}", (image.array * scale).astype("i2"), modality, **own
            )
    write_cohort(folder / "cohort", 100 if large else 20)


@contextmanager
def timed(title):
    """Prints the seconds on the clock; then CPU seconds in the background, and of the window: ours and Slicer's."""
    from gestures import panel, settle

    spent, places, last = Counter(), Counter(), [time.thread_time()]

    def sample(number, frame):
        last[:] = last[-1], time.thread_time()
        seconds = last[1] - last[0]
        if frame.f_lineno == frame.f_code.co_firstlineno and frame.f_back:  # just called: the time is the caller's
            frame = frame.f_back
        line = linecache.getline(frame.f_code.co_filename, frame.f_lineno or 0)
        whose = "Slicer" if SLICERS.search(line) or "slicer/util" in frame.f_code.co_filename else "ours"
        spent[whose] += seconds
        callers = set()
        while frame and "--profile" in sys.argv:
            if "RadiomicsGSP" in frame.f_code.co_filename:
                callers.add(f"{Path(frame.f_code.co_filename).name}:{frame.f_lineno} {frame.f_code.co_name}")
            frame = frame.f_back
        places.update({f"{whose} {caller}": seconds for caller in callers})

    signal.signal(signal.SIGPROF, sample)
    signal.siginterrupt(signal.SIGPROF, False)
    clock, others = time.perf_counter(), time.process_time() - time.thread_time()
    signal.setitimer(signal.ITIMER_PROF, 0.004, 0.004)
    yield
    settle(panel())
    signal.setitimer(signal.ITIMER_PROF, 0)
    figures = (
        time.perf_counter() - clock,
        time.process_time() - time.thread_time() - others,
        spent["ours"],
        spent["Slicer"],
    )
    print(MARK + " | ".join([title, *(f"{each:.2f}" for each in figures), ""]))
    for place, seconds in places.most_common(24):
        if seconds > 0.08:
            print(f"{MARK}    {seconds:.2f} {place}")
    assert not (errors := [step.notice.text for step in panel().steps if step.notice.kind == "error"]), errors


def one_patient(ui, bench, folder, work):
    import slicer
    from gestures import click, effect, features, pick, press

    review = ui.segments.review
    with timed("List a DICOM folder"):
        ui.images.load_folder(str(folder / "scans/1"))
    with timed("Load PET and CT"):
        ui.images.dialog.load.click()
    bench.state.store("finding", {"method": "suv3", "min_volume": 0})
    with timed("Find all lesions"):
        press(ui.segments.find)
    ids = list(review.list.ids)
    print(f"{MARK}{len(ids)} lesions")
    point = bench.lesions.place_of(ids[0])
    with timed("Select a lesion"):
        review.list.table.selectRow(1)
    for title, chosen, button in (
        ("Remove normal uptake", ids[-1:], review.normal),
        ("Delete", ids[:1], review.delete),
        ("Merge", ids[1:3], review.merge),
        ("Split", ids[1:2], review.split),
        ("Undo", [], ui.segments.undo),
    ):
        review.select(chosen)
        with timed(title):
            press(button)
    with timed("Click"):
        click(point)
    for title in ("Compute, the first time", "Compute again"):
        with timed(title):
            press(ui.features.compute)
    with timed("Select a row"):
        ui.features.results.lesions.selectRow(2)
    with timed("All features"):
        features()
    with timed("Export"):
        ui.features.save_table(str(work / "features.csv"))
    with timed("Report"):
        ui.features.save_report(str(work / "report.html"))
    with timed("Open Inspect: the mesh"):
        ui.inspect.open_page()
    with timed("Graph wavelet"):
        pick(ui.inspect.key, "wavelet_medium")
    with timed("Feature map"):
        pick(ui.inspect.feature, "original_glcm_contrast")
    with timed("Back to Segments"):
        ui.segments.open_page()
    with timed("Change a measured lesion"):
        bench.rethreshold(ids[3], "max60")
    paint = effect("Paint")
    bench.select(ids[3])
    paint.setCommonParameter("BrushRelativeDiameter", 3)
    with timed("Paint a stroke"):
        click(bench.lesions.place_of(ids[3]))
    with timed("Save the segments"):
        ui.segments.save(str(work / "lesions.seg.nrrd"))
    with timed("Save the scene"):
        slicer.util.saveScene(str(work / "scene.mrb"))
    with timed("Close the scene"):
        slicer.mrmlScene.Clear()
    with timed("Open the scene"):
        slicer.util.loadScene(str(work / "scene.mrb"))
    with timed("Keep as baseline"):
        press(ui.follow_up.keep)
    with timed("Compare with baseline"):
        press(ui.follow_up.compare)
    slicer.mrmlScene.Clear()


def many_patients(ui, bench, folder, work):
    from gestures import pick, press

    with timed("Start a worklist"):
        ui.images.load_worklist(folder / "scans", work / "worklist", "Reader")
    bench.find_lesions("suv3", min_volume=0)
    press(ui.features.compute)
    bench.lesions.delete([next(iter(bench.lesions.listing().lines))])
    with timed("Keep a draft"):
        ui.images.keep_draft()
    press(ui.features.compute)
    with timed("Save and next, with the table"):
        press(ui.images.save)
    with timed("Open a saved patient"):
        ui.images.open(bench.worklist.examinations[0])
    bench.use_worklist(None)
    ui.cohort.manifest.currentPath, ui.cohort.output.currentPath = (
        str(folder / "cohort/manifest.csv"),
        str(work / "c.csv"),
    )
    with timed("Cohort"):
        press(ui.cohort.run)
    with timed("Read its table for a study"):
        pick(ui.studies.kind, "model")
    for name, text in {"outcome": "outcome", "classifiers": "lda", "repeats": "1"}.items():
        ui.studies.options.fields[name].text = text
    with timed("Model study, one classifier"):
        press(ui.studies.run)


def inside(folder):
    import slicer
    from RadiomicsGSPSlicer.installing import install
    from RadiomicsGSPSlicer.selftest import open_panel

    install("studies")
    shutil.rmtree(work := folder / "work", ignore_errors=True)
    work.mkdir()
    slicer.util.mainWindow().resize(1600, 1000)
    slicer.app.pauseRender()
    print(f"{MARK}Action | Clock | Background | Window: ours | Window: Slicer's |")
    with timed("Open the module"):
        ui = open_panel()
    one_patient(ui, ui.bench, folder, work)
    many_patients(ui, ui.bench, folder, work)


if "--inside" in sys.argv:
    inside(Path(sys.argv[2]))
    sys.exit(0)
elif __name__ == "__main__":
    from support.desktop import run_slicer

    place = Path(sys.argv[1], sys.argv[2]).resolve()
    if not (place / "cohort").exists():
        write_scans(place, sys.argv[2] == "large")
    log = run_slicer(Path(__file__).resolve(), "--inside", place, *sys.argv[3:]).stdout
    print(log if "Traceback" in log else "\n".join(line for line in log.splitlines() if line.startswith(MARK)))
