"""Texture features against matrices counted voxel by voxel, with the IBSI manual's formulas as it prints them."""

import doctest
from collections import Counter
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from support.engine import features, measure

from RadiomicsGSPLib import Image, Region, Settings, SettingsError
from RadiomicsGSPLib.extraction.pipeline import prepare
from RadiomicsGSPLib.features.texture import cells, counting, layout, lines, padded, tones
from RadiomicsGSPLib.features.texture.matrices import texture_matrices

FAMILIES = ["glcm", "glrlm", "glszm", "gldzm", "ngtdm", "ngldm"]


def steps(planar, distance=1):
    every = product(range(-distance, distance + 1), repeat=3)
    return [step for step in every if any(step) and not (planar and step[2])]


def moved(point, step, times=1):
    return tuple(p + times * s for p, s in zip(point, step, strict=True))


def pairs(voxels, step, distance):
    found = [(level, voxels[there]) for at, level in voxels.items() if (there := moved(at, step, distance)) in voxels]
    return Counter(found + [pair[::-1] for pair in found])


def runs(voxels, step):
    counts = Counter()
    for at, level in voxels.items():
        if voxels.get(moved(at, step, -1)) != level:
            length = 1
            while voxels.get(moved(at, step, length)) == level:
                length += 1
            counts[level, length] += 1
    return counts


def zones(voxels, planar):
    left = set(voxels)
    while left:
        zone = [left.pop()]
        for at in zone:
            joined = {
                there for step in steps(planar) if (there := moved(at, step)) in left and voxels[there] == voxels[at]
            }
            left -= joined
            zone += joined
        yield zone


def depths(mask, planar):
    faces = ndimage.generate_binary_structure(3, 1)
    faces[:, :, ::2] &= not planar
    return ndimage.distance_transform_cdt(np.pad(mask, 1), faces)[1:-1, 1:-1, 1:-1]


def neighbours(voxels, at, planar, distance):
    return [voxels[there] for step in steps(planar, distance) if (there := moved(at, step)) in voxels]


def cooccurrence_features(counts, total):
    (i, j), p = np.array(list(counts), float).T, np.array(list(counts.values())) / counts.total()
    marginal = {level: p[i == level].sum() for level in set(i)}
    px = np.array(list(marginal.values()))
    hxy, hx = -p @ np.log2(p), -px @ np.log2(px)
    hxy1 = -p @ np.log2([marginal[a] * marginal[b] for a, b in zip(i, j, strict=True)])
    mean, gap = p @ i, np.abs(i - j)
    variance = p @ (i - mean) ** 2
    differences = np.array([p[gap == k].sum() for k in set(gap)])
    return {
        "joint_maximum": p.max(),
        "joint_variance": variance,
        "joint_entropy": hxy,
        "difference_entropy": -differences @ np.log2(differences),
        "angular_second_moment": p @ p,
        "contrast": p @ gap**2,
        "normalised_inverse_difference": p @ (1 / (1 + gap / total)),
        "autocorrelation": p @ (i * j),
        "cluster_shade": p @ (i + j - 2 * mean) ** 3,
        "correlation": p @ ((i - mean) * (j - mean)) / variance if len(px) > 1 else np.nan,
        "information_correlation_1": (hxy - hxy1) / hx if len(px) > 1 else np.nan,
    }


def size_features(counts, small, large, size):
    (i, j), p = np.array(list(counts), float).T, np.array(list(counts.values())) / counts.total()
    return {
        f"{small}_high_grey_level_emphasis": p @ (i**2 / j**2),
        f"{large}_low_grey_level_emphasis": p @ (j**2 / i**2),
        "grey_level_non_uniformity": sum(p[i == level].sum() ** 2 for level in set(i)) * counts.total(),
        f"{size}_variance": p @ (j - p @ j) ** 2,
        f"{size}_entropy": -p @ np.log2(p),
    }


def tone_features(voxels, planar, distance):
    around = {at: found for at in voxels if (found := neighbours(voxels, at, planar, distance))}
    if not around:
        return None
    levels = sorted({voxels[at] for at in around})
    p = {i: sum(voxels[at] == i for at in around) / len(around) for i in levels}
    s = {i: sum(abs(i - np.mean(found)) for at, found in around.items() if voxels[at] == i) for i in levels}
    both = list(product(levels, levels))
    return {
        "coarseness": 1 / max(sum(p[i] * s[i] for i in levels), 1e-6),
        "complexity": sum(abs(i - j) * (p[i] * s[i] + p[j] * s[j]) / (p[i] + p[j]) for i, j in both) / len(around),
        "strength": sum((p[i] + p[j]) * (i - j) ** 2 for i, j in both) / (sum(s.values()) or np.inf),
    }


def expected(levels, mask, inside, aggregation, distance, tolerance):
    scope, directions = aggregation.split("_")
    planar = scope != "3d"
    everything = {at: int(levels[at]) for at in zip(*np.nonzero(inside), strict=True)}
    slices = [{at: v for at, v in everything.items() if at[2] == z} for z in range(mask.shape[2])]
    depth = depths(mask, planar)
    half = [step for step in steps(planar) if step > (0, 0, 0)]
    found = {family: [] for family in FAMILIES}
    for voxels in filter(None, slices) if scope == "2d" else [everything]:
        paired, ran = [pairs(voxels, step, distance) for step in half], [runs(voxels, step) for step in half]
        if directions == "merged":
            paired, ran = [sum(paired, Counter())], [sum(ran, Counter())]
        found["glcm"] += [cooccurrence_features(counts, max(everything.values())) for counts in paired if counts]
        found["glrlm"] += [size_features(counts, "short_run", "long_run", "run_length") for counts in ran]
        zoned = list(zones(voxels, planar))
        counts = Counter((voxels[zone[0]], len(zone)) for zone in zoned)
        found["glszm"].append(size_features(counts, "small_zone", "large_zone", "zone_size"))
        counts = Counter((voxels[zone[0]], min(depth[at] for at in zone)) for zone in zoned)
        found["gldzm"].append(size_features(counts, "small_distance", "large_distance", "zone_distance"))
        counts = Counter(
            (level, 1 + sum(abs(level - other) <= tolerance for other in neighbours(voxels, at, planar, distance)))
            for at, level in voxels.items()
        )
        found["ngldm"].append(size_features(counts, "low_dependence", "high_dependence", "dependence_count"))
        found["ngtdm"] += filter(None, [tone_features(voxels, planar, distance)])
    return {
        f"original_{family}_{name}": np.mean(defined)
        if (defined := [m[name] for m in each if m[name] == m[name]])
        else np.nan
        for family, each in found.items()
        for name in (each[0] if each else ())
    }


@pytest.mark.parametrize("scope", ["3d", "2.5d", "2d"])
@pytest.mark.parametrize("directions", ["average", "merged"])
@given(
    seed=st.integers(0, 10**6),
    shape=st.tuples(*[st.integers(2, 6)] * 3),
    palette=st.sampled_from([(1, 2), (1, 2, 3, 4), (3, 4, 9), (7, 300, 301, 2000)]),
    density=st.sampled_from([0.3, 0.7, 1]),
    distance=st.integers(1, 2),
    tolerance=st.integers(0, 1),
)
def test_features_equal_naive_counting(scope, directions, seed, shape, palette, density, distance, tolerance):
    rng = np.random.default_rng(seed)
    levels, mask = rng.choice(palette, shape), rng.random(shape) < density
    levels[rng.random(shape) < 0.1] = 0  # re-segmented away, so that the two masks differ
    mask[0, 0, :2], levels[0, 0, :2] = True, palette[:2]
    aggregation = f"{scope}_{directions}"
    row = measure(
        levels,
        mask,
        families=FAMILIES,
        bins={"width": 1},
        resegmentation={"low": 1},
        texture={"aggregation": aggregation, "distance": distance, "dependence_tolerance": tolerance},
    )
    truth = expected(levels, mask, mask & (levels > 0), aggregation, distance, tolerance)
    assert {name: features(row)[name] for name in truth} == pytest.approx(
        truth, rel=1e-9, abs=1e-5 if 2000 in palette else 1e-9, nan_ok=True
    )


def test_more_than_255_occupied_levels_are_told_apart():
    levels = np.random.default_rng(1).integers(1, 600, (9, 9, 9))
    levels[:, :5, :2] = 599
    mask = np.ones(levels.shape, bool)
    row = measure(levels, mask, families=FAMILIES, bins={"width": 1, "start": 1})
    truth = expected(levels, mask, mask, "3d_average", 1, 0)
    assert row["levels"] > 255
    assert {name: row[name] for name in truth} == pytest.approx(truth)


@pytest.mark.parametrize(("aggregation", "distance"), [("3d_average", 1), ("3d_average", 2), ("2.5d_merged", 1)])
def test_a_long_lesion_with_empty_planes_equals_naive_counting(aggregation, distance):
    levels = np.random.default_rng(2).choice([1, 2], (280, 3, 2), p=[0.97, 0.03])
    mask = np.ones(levels.shape, bool)
    mask[5:270:2] = False  # a line with steps of 2 goes on across these
    texture = {"aggregation": aggregation, "distance": distance}
    row = measure(levels, mask, families=FAMILIES, bins={"width": 1, "start": 1}, texture=texture)
    truth = expected(levels, mask, mask, aggregation, distance, 0)
    assert {name: row[name] for name in truth} == pytest.approx(truth, nan_ok=True)


@pytest.mark.parametrize("length", [80, 123, 124, 125, 126, 250, 300, 70_000])
def test_a_long_run_overflows_no_short_integer(length):
    levels = np.r_[np.ones(length), 2, 2][:, None, None]
    runs = texture_matrices(lesion_of(levels, levels > 0), "glrlm")
    [along] = [matrix for matrix in runs if matrix.direction == (1, 0, 0)]
    assert as_counter(along) == {(1, length): 1, (2, 2): 1}


def test_maximal_correlation_follows_haralicks_definition():
    levels = np.random.default_rng(2).integers(1, 6, (6, 6, 6)).cumsum(axis=0) // 3
    voxels = {at: levels[at] for at in np.ndindex(levels.shape)}
    values = []
    for step in steps(False)[13:]:
        p = np.zeros((levels.max() + 1,) * 2)
        for pair, count in pairs(voxels, step, 1).items():
            p[pair] = count
        p = p[p.any(axis=0)][:, p.any(axis=0)]
        q = (p / p.sum(axis=1, keepdims=True)) @ (p / p.sum(axis=0)).T
        values.append(np.sort(np.linalg.eigvals(q).real)[-2] ** 0.5)
    row = measure(levels, np.ones(levels.shape, bool), "pyradiomics", bins={"width": 1})
    assert row["original_glcm_MCC"] == pytest.approx(np.mean(values), rel=1e-6)


def lesion_of(levels, mask, preset="generic", **settings):
    image, region = Image(np.asarray(levels, float), np.eye(4)), Region("lesion", mask, np.eye(4))
    return prepare(image, region, Settings.load(preset, {"bins": {"width": 1, "start": 1}} | settings))


def as_counter(matrix):
    rows, columns = np.nonzero(matrix.values)
    return {(matrix.levels[r], matrix.columns[c]): matrix.values[r, c] for r, c in zip(rows, columns, strict=True)}


@pytest.mark.parametrize("scope", ["3d", "2.5d", "2d"])
def test_the_public_matrices_equal_naive_counting(scope):
    rng = np.random.default_rng(3)
    levels, mask = rng.choice([2, 3, 7], (5, 6, 4)), rng.random((5, 6, 4)) < 0.8
    mask[:, :, 1] = False
    lesion, planar = lesion_of(levels, mask), scope != "3d"
    for family in FAMILIES:
        matrices = texture_matrices(lesion, family, f"{scope}_average")
        directions = (4 if planar else 13) if family in ("glcm", "glrlm") else 1
        assert [m.slice for m in matrices[::directions]] == ([0, 2, 3] if scope == "2d" else [None])
        for matrix in matrices:
            voxels = {at: levels[at] for at in zip(*np.nonzero(mask), strict=True) if matrix.slice in (None, at[2])}
            around = {at: neighbours(voxels, at, planar, 1) for at in voxels}
            if family == "glcm":
                truth = pairs(voxels, matrix.direction, 1)
            elif family == "glrlm":
                truth = runs(voxels, matrix.direction)
            elif family == "glszm":
                truth = Counter((voxels[zone[0]], len(zone)) for zone in zones(voxels, planar))
            elif family == "gldzm":
                depth = depths(mask, planar)
                truth = Counter((voxels[zone[0]], min(depth[at] for at in zone)) for zone in zones(voxels, planar))
            elif family == "ngldm":
                truth = Counter((level, 1 + around[at].count(level)) for at, level in voxels.items())
            else:
                truth = Counter()
                for at, level in voxels.items():
                    if around[at]:
                        truth.update({(level, "n"): 1, (level, "s"): abs(level - np.mean(around[at]))})
            assert as_counter(matrix) == pytest.approx(dict(truth)), family


def test_a_mistyped_family_or_aggregation_is_named():
    lesion = lesion_of(np.ones((2, 2, 2)), np.ones((2, 2, 2), bool))
    with pytest.raises(SettingsError, match="Did you mean 'ngldm'"):
        texture_matrices(lesion, "gldm")
    with pytest.raises(SettingsError, match="Did you mean '3d_merged'"):
        texture_matrices(lesion, "glcm", "3d-merged")


def test_a_formula_gives_each_matrix_of_a_stack_its_own_value():
    """Also where the matrices lack different levels, as those of small windows do."""
    levels = np.array([1.0, 2, 5, 6])
    n = np.array([[3, 0, 1, 2], [0, 4, 0, 0], [1, 2, 0, 0]])
    s = np.where(n > 0, np.random.default_rng(4).random(n.shape), 0)
    for feature in tones.features(False):
        with np.errstate(divide="ignore", invalid="ignore"):
            together = feature.formula(tones.ToneDifferences(levels, n, s))
            alone = [
                feature.formula(tones.ToneDifferences(levels[a > 0], a[a > 0][None], b[a > 0][None]))[0]
                for a, b in zip(n, s, strict=True)
            ]
        assert together == pytest.approx(alone), feature.name


@pytest.mark.parametrize("module", [cells, layout, padded, lines, counting])
def test_the_worked_examples_are_right(module):
    levels = np.array([[1, 1, 4], [0, 4, 4]])[:, :, None]
    [image] = padded.padded_levels(lesion_of(levels, levels > 0), "2d")
    names = {"image": image, "layout": image.layout, "settings": Settings()}
    failed, tried = doctest.testmod(module, extraglobs=names)
    assert tried and not failed
