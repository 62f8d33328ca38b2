"""The five IBSI features that have no reference values."""

from itertools import product

import numpy as np
import pytest
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation
from support.engine import ball, measure

from RadiomicsGSPLib import Settings, SettingsError, dictionary
from RadiomicsGSPLib.features.enclosures import box_sides, ellipsoid_semi_axes

TURN = Rotation.from_rotvec([0.4, -0.7, 0.9])
CORNERS = np.array(list(product([-0.5, 0.5], repeat=3)))


def test_a_turned_box_is_its_own_smallest_box_and_has_an_ellipsoid_root_three_as_large():
    points = TURN.apply(CORNERS * [7, 3, 2]) + 40
    assert sorted(box_sides(ConvexHull(points))) == pytest.approx([2, 3, 7], rel=1e-4)
    assert ellipsoid_semi_axes(points) == pytest.approx(np.sqrt(3) * np.array([3.5, 1.5, 1]), rel=1e-3)


def test_a_tetrahedrons_smallest_box_lies_on_none_of_its_faces():
    assert box_sides(ConvexHull(TURN.apply(CORNERS[[0, 3, 5, 6]]))).prod() == pytest.approx(1, rel=1e-3)


def test_the_densities_of_a_ball_and_the_area_under_the_curve():
    mask, values = ball((31, 31, 31), 14), np.random.default_rng(0).integers(0, 21, (31, 31, 31)) ** 2 // 20
    row = measure(values, mask, families="morphology,ivh", ivh={"count": None}, unstandardised=True)
    assert row["original_morphology_volume_density_ombb"] == pytest.approx(np.pi / 6, rel=0.05)
    assert 0.88 < row["original_morphology_volume_density_mvee"] < 1
    curve = [(values[mask] >= level).mean() for level in range(21)]
    assert row["original_ivh_auc"] == pytest.approx(np.trapezoid(curve, dx=1 / 20))


def test_they_are_off_by_default_and_marked():
    usual, every = (dictionary(Settings.load("pet", {"unstandardised": on})) for on in (False, True))
    added = [entry for entry in every if entry not in usual]
    assert {entry["ibsi_id"] for entry in added} == {"ZH1A", "IQYR", "SWZ1", "BRI8", "9CMM"}
    assert all("Not standardised" in entry["definition"] for entry in added)


def test_only_the_switch_that_is_on_needs_its_families():
    assert not Settings.load("pet", {"families": "pet,glcm", "unstandardised": False}).unstandardised
    with pytest.raises(SettingsError, match="no effect"):
        Settings.load("pet", {"families": "pet,glcm", "unstandardised": True})
