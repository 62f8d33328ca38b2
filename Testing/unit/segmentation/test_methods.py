import numpy as np
import pytest
from scipy import ndimage
from support.nodes import whole

from RadiomicsGSPLib.core.errors import InputError, SettingsError
from RadiomicsGSPLib.core.geometry import reorient, to_world
from RadiomicsGSPLib.core.image import Image, Region
from RadiomicsGSPLib.segmentation import METHODS, dice, parse_method, rethreshold, segment

SHAPE = (60, 56, 64)
AFFINE = np.array([[3.0, 0, 0, -90], [0, 3, 0, -84], [0, 0, 2.5, -80], [0, 0, 0, 1]])
POINTS = to_world(AFFINE, np.moveaxis(np.indices(SHAPE), 0, -1))
ORIGIN = (0, 0, 0)


def distance(centre=ORIGIN):
    return np.linalg.norm(POINTS - centre, axis=-1)


def pet(values, unit="SUV"):
    return Image(values, AFFINE, unit)


def ball(radius=20, suv=10, background=1):
    blurred = ndimage.gaussian_filter(np.where(distance() <= radius, float(suv), background), 1)
    return blurred + np.random.default_rng(0).normal(0, 0.05, SHAPE)


@pytest.mark.parametrize(("method", "threshold"), [("max40", 4), ("41%", 4.1), ("SUV 2.5", 2.5), ("suv7", 7)])
def test_thresholds_keep_the_voxels_at_or_above_them(method, threshold):
    image = pet(10 * np.exp(-(distance() ** 2) / 400))
    region = segment(image, method, at=(9, 3, -5))
    assert np.array_equal(whole(region, image), image.array >= threshold)
    assert not region.notes


@pytest.mark.parametrize("order", [2, np.inf], ids=["balls", "cubes"])
@pytest.mark.parametrize(("core", "step", "noise"), [(7, 3, 0), (7, 6, 0.1), (13, 3, 0.1), (10, 15, 0)])
def test_a_threshold_keeps_the_whole_outer_step_of_an_unblurred_phantom(order, core, step, noise):
    away = np.linalg.norm(POINTS, order, axis=-1)
    image = pet(1 + 4.0 * (away <= core + step) + 5 * (away <= core) + np.random.default_rng(0).normal(0, noise, SHAPE))
    for method in ("suv4", "max41"):
        found = segment(image, method, ORIGIN)
        assert np.array_equal(whole(found, image), away <= core + step)
    assert dice(rethreshold(image, segment(image, "suv8", ORIGIN), "suv4"), found) == 1


@pytest.mark.parametrize("method", METHODS)
def test_every_method_finds_a_ball_from_a_click_and_in_a_rough_region(method):
    truth, rough = (Region("ball", distance() <= radius, AFFINE) for radius in (20, 35))
    for found in (segment(pet(ball()), method, at=(5, 5, 5)), segment(pet(ball()), method, within=rough)):
        assert dice(found, truth) > 0.82
        assert not found.notes


@pytest.mark.parametrize("method", METHODS)
def test_the_contour_depends_neither_on_the_click_nor_on_how_the_image_is_stored(method):
    image = pet(ball())
    turned = Image(*reorient(image.array, AFFINE, like=np.diag([-1.0, 1, -1, 1])[:, [2, 0, 1, 3]]), "SUV")
    other = segment(turned, method, at=(-15, 3, 8))
    assert dice(segment(image, method, at=(-15, 3, 8)), other) == 1
    assert dice(segment(image, method, at=(9, 9, 0)), other) >= (0.97 if method == "edge" else 1)
    assert turned.array[other.box_in(turned)][other.mask].min() > 2


@pytest.mark.parametrize("method", ["edge", "max41"])
def test_a_search_that_starts_small_gives_what_the_whole_image_would(method):
    image = pet(ball(radius=45))
    assert dice(segment(image, method, ORIGIN, radius=80), segment(image, method, ORIGIN, radius=900)) == 1
    assert dice(segment(image, method, (30, 0, 0)), Region("ball", distance() <= 45, AFFINE)) > 0.93


def test_background_correction_follows_its_formula_where_a_plain_share_is_in_the_background():
    image = pet(5 + 5 * np.maximum(1 - distance() / 9, 0) ** 0.2)
    assert np.array_equal(whole(segment(image, "background50", ORIGIN), image), image.array >= 7.5)
    held = segment(image, "max40", ORIGIN)
    assert [note.code for note in held.notes] == ["threshold_raised"]
    assert np.array_equal(whole(held, image), image.array >= held.outline.threshold)
    assert np.array_equal(whole(held, image), distance() < 9)


def test_region_growing_equals_growing_layer_by_layer():
    image = pet(ball())
    region = image.array == image.array.max()
    while True:
        grown = region | ndimage.binary_dilation(region, np.ones((3, 3, 3))) & (
            image.array >= 0.6 * image.array[region].mean()
        )
        if grown.sum() == region.sum():
            break
        region = grown
    assert dice(segment(image, "growing", ORIGIN), Region("naive", region, AFFINE)) > 0.995


def test_chan_vese_recovers_two_phases_exactly_and_keeps_a_cold_core():
    image = pet(np.where((distance() <= 25) & (distance() > 10), 6.0, 3.0))
    found = segment(image, "chan-vese", within=Region("rough", distance() < 45, AFFINE))
    assert np.array_equal(whole(found, image), distance() <= 25)


def test_holes_are_filled_on_request():
    image = pet(np.where((distance() <= 25) & (distance() > 10), 9.0, 1.0))
    assert np.array_equal(whole(segment(image, "max40", (18, 0, 0)), image), image.array > 1)
    assert np.array_equal(whole(segment(image, "max40", (18, 0, 0), fill_holes=True), image), distance() <= 25)


def test_the_majority_is_three_of_five():
    image, rough = pet(ball(radius=9, suv=14, background=2)), Region("rough", distance() < 30, AFFINE)
    voters = ("max40", "suv2.5", "background", "growing", "chan-vese")
    votes = sum(whole(segment(image, name, within=rough), image).astype(int) for name in voters)
    assert len(np.unique(votes)) > 3
    assert np.array_equal(whole(segment(image, "majority", within=rough), image), votes >= 3)


def test_a_click_on_a_cooler_part_uses_the_maximum_of_the_whole_lesion():
    image = pet(np.maximum(10 - distance((20, 0, 0)) / 4, 7 - distance((-15, 0, 0)) / 4).clip(0))
    assert np.array_equal(whole(segment(image, "max40", (-15, 0, 0)), image), image.array >= 0.4 * image.array.max())


def test_a_separate_hot_organ_is_left_out_and_so_is_a_joined_one():
    lesion = np.where(distance() <= 12, 5.0, 0.5)
    apart, joined = (pet(np.where(distance((x, 0, 0)) <= 20, 40, lesion)) for x in (45, 30))
    assert np.array_equal(whole(segment(apart, "max40", (-6, 0, 0)), apart), lesion > 1)
    found = segment(joined, "max40", (-6, 0, 0))
    assert not (whole(found, joined) & (joined.array != 5)).any()
    assert found.mask.sum() > 0.9 * np.count_nonzero(joined.array == 5)
    assert [note.code for note in found.notes] == ["stopped_in_valley"]


def test_a_rough_region_is_never_exceeded_and_a_leak_into_its_edge_is_noted():
    image, rough = pet(ball()), Region("rough", distance((15, 0, 0)) < 20, AFFINE)
    for method in METHODS:
        found = segment(image, method, within=rough)
        assert not (whole(found, image) & ~rough.mask).any()
        assert [note.code for note in found.notes] == ["reaches_limit"]
        assert "leaked to its search limit (10 mm" in segment(image, method, ORIGIN, radius=10).notes[0]


def test_a_contour_at_the_edge_of_the_image_says_so():
    assert "edge of the image" in segment(pet(ball()[:33]), "max40", ORIGIN).notes[0]


@pytest.mark.parametrize("method", METHODS)
def test_one_slice_and_missing_values_are_handled(method):
    values = np.where(distance() <= 20, 10.0, 1.0)[:, :, 32:33]
    values[30, 28], values[40, 28] = np.nan, np.inf
    found = segment(pet(values), method, (-6, 3, -80))
    expected = distance()[:, :, 32:33] <= 20 if method in ("chan-vese", "edge") else values == 10
    assert np.array_equal(whole(found, pet(values)), expected)
    assert not found.notes


@pytest.mark.parametrize(
    ("image", "arguments", "message"),
    [
        (pet(ball()), {"method": "max40"}, "Say where"),
        (pet(ball()), {"method": "max40", "at": (0, 500, 0)}, "outside the image.*LPS"),
        (pet(ball()), {"method": "suv20", "at": ORIGIN}, "finds nothing"),
        (pet(np.zeros(SHAPE)), {"method": "max40", "at": ORIGIN}, "no positive value"),
        (pet(ball(), "Bq/ml"), {"method": "suv4", "at": ORIGIN}, "needs SUV"),
        (pet(ball() * 4000, ""), {"method": "majority", "at": ORIGIN}, "no SUV"),
        (pet(ball()), {"method": "max40", "at": (60, 0, 0), "within": distance() < 9}, "outside the rough region"),
    ],
)
def test_unusable_requests_are_refused(image, arguments, message):
    with pytest.raises(InputError, match=message):
        segment(image, **arguments)


def test_each_method_has_one_name():
    assert [parse_method(name).name for name in METHODS] == list(METHODS)
    assert [parse_method(name).name for name in ("40 %", "Chan–Vese", "SUV 2,50")] == ["max40", "chan-vese", "suv2.5"]


@pytest.mark.parametrize("name", ["", "40", "max0.4", "max100", "suv0", "suv40%", "majority3", "otsu"])
def test_unknown_methods_are_refused(name):
    with pytest.raises(SettingsError):
        parse_method(name)
