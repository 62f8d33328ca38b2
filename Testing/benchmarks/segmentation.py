"""One click against the truth, and the speed of clicks and of the whole-body search.

    python Testing/benchmarks/segmentation.py [accuracy] [methods] [speed]

The weights of the click were chosen on other seeds, and on the sarcomas with odd numbers.
"""

import sys
import tarfile
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy import ndimage

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from support.nodes import body, clicks, cluster, planted, uneven

from RadiomicsGSPLib import InputError, Region, align, read_case, read_image
from RadiomicsGSPLib.core.notes import flag_codes
from RadiomicsGSPLib.segmentation import METHODS, dice, find_lesions, merge_lesions, rethreshold, segment, sphere

STS = Path(__file__).resolve().parents[3] / "shared" / "data" / "sts"
SITES = [(67, 62, 228), (67, 60, 241), (66, 64, 200), (49, 62, 156), (66, 64, 82)]
"""Voxels of STS_001: neck, upper neck, mediastinum, liver and pelvis."""
SEEDS = range(9000, 9100)


def sarcomas():
    for folder in sorted((STS / "nifti").glob("STS_*")):
        image, [truth] = read_case(folder / "PET_image.nii.gz", folder / "PET_mask.nii.gz")
        yield image, [align(truth, image)]


def in_a_real_scan():
    with tempfile.TemporaryDirectory() as folder, tarfile.open(STS / "STS_001_original_pet.tar.xz") as archive:
        archive.extractall(folder, filter="data")
        pet = read_image(Path(folder) / "STS_001_original_pet" / "image").canonical()
    return (planted(seed, pet, SITES[seed % len(SITES)]) for seed in SEEDS[:60])


def scores(cases, method, kinds):
    """By kind of click: Dice, volume over the true volume, and whether it has a flag. A refusal counts as 0."""
    rows, random = defaultdict(list), np.random.default_rng(0)
    for image, truths in cases:
        for truth in truths:
            points = clicks(image, truth, random)
            for kind in kinds:
                try:
                    found = segment(image, method, points[kind])
                    ratio = found.mask.sum() / truth.mask.sum()
                    rows[kind].append((dice(found, truth), ratio, bool(flag_codes(found.notes))))
                except InputError:
                    rows[kind].append((0, 0, True))
    return {kind: np.array(values) for kind, values in rows.items()}


def accuracy():
    """In brackets: how many of those have a flag."""
    real = list(sarcomas())
    print("| Lesions | Click | Number | Median Dice | 3 times too large | Dice below 0.5 | Dice from 0.7 |")
    for title, cases, kinds in (
        ("Clusters", map(cluster, SEEDS), ("centre", "off centre", "hottest")),
        ("In a real scan", in_a_real_scan(), ("centre", "hottest")),
        ("Uneven tumours", map(uneven, SEEDS[:60]), ("hottest",)),
        ("Sarcomas", real, ("hottest",)),
        ("Sarcomas, even numbers", real[1::2], ("hottest",)),
    ):
        for kind, rows in scores(cases, "edge", kinds).items():
            overlap, ratio, flagged = rows.T
            groups = (ratio >= 3, overlap < 0.5, overlap >= 0.7)
            counts = " | ".join(f"{group.sum()} ({flagged[group].sum():.0f})" for group in groups)
            print(f"| {title} | {kind} | {len(rows)} | {np.median(overlap):.2f} | {counts} |")


def methods():
    nodes, real = [cluster(seed) for seed in SEEDS[:30]], list(sarcomas())
    print("| Method | Nodes: median Dice | Nodes 3 times too large | Sarcomas: median Dice |")
    for method in METHODS:
        small, large = scores(nodes, method, ["centre"])["centre"], scores(real, method, ["hottest"])["hottest"]
        too_large = f"{(small[:, 1] >= 3).sum()} of {len(small)}"
        print(f"| `{method}` | {np.median(small[:, 0]):.2f} | {too_large} | {np.median(large[:, 0]):.2f} |")


def speed():
    image, truths, organs = body(200, shape=(256, 256, 600), spacing=(2.73, 2.73, 2.0))
    at = clicks(image, truths[0], np.random.default_rng(0))["centre"]
    lesion, hot = segment(image, at=at), np.ascontiguousarray(image.array >= 4)

    def specks(*centres) -> Region:
        return merge_lesions(image, [sphere(image, centre, 6) for centre in centres])

    near, far = specks((0, 0, 0), (20, 0, 0)), specks((-130, -90, -450), (130, 90, 450))
    for title, job in {
        "scipy.ndimage.label": lambda: ndimage.label(hot),
        "Find all lesions": lambda: find_lesions(image, min_volume=0),
        "... without brain and bladder": lambda: find_lesions(image, min_volume=0, exclude=organs),
        "... and refined by max41": lambda: find_lesions(image, min_volume=0, exclude=organs, refine="max41"),
        "A click on a node, edge": lambda: segment(image, at=at),
        "A click on a node, max41": lambda: segment(image, "max41", at),
        "A click on the brain, edge": lambda: segment(image, at=(0, 0, 380)),
        "Another threshold for a node": lambda: rethreshold(image, lesion, "max50"),
        "Two rough specks side by side": lambda: segment(image, "max41", within=near),
        "Two rough specks far apart": lambda: segment(image, "max41", within=far),
    }.items():
        times = []
        for _ in range(3):
            start = time.process_time()
            job()
            times.append(time.process_time() - start)
        print(f"| {title} | {1000 * min(times):.0f} |")


if __name__ == "__main__":
    for part in (accuracy, methods, speed):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
