import subprocess
import sys

import numpy as np
import pytest

from RadiomicsGSPLib.core.errors import InputError, Undefined
from RadiomicsGSPLib.core.geometry import reorient
from RadiomicsGSPLib.core.image import Image, Region
from RadiomicsGSPLib.segmentation import dice, jaccard

AFFINE = np.diag([2.0, 2, 4, 1])


@pytest.mark.parametrize("seed", range(12))
def test_overlap_equals_counting_however_the_masks_are_cropped_and_stored(seed):
    random = np.random.default_rng(seed)
    a, b = masks = np.zeros((2, 14, 14, 14), bool)
    for mask in masks:
        mask[tuple(slice(start, start + 6) for start in random.integers(0, 8, 3))] = random.random((6, 6, 6)) < 0.7
    first = Region("a", a, AFFINE).cropped()
    second = Region("b", *reorient(b, AFFINE, like=np.diag([-1.0, 1, 1, 1])[:, [1, 2, 0, 3]])).cropped()
    assert jaccard(first, second) == (a & b).sum() / (a | b).sum()
    assert dice(second, first) == 2 * (a & b).sum() / (a.sum() + b.sum())


def test_different_grids_are_compared_on_the_image():
    image = Image(np.zeros((8, 8, 8)), AFFINE)
    fine = np.array([[1.0, 0, 0, -0.5], [0, 1, 0, -0.5], [0, 0, 2, -1], [0, 0, 0, 1]])
    first, second = Region("a", np.ones((4, 4, 4), bool), AFFINE), Region("b", np.ones((8, 8, 4), bool), fine)
    assert jaccard(first, second, image) == 0.5
    with pytest.raises(InputError, match="different grids"):
        jaccard(first, second)


def test_empty_regions_agree_with_nothing():
    empty, full = (Region("r", np.full((2, 2, 2), value), AFFINE) for value in (False, True))
    assert dice(empty, full) == jaccard(full, empty) == 0
    with pytest.raises(Undefined):
        dice(empty, empty)


def test_agreement_and_the_names_of_methods_load_none_of_the_click():
    code = "import sys; from RadiomicsGSPLib.segmentation import jaccard, parse_method; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    own = {name.rpartition(".")[2] for name in loaded if name.startswith("RadiomicsGSPLib.segmentation.")}
    assert own == {"agreement", "methods", "search", "voxels"}
