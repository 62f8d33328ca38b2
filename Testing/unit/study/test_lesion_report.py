import base64
import io
import re
import subprocess
import sys

import numpy as np
import pytest
from matplotlib.image import imread

from RadiomicsGSPLib import Image, Region, Settings, analyse_pointcloud, extract, prepare
from RadiomicsGSPLib.report import lesion
from RadiomicsGSPLib.report.lesion import write_lesion_report
from RadiomicsGSPLib.report.spectrum_figure import SPLITS, high_share

AFFINE = np.diag([3.0, 3, 3, 1])
X, Y, Z = np.indices((30, 24, 20))
BALL = (X - 9) ** 2 + (Y - 12) ** 2 + (Z - 10) ** 2 < 30
SPECK = (X == 24) & (Y == 5) & (Z == 5)
PET = Image(1 + (2 + X / 3) * BALL + 4 * SPECK + np.random.default_rng(0).random(X.shape), AFFINE, "SUV")


def report(folder, image, regions, **options):
    result = extract(image, regions, **options)
    write_lesion_report(folder / "lesion.html", image, regions, result)
    html = (folder / "lesion.html").read_text(encoding="utf-8")
    pictures = [imread(io.BytesIO(base64.b64decode(data))) for data in re.findall('image/png;base64,([^"]+)', html)]
    return html, pictures


def test_every_segment_is_reported_whatever_its_name_or_size(tmp_path):
    names = ["<script>$_$", "same", "same"]
    regions = [Region(name, mask, AFFINE) for name, mask in zip(names, (BALL, BALL & SPECK, SPECK), strict=True)]
    html, pictures = report(tmp_path, PET, regions)
    assert "<script>" not in html and f"&lt;script&gt;$_$: {BALL.sum()} voxels" in html
    assert f"SUVmax {PET.array[BALL].max():.4g}" in html
    assert "same (1) could not be measured" in html and "same (2): 1 voxel" in html
    assert len(pictures[0]) > len(pictures[1])  # one voxel has no graph
    assert html.count("the domain that the uptake gives") >= 1


def test_the_pictures_do_not_depend_on_how_the_file_is_stored(tmp_path):
    flipped = AFFINE @ np.array([[-1.0, 0, 0, 29], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
    _, (usual,) = report(tmp_path, PET, [Region("a", BALL, AFFINE)])
    _, (other,) = report(tmp_path, Image(PET.array[::-1], flipped, "SUV"), [Region("a", BALL[::-1], flipped)])
    assert np.abs(usual - other).mean() < 1e-4


def test_only_the_largest_parts_of_a_split_segment_are_pictured(tmp_path, monkeypatch):
    monkeypatch.setattr(lesion, "MOST_PICTURED", 1)
    html, pictures = report(tmp_path, PET, [Region("a", BALL | SPECK, AFFINE)], overrides=["components=split"])
    assert len(pictures) == 1 and html.index("<h2>a (1)") < html.index("image/png") < html.index("<h2>a (2)")


def test_of_many_lesions_the_findings_name_the_largest_and_the_failures(tmp_path, monkeypatch):
    monkeypatch.setattr(lesion, "MOST_PICTURED", 0)
    regions = [Region(f"L{size}", (2 * size == X) & (Y == 3) & (size > Z), AFFINE) for size in range(13)]
    html, _ = report(tmp_path, PET, regions, overrides={"families": ["pet"]})
    assert re.findall(r"L(\d+): \d+ voxel", html) == ["12", "11", "10", "9", "8"]
    assert "L0 could not be measured" in html and "7 more regions" in html and html.count("<h2>L") == 12


def test_a_speck_that_vanishes_in_resampling_has_slices_but_no_surface(tmp_path):
    options = {"families": ["pet", "morphology"], "resampling": {"spacing": 9}}
    html, pictures = report(tmp_path, PET, [Region("a", SPECK, AFFINE)], overrides=options)
    assert len(pictures) == 1 and "its surface" not in html


def test_a_single_slice_shows_its_wavelet_bands(tmp_path):
    image, region = Image(PET.array[..., 10:11], AFFINE), Region("a", BALL[..., 10:11], AFFINE)
    html, pictures = report(tmp_path, image, [region], preset="fractal-paper")
    assert len(pictures) == 1 and "bands of the wavelet filter" in html and "its surface" not in html


def test_it_needs_no_pyplot_pandas_or_scikit_learn(tmp_path):
    script = """
import sys, threading, numpy as np
from RadiomicsGSPLib import Image, Region, Settings, analyse_pointcloud, extract, prepare
from RadiomicsGSPLib.report.lesion import write_lesion_report
from RadiomicsGSPLib.report.spectrum_figure import SPLITS, high_share
image = Image(np.random.default_rng(0).random((9, 9, 9)), np.eye(4))
regions = [Region("a", image.array > 0, np.eye(4))]
thread = threading.Thread(target=write_lesion_report, args=(sys.argv[1], image, regions, extract(image, regions)))
thread.start(), thread.join()
assert not {"matplotlib.pyplot", "pandas", "sklearn"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script, tmp_path / "lesion.html"], check=True)
    assert (tmp_path / "lesion.html").stat().st_size > 10_000


def test_the_two_splits_of_the_graph_paper_show_what_each_setting_would_measure(tmp_path):
    ball, few = Region("ball", BALL, AFFINE), {"families": "pointcloud", "pointcloud.points": 100}
    graph = analyse_pointcloud(prepare(PET, ball, Settings.load("gsp-paper", overrides=few)))
    for split in SPLITS:
        (row,) = extract(PET, ball, preset="gsp-paper", overrides=few | {"pointcloud.split": split}).rows
        assert high_share(graph, split) == pytest.approx(row["original_pointcloud_energy_high_share"])
    assert "counts as high frequency" in report(tmp_path, PET, [ball], preset="gsp-paper", overrides=few)[0]


def test_totals_name_their_segments_and_a_derived_region_has_no_picture(tmp_path, monkeypatch):
    monkeypatch.setattr(lesion, "lesion_picture", lambda image, region, result: f"picture of {region.name}")
    node, liver = (abs(X - 24) < 3) & (abs(Y - 12) < 3) & (abs(Z - 10) < 3), (X > 20) & (Y > 18)
    regions = [
        Region("ball", BALL, AFFINE),
        Region("node", node, AFFINE),
        Region("liver", liver, AFFINE, role="reference"),
    ]
    html, _ = report(tmp_path, PET, regions, overrides=["families=pet", "regions=lesion,rim5"])
    assert f"In all, 2 lesions (ball and node): total volume {0.027 * (BALL | node).sum():.4g} ml" in html
    assert "ball, rim5: " in html and "liver (reference, not a lesion)" in html and html.count("picture of") == 3
