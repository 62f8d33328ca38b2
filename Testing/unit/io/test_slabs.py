"""The thickness of contours that were drawn on another series."""

import numpy as np
import pytest
from support.dicom import dense, write_rtstruct

from RadiomicsGSPLib import Image, read_regions

FINE = Image(np.zeros((6, 6, 240)), np.diag([4, 4, 0.25, 1]) + np.pad(np.full((3, 1), 0.125), ((0, 1), (3, 0))))
PET = Image(np.zeros((6, 6, 16)), np.diag([4.0, 4, 4, 1]))
VARIABLE = [*np.arange(10.5, 21), *np.arange(23.5, 42, 3)]


def squares(heights):
    """Each encloses 2 × 2 voxel centres."""
    return [np.array([(2, 2, z), (10, 2, z), (10, 10, z), (2, 10, z)]) for z in heights]


def drawn(tmp_path, image, own, *others):
    """The slices that are filled, and the notes."""
    structures = {"own": squares(own)} | {f"other {n}": contours for n, contours in enumerate(others)}
    (region,) = read_regions(write_rtstruct(tmp_path / "RS", structures, series=None), image, segments="own")
    return np.flatnonzero(dense(region, image)[1, 1]).tolist(), " ".join(region.notes)


def between(*bounds):
    return [k for low, high in bounds for k in range(round(4 * low), round(4 * high))]


@pytest.mark.parametrize(
    ("own", "others", "bounds", "guess"),
    [
        (VARIABLE, [], [(10, 43)], False),
        ([10, 13, 16, 19, 21, 22, 23, 24, 25, 26], [], [(8.5, 26.5)], False),
        ([10, 11, 12, 20, 21, 22], [], [(9.5, 12.5), (19.5, 22.5)], False),
        ([10, 11, 12, 20], [], [(9.5, 12.5), (19.5, 20.5)], True),
        ([10, 13], [], [(8.5, 14.5)], True),
        ([10, 18, 26], [], [(6, 30)], True),
        ([10, 18, 26, 34], [], [(6, 38)], False),
        ([20, 29], [range(5, 50)], [(19.5, 20.5), (28.5, 29.5)], False),
        ([11, 20, 29], [range(5, 50)], [(10.5, 11.5), (19.5, 20.5), (28.5, 29.5)], False),
        ([12.5, 32.5], [VARIABLE], [(12, 13), (31, 34)], False),
        ([19.5, 20.5, 23.5], [VARIABLE], [(19, 25)], False),
        ([50], [[10, 12, 14]], [(49, 51)], True),
        ([10, 13], [np.arange(5.5, 20)], [(8.5, 14.5)], True),  # the other is from a third series
    ],
)
def test_slabs_follow_local_gaps_and_the_planes_of_the_whole_set(own, others, bounds, guess, tmp_path):
    slices, notes = drawn(tmp_path, FINE, own, *map(squares, others))
    assert (slices, "guess" in notes) == (between(*bounds), guess)


def test_a_ct_of_variable_slices_leaves_no_gap_in_the_pet(tmp_path):
    slices, notes = drawn(tmp_path, PET, VARIABLE)
    assert slices == list(range(3, 11)) and f"{64 * 33 / 1000:.4g} ml before" in notes
    assert drawn(tmp_path, PET, [4, 8, 12, 16, 20, 28, 36, 44])[0] == list(range(1, 12))


def test_lone_planes_take_the_images_thickness_as_a_guess(tmp_path):
    crossing = [square[:, ::-1] for square in squares([1, 2, 3])]
    slices, notes = drawn(tmp_path, PET, [20.5, 29.5], crossing)
    assert slices == [5, 7] and "4 mm is a guess" in notes


def test_slices_of_the_image_without_a_contour_stay_empty_and_need_no_note(tmp_path):
    assert drawn(tmp_path, PET, [4, 8, 12, 20, 28, 32, 36]) == ([1, 2, 3, 5, 7, 8, 9], "")


def test_a_repeated_contour_does_not_erase_its_slice(tmp_path):
    assert drawn(tmp_path, PET, [4, 8, 8, 12])[0] == [1, 2, 3]
