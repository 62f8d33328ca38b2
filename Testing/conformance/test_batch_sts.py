"""Batch and segmentation on real PETs."""

import numpy as np
import pytest

from RadiomicsGSPLib import batch
from RadiomicsGSPLib.io.tables import read_table, write_table

OPTIONS = {"preset": "pet", "overrides": ["families=pet"]}


def test_the_sarcomas_have_their_known_uptake_and_a_threshold_keeps_the_maximum(reference_data, tmp_path):
    folder = reference_data("sts")
    known = read_table(folder / "cohort.csv")
    rows = [
        {
            "image": folder / f"nifti/{name}/PET_image.nii.gz",
            "mask": folder / f"nifti/{name}/PET_mask.nii.gz",
            "method": method,
        }
        for method in ("manual", "max41")
        for name in known.texts("patient")
    ]
    write_table(tmp_path / "manifest.csv", list(rows[0]), rows)
    frame = batch(tmp_path / "manifest.csv", tmp_path / "out.csv", **OPTIONS).to_dataframe()
    manual, threshold = frame[:51], frame[51:]
    assert list(manual["original_pet_suv_mean"]) == pytest.approx(known.numbers("suv_mean"), abs=1e-4)
    assert list(threshold["original_pet_suv_max"]) == pytest.approx(known.numbers("suv_max"), abs=1e-4)
    assert list(threshold["jaccard"]) == pytest.approx(np.array(threshold["voxels"]) / known.numbers("mask_voxels"))
    assert list(frame["total_tlg"]) == pytest.approx(list(frame["original_pet_tlg"]))


def test_dicom_and_nifti_share_a_table_and_dicom_names_its_scanner(reference_data, tmp_path):
    folder = reference_data("sts")
    rows = [
        {"image": folder / "dicom/STS_002/PET/image", "mask": folder / "dicom/STS_002/PET/mask"},
        {"image": folder / "nifti/STS_002/PET_image.nii.gz", "mask": folder / "nifti/STS_002/PET_mask.nii.gz"},
    ]
    write_table(tmp_path / "manifest.csv", list(rows[0]), rows)
    frame = batch(tmp_path / "manifest.csv", tmp_path / "out.csv", **OPTIONS).to_dataframe()
    assert frame["total_tlg"][0] == pytest.approx(frame["total_tlg"][1], rel=1e-4)
    assert list(frame["scanner"]) == ["GE MEDICAL SYSTEMS Discovery ST", ""]
