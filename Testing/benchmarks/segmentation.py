"""Click to segment: time on a whole-body PET, and agreement with the contours of the 51 sarcomas.

python Testing/benchmarks/segmentation.py
"""

import time
from pathlib import Path

import numpy as np

from RadiomicsGSPLib import Image, InputError, segment
from RadiomicsGSPLib.cohort.phantom import make_phantom
from RadiomicsGSPLib.cohort.phantom.torso import TUMOURS
from RadiomicsGSPLib.core.geometry import affine_of_box, to_world
from RadiomicsGSPLib.io.reading import read_case
from RadiomicsGSPLib.segmentation import METHODS, dice

SARCOMAS = Path(__file__).resolve().parents[3] / "shared" / "data" / "sts" / "nifti"
MUSCLE = (140, 0, -50)


def whole_body():
    """The phantom in a field of 256 × 256 × 300 voxels."""
    pet = make_phantom().pet
    margins = [((n - size) // 2, (n - size + 1) // 2) for n, size in zip((256, 256, 300), pet.array.shape, strict=True)]
    affine = affine_of_box(pet.affine, tuple(slice(-before, None) for before, _ in margins))
    return Image(np.asfortranarray(np.pad(pet.array, margins)), affine, "SUV")


def attempt(image, method, at):
    start = time.perf_counter()
    try:
        region = segment(image, method, at)
    except InputError:
        region = None
    return region, 1000 * (time.perf_counter() - start)


def sarcomas():
    for folder in sorted(SARCOMAS.glob("STS_*")):
        image, (truth,) = read_case(folder / "PET_image.nii.gz", folder / "PET_mask.nii.gz")
        values = np.where(truth.mask, image.array[truth.box_in(image)], 0)
        yield image, truth, to_world(truth.affine, np.unravel_index(values.argmax(), values.shape))


if __name__ == "__main__":
    pet, cases = whole_body(), list(sarcomas())
    print("| Method | Slowest lesion, ms | Click on muscle, ms | Sarcomas: median Dice | With a note |")
    print("| --- | --- | --- | --- | --- |")
    for method in METHODS:
        slowest = max(min(attempt(pet, method, tumour.centre)[1] for _ in range(3)) for tumour in TUMOURS)
        found = [(attempt(image, method, at)[0], truth) for image, truth, at in cases]
        overlap = np.median([dice(region, truth) if region else 0 for region, truth in found]) if cases else np.nan
        noted = sum(bool(region and region.notes) for region, _ in found)
        print(f"| `{method}` | {slowest:.0f} | {attempt(pet, method, MUSCLE)[1]:.0f} | {overlap:.2f} | {noted} |")
