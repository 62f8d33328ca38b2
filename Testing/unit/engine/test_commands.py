"""The commands extract, features and filter, on files."""

import csv
import hashlib
import json
import subprocess
import sys

import numpy as np
import pytest
import SimpleITK as sitk
from click.testing import CliRunner
from scipy import ndimage
from support.engine import ball, features, texture

from RadiomicsGSPLib import extract
from RadiomicsGSPLib.cli import main

VALUES = texture((14, 14, 14)).astype("f4")


@pytest.fixture(autouse=True)
def scan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    labels = ball(VALUES.shape, 4, (5, 5, 5)) + 2 * ball(VALUES.shape, 1, (11, 11, 11))
    for array, name in ((VALUES, "pet.nii.gz"), (labels.astype("u1"), "mask.nrrd")):
        volume = sitk.GetImageFromArray(array.T)
        volume.SetSpacing((3, 3, 3))
        sitk.WriteImage(volume, name)


def run(line):
    return CliRunner().invoke(main, line, catch_exceptions=False)


def table(path):
    with open(path, encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_the_table_holds_pythons_values_at_full_precision():
    assert run("extract pet.nii.gz mask.nrrd --preset pet -o out.csv").exit_code == 0
    for written, row in zip(table("out.csv"), extract("pet.nii.gz", "mask.nrrd", "pet").rows, strict=True):
        assert all((float(written[name]) if written[name] else None) == row[name] for name in features(row))


def test_the_provenance_repeats_the_run(tmp_path):
    run("extract pet.nii.gz mask.nrrd --preset pet --set bins.count=16 --set families=pet,glcm -o a.csv")
    assert run("extract pet.nii.gz mask.nrrd --settings a.csv.provenance.json -o b.csv").exit_code == 0
    assert table("a.csv") == table("b.csv")
    record = json.loads((tmp_path / "a.csv.provenance.json").read_text())
    assert record["inputs"]["image"]["sha256"] == hashlib.sha256((tmp_path / "pet.nii.gz").read_bytes()).hexdigest()
    assert record["versions"]["numpy"] == np.__version__


def test_the_dictionary_lists_the_tables_columns():
    run("extract pet.nii.gz mask.nrrd --preset pet --segment 2 -o out.csv")
    run("features --preset pet -o dictionary.csv")
    [row] = table("out.csv")
    totals = ["total_mtv", "total_tlg", "lesion_count", "dmax", "dmax_bsa", "tumour_to_liver", "tumour_to_blood"]
    assert [entry["name"] for entry in table("dictionary.csv")] == [*features(row), *totals]
    assert set(totals) < set(row)


def test_without_an_output_a_summary_is_shown():
    shown = run("extract pet.nii.gz mask.nrrd --preset pet --segment 1").output
    [line] = [line for line in shown.splitlines() if "suv_max" in line]
    assert float(line.split()[-1]) == pytest.approx(VALUES[ball(VALUES.shape, 4, (5, 5, 5))].max(), rel=1e-3)


@pytest.mark.parametrize(
    "arguments", ["nothing.nii mask.nrrd", "pet.nii.gz mask.nrrd --set bin.width=1", "pet.nii.gz mask.nrrd -o out.txt"]
)
def test_a_users_mistake_exits_with_2(arguments):
    result = run(f"extract {arguments}")
    assert (result.exit_code, result.output[:6]) == (2, "Error:")


def test_an_input_is_never_overwritten(tmp_path):
    before = (tmp_path / "mask.nrrd").read_bytes()
    assert run("extract pet.nii.gz mask.nrrd --report mask.nrrd").exit_code == 2
    assert (tmp_path / "mask.nrrd").read_bytes() == before


def test_a_failed_segment_exits_with_1_and_the_others_are_written():
    result = run("extract pet.nii.gz mask.nrrd --preset psma-paper --set pyradiomics.minimum_size=10 -o out.csv")
    assert result.exit_code == 1
    assert [row["status"] for row in table("out.csv")] == ["ok", "failed"]


def test_filter_writes_a_map_that_lies_on_the_image():
    assert run("filter pet.nii.gz --set 'filters={type: mean, support: 3}' -o maps").exit_code == 0
    written = sitk.ReadImage("maps/mean-3.nii.gz")
    assert (written.GetSpacing(), written.GetOrigin()) == ((3, 3, 3), (0, 0, 0))
    assert pytest.approx(ndimage.uniform_filter(VALUES, 3), rel=1e-5) == sitk.GetArrayFromImage(written).T


@pytest.mark.parametrize(
    ("arguments", "heavy"),
    [
        (["--help"], {"numpy"}),
        (["extract", "pet.nii.gz", "mask.nrrd", "--preset", "psma-paper"], {"scipy"}),
        (["extract", "pet.nii.gz", "mask.nrrd", "--preset", "pet"], {"pandas", "sklearn", "matplotlib", "scipy.stats"}),
    ],
)
def test_commands_import_only_what_they_need(arguments, heavy):
    command = [sys.executable, "-X", "importtime", "-m", "RadiomicsGSPLib", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "click" in imported
    assert not imported & heavy


def test_a_file_without_a_unit_is_not_silently_measured_as_generic():
    command = "extract pet.nii.gz mask.nrrd --set families=statistics"
    assert "--preset pet" in run(command).stderr
    assert "--preset pet" not in run(f"{command} --preset generic").stderr
