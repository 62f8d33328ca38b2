"""The command ``convert``."""

import numpy as np
from click.testing import CliRunner
from support.dicom import SUV_PER_BQML, write_rtstruct, write_series
from support.dicom_checks import rows
from support.small_scan import LESION, MASK, VALUES

from RadiomicsGSPLib import read_image, read_regions
from RadiomicsGSPLib.cli import main


def convert(*arguments):
    return CliRunner().invoke(main, ["convert", *map(str, arguments)])


def test_convert_writes_suv_that_is_read_back_as_such(study, tmp_path):
    result = convert(study, "--series", 3, "--weight", 35, "-o", tmp_path / "pet.nii.gz")
    assert result.exit_code == 0 and "35 kg" in result.output
    image = read_image(tmp_path / "pet.nii.gz")
    assert image.unit == "SUV"
    np.testing.assert_allclose(image.array, VALUES * SUV_PER_BQML / 2, rtol=1e-6)
    assert convert(study, "--mask", study / "RS", "-o", tmp_path / "a.seg.nrrd").exit_code == 0
    (row,) = rows(tmp_path / "pet.nii.gz", tmp_path / "a.seg.nrrd")
    assert (row["segment"], row["voxels"]) == ("lesion", MASK.sum())


def test_convert_prints_flags_and_keeps_the_patient_out_of_segment_names(tmp_path):
    write_series(tmp_path / "pet", VALUES, RadiopharmaceuticalStartTime="071500")
    result = convert(tmp_path / "pet", "-o", tmp_path / "pet.nrrd")
    assert "Flag unusual_uptake_time: The uptake time of 225 min" in result.output
    assert "--injection-time" in result.output
    mask = write_rtstruct(tmp_path / "RS", {"GTV Doe hospital-4711": LESION["lesion"]})
    assert convert(tmp_path / "pet", "--mask", mask, "-o", tmp_path / "a.seg.nrrd").exit_code == 0
    assert read_regions(tmp_path / "a.seg.nrrd")[0].name == "GTV x x"


def test_convert_lists_series_and_refuses_plainly(study, tmp_path):
    assert "PET NAC" in convert(study, "--list").output
    output = ("-o", tmp_path / "a.nii")
    for arguments in [output, (), ("--series", 4, *output), ("--series", 3, "--dose", 3.5e8, *output)]:
        result = convert(study, *arguments)
        assert result.exit_code == 2 and "Error" in result.output
    assert not (tmp_path / "a.nii").exists()


def test_converting_a_mask_needs_nothing_for_suv(tmp_path):
    write_series(tmp_path, VALUES, PatientWeight=None, Units="PROPCNTS")
    result = convert(tmp_path, "--mask", write_rtstruct(tmp_path / "RS", LESION), "-o", tmp_path / "a.nrrd")
    assert result.exit_code == 0 and np.array_equal(read_image(tmp_path / "a.nrrd").array, MASK)


def test_convert_refuses_a_kind_of_suv_that_has_no_effect(study, tmp_path):
    for arguments in [("--series", "CT"), ("--series", 3, "--stored-unit"), ("--mask", study / "RS")]:
        result = convert(study, *arguments, "--suv", "SUVlbm", "-o", tmp_path / "a.nii")
        assert result.exit_code == 2 and "no effect" in result.output


def test_convert_overwrites_no_input_under_any_name(tmp_path):
    files = write_series(tmp_path / "ct", VALUES, "CT")
    (tmp_path / "slice.nii").hardlink_to(files[2])
    assert convert(tmp_path / "ct", "-o", tmp_path / "a.nii").exit_code == 0
    for source, output in (("a.nii", "ct/../a.nii"), ("ct", "slice.nii")):
        assert "one of the inputs" in convert(tmp_path / source, "-o", tmp_path / output, "--overwrite").output
