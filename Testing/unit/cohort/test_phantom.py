import numpy as np
import pytest

from RadiomicsGSPLib import segment
from RadiomicsGSPLib.cohort.phantom import make_phantom
from RadiomicsGSPLib.cohort.phantom.torso import TUMOURS
from RadiomicsGSPLib.processing.alignment import align
from RadiomicsGSPLib.segmentation import dice


@pytest.fixture(scope="module")
def phantom():
    return make_phantom()


def inside(image, region):
    region = align(region, image)
    return image.array[region.box_in(image)][region.mask]


def test_the_seed_decides_the_phantom(phantom):
    assert np.array_equal(make_phantom(0).pet.array, phantom.pet.array)
    assert not np.array_equal(make_phantom(1).pet.array, phantom.pet.array)


def test_the_uniform_lesion_has_its_volume_and_uptake_and_is_soft_tissue_in_the_lung_on_ct(phantom):
    uniform = next(region for region in phantom.regions if region.name == "Uniform")
    assert uniform.mask.sum() * 48 == pytest.approx(4 / 3 * np.pi * 17**3, rel=0.03)
    assert np.percentile(inside(phantom.pet, uniform), 90) == pytest.approx(8, rel=0.05)
    assert np.median(inside(phantom.ct, uniform)) == pytest.approx(58, abs=10)
    assert (phantom.ct.spacing < phantom.pet.spacing).all()


def test_a_click_finds_each_lesion_and_no_other(phantom):
    for tumour, truth in zip(TUMOURS, phantom.regions, strict=True):
        found = segment(phantom.pet, "chan-vese", tumour.centre)
        assert dice(found, truth) > 0.9
        assert not found.notes
