"""One click gives the lesion that was clicked."""

import numpy as np
import pytest
from scipy import ndimage
from support.nodes import balls, clicks, cluster, uneven, whole

from RadiomicsGSPLib import Image, InputError, Region, align, read_case
from RadiomicsGSPLib.core.geometry import to_world
from RadiomicsGSPLib.core.image import Outline
from RadiomicsGSPLib.segmentation import (
    METHODS,
    add_part,
    dice,
    merge_lesions,
    remove_part,
    rethreshold,
    segment,
    sphere,
    split_lesion,
)
from RadiomicsGSPLib.segmentation.hills import blurring, summits

HOT, FAINT = (-10, 2, 1.5), (10, 2, 1.5)
PAIR, (HOT_NODE, FAINT_NODE) = balls([(HOT, 10, 17), (FAINT, 1.2, 7)])


def codes(region):
    return [note.code for note in region.notes]


def holds(region, point):
    index = np.rint(to_world(np.linalg.inv(region.affine), np.array(point))).astype(int)
    return (index >= 0).all() and (index < region.mask.shape).all() and region.mask[tuple(index)]


@pytest.mark.parametrize("method", METHODS)
def test_every_method_keeps_a_small_node_and_its_hot_neighbour_apart(method):
    faint, hot = segment(PAIR, method, FAINT), segment(PAIR, method, HOT)
    assert holds(faint, FAINT) and not holds(hot, FAINT)
    assert dice(faint, FAINT_NODE) > 0.55 and dice(hot, HOT_NODE) > 0.6
    assert faint.outline.method == method
    assert dice(segment(PAIR, method, FAINT, avoid=[hot]), hot) == 0


@pytest.mark.parametrize("method", [method for method in METHODS if method != "suv4"])
def test_no_method_floods_a_warm_background(method):
    image, [node] = balls([(FAINT, 2.6, 3.6)], background=1.6)
    assert segment(image, method, FAINT).mask.sum() < 3 * node.mask.sum()


def test_clusters_of_touching_nodes():
    overlaps, ratios = [], []
    for image, nodes in map(cluster, range(500, 504)):
        for node in nodes:
            point = clicks(image, node, np.random.default_rng(0))["centre"]
            found = segment(image, at=point)
            assert holds(found, point)
            overlaps.append(dice(found, node))
            ratios.append(found.mask.sum() / node.mask.sum())
    assert np.median(overlaps) > 0.8 and max(ratios) < 3


def test_any_voxel_of_a_node_gives_all_of_it():
    image, [node] = balls([(HOT, 10, 9)], noise=0.15)
    for voxel in np.argwhere(node.mask)[::20]:
        assert dice(segment(image, at=to_world(node.affine, voxel)), node) > 0.9


def test_a_large_uneven_tumour_comes_out_whole():
    for image, [tumour] in map(uneven, (501, 502, 507)):
        assert dice(segment(image, at=clicks(image, tumour, np.random.default_rng(0))["hottest"]), tumour) > 0.8


def test_a_real_sarcoma_comes_out_whole(reference_data):
    folder = reference_data("sts") / "nifti" / "STS_031"
    image, [tumour] = read_case(folder / "PET_image.nii.gz", folder / "PET_mask.nii.gz")
    assert dice(segment(image, at=clicks(image, tumour, np.random.default_rng(0))["hottest"]), tumour) > 0.75


def test_a_hot_spot_in_a_large_faint_tumour_is_never_given_without_a_doubt(reference_data):
    folder = reference_data("sts") / "nifti" / "STS_001"
    image, [tumour] = read_case(folder / "PET_image.nii.gz", folder / "PET_mask.nii.gz")
    tumour = align(tumour, image)
    image.array[tumour.box_in(image)][tumour.mask] /= 2
    found = segment(image, at=clicks(image, tumour, np.random.default_rng(0))["hottest"])
    assert dice(found, tumour) > 0.7 or "may_be_part" in codes(found)


def test_a_lesion_in_the_liver_is_not_the_liver():
    image, [_, lesion] = balls([((0, 0, 0), 1200, 2.8), (FAINT, 4, 7)], shape=(56, 56, 72), background=0.7)
    assert dice(segment(image, at=FAINT), lesion) > 0.8


def test_fine_voxels_give_the_same_nodes():
    image, [_, node] = balls([(HOT, 10, 17), (FAINT, 1.2, 7)], shape=(90, 70, 70), spacing=(1.0, 1.0, 1.2))
    assert all(dice(segment(image, method, FAINT), node) > 0.7 for method in ("edge", "max50"))


def test_an_existing_lesion_is_never_repeated():
    hot = segment(PAIR, "max50", HOT)
    beside = to_world(PAIR.affine, (hot.box_in(PAIR)[0].start - 1, 16, 16))
    for point in (HOT, beside):
        with pytest.raises(InputError) as error:
            segment(PAIR, at=point, avoid=[hot])
        assert error.value.code == "already_segmented"


def test_a_near_miss_is_joined_and_a_click_on_nothing_is_refused():
    point = (-26, 2, 1.5)
    found = segment(PAIR, "max50", point)
    assert holds(found, point) and codes(found) == ["point_outside"]
    assert ndimage.label(found.mask, np.ones((3, 3, 3)))[1] == 1
    with pytest.raises(InputError, match="stands out"):
        segment(PAIR, at=(60, 40, 30))


@pytest.mark.parametrize("method", ["edge", "max41", "chan-vese"])
def test_a_sphere_limits_any_method(method):
    limit = sphere(PAIR, (-15, 0, 0), 12)
    centres = to_world(PAIR.affine, np.stack(np.indices(PAIR.array.shape), axis=-1))
    assert np.array_equal(whole(limit, PAIR), np.linalg.norm(centres - (-15, 0, 0), axis=-1) <= 12)
    found = segment(PAIR, method, HOT, within=limit)
    assert not (whole(found, PAIR) & ~whole(limit, PAIR)).any()
    assert "leaked" in codes(found)


def test_each_part_of_a_rough_region_has_its_own_threshold():
    image, _ = balls([((-40, 0, 0), 4, 20), ((40, 0, 0), 4, 5)])
    parts = [whole(sphere(image, (x, 0, 0), 22), image) for x in (-40, 40)]
    rough = Region("rough", parts[0] | parts[1], image.affine)
    expected = sum(part & (image.array >= 0.41 * image.array[part].max()) for part in parts)
    found = segment(image, "max41", within=rough)
    assert np.array_equal(whole(found, image), expected)
    assert (codes(found), found.outline) == (["parts_segmented"], Outline("max41"))
    assert codes(segment(image, "suv9", within=rough)) == ["parts_empty"]


def test_the_outline_records_the_threshold():
    found = segment(PAIR, "max50", HOT)
    assert found.outline.threshold == pytest.approx(PAIR.array.max() / 2)
    assert segment(PAIR, at=HOT).outline == Outline("edge")


def test_parts_are_added_and_removed():
    hot = segment(PAIR, at=HOT, name="Node")
    both = add_part(PAIR, hot, FAINT)
    assert both.name == "Node" and dice(both, merge_lesions(PAIR, [HOT_NODE, FAINT_NODE])) > 0.85
    assert dice(remove_part(PAIR, both, FAINT), hot) > 0.97
    assert dice(remove_part(PAIR, both, HOT), FAINT_NODE) > 0.7


@pytest.mark.parametrize("at", [None, FAINT])
def test_a_split_follows_the_valley_and_loses_no_voxel(at):
    both = Region("Node", PAIR.array >= 3, PAIR.affine)
    hot, faint = split_lesion(PAIR, both, at)
    assert holds(hot, HOT) and dice(faint, FAINT_NODE) > 0.65
    assert np.array_equal(whole(hot, PAIR).astype(int) + whole(faint, PAIR), both.mask)
    assert dice(merge_lesions(PAIR, [hot, faint]), both) == 1


def test_one_peak_cannot_be_split():
    image, [node] = balls([(FAINT, 1, 9)], noise=0)
    for at in (None, FAINT):
        with pytest.raises(InputError, match="one peak"):
            split_lesion(image, node, at)


def test_another_threshold_keeps_all_parts_and_takes_no_neighbour():
    image, [first, second, other] = balls([((-40, 0, 0), 4, 12), ((20, 0, 0), 4, 9), ((42, 0, 0), 4, 14)])
    found = rethreshold(image, merge_lesions(image, [first, second]), "suv3")
    assert dice(found, other) < 0.02
    assert np.array_equal(whole(found, image)[:26], image.array[:26] >= 3)


def test_absurdly_fine_voxels_are_refused():
    with pytest.raises(InputError, match=r"0\.01 mm"):
        segment(Image(PAIR.array, np.diag([0.01, 0.01, 0.01, 1])), at=(0.1, 0.1, 0.1))


def test_summits_equal_climbing_step_by_step():
    heights = np.random.default_rng(1).random((5, 6, 4))
    padded, ends = np.pad(heights, 1, constant_values=-1), summits(heights)
    for start in np.ndindex(heights.shape):
        here, moves = np.array(start) + 1, np.vstack([np.zeros(3), np.eye(3), -np.eye(3)]).astype(int)
        while (best := padded[tuple((here + moves).T)].argmax()) > 0:
            here = here + moves[best]
        assert ends[start] == np.ravel_multi_index(tuple(here - 1), heights.shape)


def test_the_blur_is_gaussian():
    sigma, inner = np.array([0.8, 1.1, 1.4]), (slice(7, -7),) * 3
    blurred = blurring(PAIR.array.shape, sigma)(PAIR.array)
    assert blurred[inner] == pytest.approx(ndimage.gaussian_filter(PAIR.array, sigma)[inner], rel=1e-3)


def test_a_merged_lesion_stays_one_until_it_is_split():
    image, nodes = balls([((x, 0, 0), 4, 12) for x in (-40, 0, 40)])
    merged = merge_lesions(image, nodes)
    for lesion in (merged, rethreshold(image, merged, "suv4"), remove_part(image, merged, (40, 0, 0))):
        assert codes(lesion).count("merged") == 1
    assert not any("merged" in codes(piece) for piece in split_lesion(image, merged))


@pytest.mark.parametrize(("seed", "number", "kind"), [(7014, 2, "centre"), (7007, 1, "hottest"), (7109, 5, "hottest")])
def test_a_small_node_is_taken_neither_with_nor_for_its_neighbour(seed, number, kind):
    image, nodes = cluster(seed)
    found = segment(image, at=clicks(image, nodes[number], np.random.default_rng(0))[kind])
    assert dice(found, nodes[number]) > 0.6


def test_a_node_hidden_in_the_flank_of_a_hot_one_is_flagged_and_a_point_in_the_hot_one_is_not():
    image, nodes = cluster(7151)
    point = clicks(image, nodes[2], np.random.default_rng(0))["hottest"]
    found = segment(image, at=point)
    assert dice(found, nodes[2]) > 0.5 or "may_be_neighbour" in codes(found)
    assert not any(segment(PAIR, at=point).notes for point in (HOT, FAINT))


def test_a_hot_end_of_an_even_tumour_is_not_given_without_a_doubt(reference_data):
    folder = reference_data("sts") / "nifti" / "STS_005"
    image, [tumour] = read_case(folder / "PET_image.nii.gz", folder / "PET_mask.nii.gz")
    found = segment(image, "max41", clicks(image, tumour, np.random.default_rng(0))["hottest"])
    assert dice(found, tumour) > 0.6 or "may_be_part" in codes(found)


def test_the_edge_on_fine_voxels_has_no_steps_of_the_blocks_that_chose_it():
    image, [node] = balls([((1, 2, 0), 1, 9)], shape=(60, 60, 60), spacing=(0.6, 0.6, 0.6))
    assert dice(segment(image, at=(1, 2, 0)), node) > 0.91
