"""Every command as a whole process, on a small and a large generated input. For Linux.

python Testing/benchmarks/commands.py [--only TEXT ...] [--folder DIR]

--folder keeps the inputs and outputs. Commands read what earlier ones wrote, so --only needs a folder that has had a
whole run. CPU time includes the workers'. Memory is the peak of the largest process.
"""

import argparse
import multiprocessing
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

SIZES = {  # the scan's voxel size in mm and its lesions; the patients of the cohort and of the DICOM export; the preset
    "small": (5, 3, 40, 2, "pet"),
    "large": (2, 200, 400, 200, "psma-paper"),
}
TRAINING = "--where cohort=training"
COMMANDS = {
    "--help": "--help",
    "demo": "demo -o out/demo",
    "features": "features --preset {preset} -o out/dictionary.csv",
    "convert": "convert dicom -o out/converted.nii.gz",
    "convert --mask": "convert dicom --mask lesions.seg.nrrd -o out/seg.dcm",
    "filter": "filter pet.nii.gz --set 'filters={{type: log, sigma: [4, 6]}}' --set resampling.spacing=4 -o out/filter",
    "segment --at": "segment pet.nii.gz --at {point} -o out/click.seg.nrrd",
    "segment --whole-body": "segment pet.nii.gz --whole-body --min-volume 0.5 -o out/all.seg.nrrd",
    "extract": "extract pet.nii.gz lesions.seg.nrrd -o out/lesions.csv",
    "extract --report": "extract pet.nii.gz lesions.seg.nrrd -o out/reported.csv --report out/lesions.html",
    "map": "map pet.nii.gz lesions.seg.nrrd --feature '*glcm_contrast' -o out/maps",
    "response": "response pet.nii.gz lesions.seg.nrrd later.nii.gz later.seg.nrrd",
    "response -o": "response pet.nii.gz lesions.seg.nrrd later.nii.gz later.seg.nrrd -o out/response",
    "scan": "scan export -o out/manifest.csv",
    "batch": "batch manifest.csv --preset {preset} --perturb 1 -o out/table.csv",
    "batch --report, resumed": "batch manifest.csv --preset {preset} --perturb 1 -o out/table.csv --report out/qc.html",
    "simulate": "simulate --count {patients} -o out/textures.csv",
    "join": "join out/table.csv -o out/joined.csv",
    "harmonise": "harmonise out/table.csv --site site -o out/harmonised.csv",
    "robustness": "robustness out/table.csv -o out/robustness",
    "similarity": "similarity out/table.csv --target 'original_glcm_[cC]ontrast' -o out/similarity",
    "model": f"model out/table.csv --outcome outcome {TRAINING} -o out/model",
    "model --time": f"model out/table.csv --time months --event event {TRAINING} -o out/survival",
    "predict": "predict out/model out/table.csv -o out/predicted.csv",
    "validate": "validate out/model out/table.csv -o out/validated",
}
WITHOUT_INPUT = ("--help", "demo")


def write_inputs(folder, size):
    import numpy as np
    import pandas as pd
    from support import dicom, export, followup

    from RadiomicsGSPLib import write_image, write_regions
    from RadiomicsGSPLib.cohort.phantom import write_cohort

    mm, count, patients, exported, _ = SIZES[size]
    lesions = followup.scattered(count)
    for names, moved in (
        (("later.nii.gz", "later.seg.nrrd"), followup.motion((8, -5, 20), (0, 2, 3))),
        (("pet.nii.gz", "lesions.seg.nrrd"), None),
    ):
        image, regions = followup.scan(lesions, moved, spacing=(mm,) * 3, seed=moved is None)
        write_image(image, folder / names[0])
        write_regions(regions, image, folder / names[1])
    (folder / "point.txt").write_text(",".join(map(str, lesions["L0"][0])))

    def position(k):
        return list(image.affine[:3] @ (0, 0, k, 1))

    header = {"ImagePositionPatient": position, "RescaleSlope": 4, "StudyInstanceUID": "1.2.3.6"}
    dicom.write_series(folder / "dicom", (image.array * 800).astype("i2"), spacing=(mm,) * 3, **header)
    for number in range(exported):
        export.write_study(folder / "export", number)
    manifest, random = pd.read_csv(write_cohort(folder, patients)), np.random.default_rng(0)
    manifest["months"] = random.exponential(40 - 25 * manifest["outcome"])
    manifest["event"] = (random.random(patients) < 0.7).astype(int)
    manifest["cohort"] = np.where(manifest.index < 0.75 * patients, "training", "test")
    manifest.to_csv(folder / "manifest.csv", index=False)


def prepared(folder, size):
    """Linux counts a parent's memory in its child's peak, so this process imports no library."""
    if not folder.exists():
        folder.mkdir(parents=True)
        writer = multiprocessing.Process(target=write_inputs, args=(folder, size))
        writer.start()
        writer.join()
        if writer.exitcode:
            shutil.rmtree(folder)
            sys.exit("The inputs could not be written.")
    (folder / "out").mkdir(exist_ok=True)
    return folder


def timed(name, folder, size):
    *_, patients, _, preset = SIZES[size]
    line = COMMANDS[name].format(patients=patients, preset=preset, point=(folder / "point.txt").read_text())
    if name == "batch":
        (folder / "out/table.csv.resume").unlink(missing_ok=True)
    if name == "demo":
        shutil.rmtree(folder / "out/demo", ignore_errors=True)
    environment = os.environ | {"RADIOMICSGSP_SECRET_FILE": str(folder / "secret")}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    with (folder / "log.txt").open("w") as log:
        start, words = time.perf_counter(), [sys.executable, "-m", "RadiomicsGSPLib", *shlex.split(line)]
        process = subprocess.Popen(words, cwd=folder, env=environment, stdout=log, stderr=log)
        _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        sys.exit(f"{line} failed:\n{(folder / 'log.txt').read_text()[-2000:]}")
    return f"{time.perf_counter() - start:.1f} | {usage.ru_utime + usage.ru_stime:.1f} | {usage.ru_maxrss >> 10:,}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", nargs="+", default=[""], help="run the commands that start with one of these texts")
    parser.add_argument("--folder", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folders = {size: prepared(Path(options.folder or scratch, size).resolve(), size) for size in SIZES}
        print("| Command | Small: wall, s | CPU, s | MB | Large: wall, s | CPU, s | MB |\n" + "| --- " * 7 + "|")
        for name in COMMANDS:
            if name.startswith(tuple(options.only)):
                small = timed(name, folders["small"], "small")
                large = "| |" if name in WITHOUT_INPUT else timed(name, folders["large"], "large")
                print(f"| `{name}` | {small} | {large} |", flush=True)


if __name__ == "__main__":
    main()
