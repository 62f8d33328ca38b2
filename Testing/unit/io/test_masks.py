"""Label maps and Slicer segmentations, and how they are laid on an image."""

from itertools import permutations, product

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from support.dicom import dense, voxels
from support.dicom_checks import assert_measures, flags, refusal, refused, rows
from support.engine import features

from RadiomicsGSPLib import Image, Region, read_image, read_regions
from RadiomicsGSPLib.core.geometry import affine_of_box
from RadiomicsGSPLib.core.simpleitk import to_itk
from RadiomicsGSPLib.io.reading import read_case
from RadiomicsGSPLib.io.writing import write_image, write_regions
from RadiomicsGSPLib.processing.alignment import align

AFFINE = np.array([[2.0, 0, 0, 5], [0, 3, 0, -7], [0, 0, 4, 11], [0, 0, 0, 1]])
IMAGE = Image(voxels((12, 10, 8)), AFFINE)
BOX = np.s_[2:8, 1:7, 2:6]
MASK = np.zeros(IMAGE.array.shape, bool)
MASK[BOX] = np.random.default_rng(2).random((6, 6, 4)) < 0.8
OTHER = np.roll(MASK, 3, axis=0)


def stored(path, array, affine=AFFINE):
    write_image(Image(array, affine), path)
    return path


def turned(array, affine, order, flips):
    """The same voxels in space, stored with other axes."""
    array, affine = array.transpose(order), affine[:, [*order, 3]]
    for axis in np.flatnonzero(flips):
        affine[:3, 3] += affine[:3, axis] * (array.shape[axis] - 1)
        affine[:3, axis] *= -1
        array = np.flip(array, axis)
    return array, affine


def moved(shift):
    return AFFINE + np.pad(np.reshape(shift, (3, 1)), ((0, 1), (3, 0)))


def test_a_mask_off_in_the_sixth_decimal_cropped_flipped_or_permuted_gives_the_clean_row(tmp_path):
    families = "statistics,glcm,morphology"
    clean = rows(IMAGE, MASK, families=families)
    noise = np.pad(np.random.default_rng(0).uniform(-5e-6, 5e-6, (3, 4)), ((0, 1), (0, 0)))
    variants = [(MASK, AFFINE + noise), (MASK[BOX], affine_of_box(AFFINE, BOX))]
    variants += [
        turned(*variants[n % 2], order, [n & 1, n & 2, n & 4]) for n, order in enumerate(permutations(range(3)))
    ]
    for array, affine in variants:
        assert rows(IMAGE, stored(tmp_path / "mask.nrrd", array, affine), families=families) == clean


def test_a_mask_on_a_finer_grid_is_mapped_and_both_volumes_noted(tmp_path):
    fine = AFFINE @ [[1 / 3, 0, 0, -1 / 3], [0, 1 / 3, 0, -1 / 3], [0, 0, 1 / 3, -1 / 3], [0, 0, 0, 1]]
    array = np.kron(MASK, np.ones((3, 3, 3), np.uint8))
    array[0, :27, 0] = 1  # one more voxel's worth, but it covers no centre
    (row,) = rows(IMAGE, stored(tmp_path / "mask.nii", array, fine))
    assert_measures(row, IMAGE.array[MASK])
    assert f"{(MASK.sum() + 1) * 0.024:.4g} ml before, {MASK.sum() * 0.024:.4g} ml after" in row["notes"]


@given(st.integers(0, 10**6))
def test_any_other_grid_is_mapped_like_itks_nearest_neighbour(seed):
    random = np.random.default_rng(seed)
    affine = moved(random.uniform(5, 12, 3))
    affine[:3, :3] = Rotation.from_rotvec(random.normal(size=3) / 3).as_matrix() * random.uniform(1, 5, 3)
    array = random.random((7, 6, 5)) < 0.7
    theirs = sitk.Resample(to_itk(array.view("u1"), affine), to_itk(IMAGE.array, AFFINE), sitk.Transform(), 1)
    differences = (
        dense(align(Region("a", array, affine), IMAGE, allow_outside=True), IMAGE) != sitk.GetArrayFromImage(theirs).T
    )
    assert differences.sum() <= 2  # centres within a thousandth of a voxel of a border


def test_centres_on_a_border_fall_to_the_same_side_however_the_files_are_stored():
    array, affine = MASK, moved([1, 1.5, 2])
    for order, flips in product([(0, 1, 2), (2, 0, 1)], product([0, 1], repeat=3)):
        image = Image(*turned(IMAGE.array, AFFINE, order[::-1], flips[::-1]))
        mask = dense(Region("a", *turned(array, affine, order, flips)), image)
        assert np.array_equal(Image(mask, image.affine).canonical().array, MASK)


@pytest.mark.parametrize("shift", [0, 0.3])
def test_the_share_outside_the_image_is_noted(shift):
    (row,) = rows(IMAGE, Region("a", np.ones((4, 2, 2), bool), moved([-2 + shift, 0, 0])))
    assert_measures(row, IMAGE.array[:3, :2, :2])
    assert "25% of the mask lies outside" in row["notes"] and row["flags"] == "mask_outside"


@pytest.mark.parametrize("shift", [0, 0.3])
def test_a_mask_that_is_largely_outside_is_refused(shift):
    region = Region("a", np.ones((11, 2, 2), bool), moved([-16 + shift, 0, 0]))
    with refused("mask_outside") as caught:
        rows(IMAGE, region)
    assert "73%" in str(caught.value)
    assert flags(align(region, IMAGE, allow_outside=True)) == {"mask_outside"}


def test_one_slice_is_measured_with_the_mask_of_its_volume():
    box = np.s_[0:12, 0:10, 3:4]
    (row,) = rows(Image(IMAGE.array[box], affine_of_box(AFFINE, box)), Region("a", MASK, AFFINE))
    assert_measures(row, IMAGE.array[box][MASK[box]])
    assert row["flags"] == "mask_outside"


def test_a_mask_whose_volume_changes_much_on_the_images_grid_is_flagged():
    speck = Region("a", np.ones((1, 1, 1), bool), moved([4, 6, 8]) @ np.diag([0.5, 0.5, 0.5, 1]))
    assert flags(align(speck, IMAGE)) == {"mask_volume_changed"}
    assert not flags(align(Region("a", MASK, moved([0.7, 0, 0])), IMAGE))


def test_a_shared_refusal_names_neither_file_nor_segment(tmp_path):
    folder = tmp_path / "Doe_Jane"
    write_regions([Region("Doe GTV", MASK, AFFINE)], IMAGE, folder / "a.seg.nrrd")
    (folder / "cut.nrrd").write_bytes(b"NRRD0004\nDoe Jane\nspacings: 1 1 1\n\n")
    far = Image(IMAGE.array, moved([500, 0, 0]))
    cases = [(IMAGE, folder / "a.seg.nrrd", ["Doe"]), (far, folder / "a.seg.nrrd", []), (folder / "cut.nrrd", MASK, [])]
    for image, mask, segments in [*cases, (folder / "none.nii", MASK, []), (IMAGE, folder / "none.nii", [])]:
        with refusal("Doe_Jane") as caught:
            rows(image, mask, segments=segments)
        shared = caught.value.note.worded(shared=True)
        assert "Doe" not in shared and shared.startswith(("The image", "The mask", "The segment"))


@pytest.mark.parametrize("shift", [-100, 100, 100.7])
def test_a_mask_wholly_outside_is_refused(shift, tmp_path):
    with refusal("mask.nii", "wholly outside"):
        rows(IMAGE, stored(tmp_path / "mask.nii", MASK, moved([shift, 0, 0])))


def test_a_mask_between_voxel_centres_is_refused():
    with refusal("no voxel centre"):
        align(Region("a", np.ones((1, 1, 1), bool), moved([1, 1, 1]) @ np.diag([0.1, 0.1, 0.1, 1])), IMAGE)


def test_aligning_twice_changes_nothing():
    once = align(Region("a", MASK, moved([0.7, 0, -12])), IMAGE)
    twice = align(once, IMAGE)
    assert (twice.notes, twice.box_in(IMAGE), twice.mask.tolist()) == (
        once.notes,
        once.box_in(IMAGE),
        once.mask.tolist(),
    )


@pytest.mark.parametrize("value", [np.uint8(255), np.int16(2), np.float32(0.99999), np.float32(0.3), np.int8(-1)])
def test_the_one_non_zero_value_is_the_segment(value, tmp_path):
    (row,) = rows(IMAGE, stored(tmp_path / "mask.nii.gz", MASK * value))
    assert_measures(row, IMAGE.array[MASK])


def test_nan_is_background_and_rounding_makes_no_new_label():
    noisy = np.where(MASK, 1 + np.random.default_rng(0).normal(size=MASK.shape) * 1e-6, np.nan)
    (row,) = rows(IMAGE, noisy)
    assert_measures(row, IMAGE.array[MASK])


def test_an_empty_label_map_is_refused(tmp_path):
    with refusal("mask.nii", "empty"):
        rows(IMAGE, stored(tmp_path / "mask.nii", MASK * np.uint8(0)))


@pytest.mark.parametrize(
    "scale", [lambda p: p, lambda p: (255 * p).astype("u1"), lambda p: (9000 * p - 200).clip(0, 255).astype("u1")]
)
def test_a_probability_map_is_refused(scale, tmp_path):
    x, y, z = np.ogrid[-1:1:30j, -1:1:30j, -1:1:30j]
    with refusal("mask.nii", "probability map"):
        rows(IMAGE, stored(tmp_path / "mask.nii", scale(np.exp(-4 * (x**2 + y**2 + z**2)))))


@pytest.mark.parametrize("array", [IMAGE.array / 7, IMAGE.array - 1000, IMAGE.array, IMAGE.array % 6 + 1])
def test_swapped_image_and_mask_are_recognised(array, tmp_path):
    with refusal("image.nii", "swapped"):
        rows(stored(tmp_path / "mask.nii", MASK), stored(tmp_path / "image.nii", array))


@pytest.mark.parametrize(("shape", "levels"), [((6, 7, 7), 100), ((2, 3, 3), 100), ((6, 7, 7), 12), ((5, 5, 1), 40)])
def test_a_small_lesion_cut_out_of_its_image_is_not_a_mask(shape, levels):
    masked = np.zeros(IMAGE.array.shape, int)
    masked[: shape[0], : shape[1], : shape[2]] = np.random.default_rng(0).integers(20, 20 + levels, shape)
    with refused("image_as_mask"):
        rows(IMAGE, masked)


def test_scattered_points_are_labels():
    points = np.zeros(IMAGE.array.shape, int)
    points[::3, ::3, ::3] = np.arange(48).reshape(4, 4, 3) + 10
    assert [region.notes for region in read_regions(points, IMAGE)] == [()] * 48


def test_each_label_is_a_row_and_can_be_chosen():
    labels = MASK * 7 + (OTHER & ~MASK) * 300
    first, second = rows(IMAGE, labels)
    assert (first["segment"], second["segment"]) == ("Segment_7", "Segment_300")
    assert_measures(second, IMAGE.array[OTHER & ~MASK])
    [chosen] = rows(IMAGE, labels, segments=[7])
    assert rows(IMAGE, labels, segments=["Segment_7"]) == rows(IMAGE, labels, segments="7.0") == [chosen]
    assert features(chosen) == features(first)
    with refusal("no segment 'Segment_30'", "Segment_300"):
        rows(IMAGE, labels, segments=["Segment_30"])


def test_many_small_labels_are_not_taken_for_an_image():
    labels = np.kron(np.arange(120).reshape(6, 5, 4), np.ones((2, 2, 2), int))
    assert [region.mask.sum() for region in read_regions(labels, IMAGE)] == [8] * 119


@pytest.fixture
def segmentation(tmp_path):
    masks = [("Tumör", MASK), ("Node", OTHER), ("Nothing", MASK & ~MASK), ("Node", ~MASK & ~OTHER)]
    write_regions([Region(name, mask, AFFINE) for name, mask in masks], IMAGE, tmp_path / "a.seg.nrrd")
    return tmp_path / "a.seg.nrrd"


def test_a_segmentation_gives_a_row_per_segment_with_overlap_equal_names_and_a_failed_empty_one(segmentation):
    tumour, node, nothing, rest = found = rows(IMAGE, segmentation)
    assert [row["segment"] for row in found] == ["Tumör", "Node (1)", "Nothing", "Node (2)"]
    for row, mask in ((tumour, MASK), (node, OTHER), (rest, ~MASK & ~OTHER)):
        assert_measures(row, IMAGE.array[mask])
    assert nothing["status"] == "failed" and "empty" in nothing["notes"]
    for choice, expected in {"Node": [node, rest], "Node (2)": [rest]}.items():
        chosen = rows(IMAGE, segmentation, segments=[choice])
        assert [(row["segment"], features(row)) for row in chosen] == [(r["segment"], features(r)) for r in expected]
    with refusal("swapped"):
        rows(segmentation, MASK)


def test_a_segmentation_from_before_shared_layers_is_read(tmp_path):
    volume = sitk.Compose(to_itk(MASK, AFFINE), to_itk(OTHER, AFFINE))
    for number, name in enumerate("ab"):
        volume.SetMetaData(f"Segment{number}_ID", name)
    sitk.WriteImage(volume, tmp_path / "a.seg.nrrd")
    for region, mask in zip(read_regions(tmp_path / "a.seg.nrrd"), (MASK, OTHER), strict=True):
        assert np.array_equal(dense(region, IMAGE), mask)


def test_segments_that_share_the_only_layer_need_not_name_it(tmp_path):
    volume = to_itk((MASK + 2 * (OTHER & ~MASK)).astype("u1"), AFFINE)
    for number in (0, 1):
        volume.SetMetaData(f"Segment{number}_ID", "ab"[number])
        volume.SetMetaData(f"Segment{number}_LabelValue", str(number + 1))
    sitk.WriteImage(volume, tmp_path / "a.seg.nrrd")
    assert_measures(rows(IMAGE, tmp_path / "a.seg.nrrd", segments="b")[0], IMAGE.array[OTHER & ~MASK])


def test_a_label_map_keeps_labels_and_refuses_overlap(tmp_path):
    regions = [Region("a", MASK, AFFINE, 4), Region("b", OTHER & ~MASK, AFFINE, 700)]
    write_regions(regions, IMAGE, tmp_path / "a.nii.gz")
    assert np.array_equal(
        sitk.GetArrayFromImage(sitk.ReadImage(tmp_path / "a.nii.gz")).T, MASK * 4 + (OTHER & ~MASK) * 700
    )
    with refusal("'c' overlaps", r"\.seg\.nrrd"):
        write_regions([regions[0], Region("c", OTHER, AFFINE)], IMAGE, tmp_path / "b.nii.gz")


def blob(radius):
    distance = np.linalg.norm(np.indices((40, 40, 40)) - 19.3, axis=0)
    return 1 / (1 + np.exp((distance - radius) * 8 / radius))


@pytest.mark.parametrize("radius", [4, 12])
def test_a_probability_map_of_ten_levels_is_refused_unless_its_labels_are_chosen(radius):
    shells = np.rint(10 * blob(radius))
    with refused("image_as_mask", "segments"):
        rows(blob(5), shells, spacing=(1, 1, 1))
    (row,) = rows(blob(5), shells, spacing=(1, 1, 1), segments=5)
    assert row["voxels"] == (shells == 5).sum() and "shells" in row["notes"]


def test_an_image_of_few_levels_is_not_taken_for_the_mask_of_a_label_map():
    with refusal("swapped"):
        rows(MASK + 2 * (OTHER & ~MASK), IMAGE.array % 10, spacing=(1, 1, 1))


def test_real_maps_of_many_labels_raise_no_doubt():
    random, image, z = np.random.default_rng(0), read_image(blob(5), spacing=(1, 1, 1)), np.arange(40)
    seeds = random.uniform(0, 40, (30, 3, 1, 1, 1))
    organs = np.linalg.norm(np.indices((40, 40, 40)) - seeds, axis=1).argmin(axis=0) + 1
    spine, habitats, core_and_rims = z // 3 + 1, random.integers(1, 9, (40, 40, 40)), np.ceil(4 * blob(9) ** 0.3)
    for labels in (organs, spine, habitats, core_and_rims):
        labels = labels * (blob(15) > 0.5)
        _, regions = read_case(image, labels)
        assert [region.notes for region in regions] == [()] * len(np.unique(labels[labels > 0]))


@pytest.mark.parametrize("dtype", ["u1", "i2"])
@pytest.mark.parametrize("top", [2, 7, 50])
def test_labels_that_nibabel_has_scaled_are_still_labels(top, dtype, tmp_path):
    labels = MASK + float(top) * (OTHER & ~MASK)
    nib.save(nib.Nifti1Image(labels, np.diag([-1, -1, 1, 1]) @ AFFINE, dtype=dtype), tmp_path / "a.nii")
    assert rows(IMAGE, tmp_path / "a.nii") == rows(IMAGE, labels)
    nib.save(nib.Nifti1Image(blob(9), AFFINE, dtype=dtype), tmp_path / "a.nii")
    with refusal("probability map"):
        rows(IMAGE, tmp_path / "a.nii")


@pytest.mark.parametrize("segments", [np.int64(2), 2.0, "2", "Segment_2", np.array([2, 2]), np.array(2.0), {2}])
def test_segments_are_chosen_by_any_kind_of_number_or_collection(segments):
    (row,) = rows(IMAGE, MASK + 2 * (OTHER & ~MASK), segments=segments)
    assert_measures(row, IMAGE.array[OTHER & ~MASK])
