"""Finding a series among other files."""

import numpy as np
import pytest
from pydicom import uid
from support import dicom
from support.dicom import SUV_PER_BQML, item, write_rtstruct, write_series
from support.dicom_checks import assert_measures, refusal, rows
from support.small_scan import BOX, LESION, MASK, VALUES

from RadiomicsGSPLib import extract, read_image, read_regions
from RadiomicsGSPLib.io.dicom import folder as folders


@pytest.mark.parametrize("emptied", ["", None])
def test_series_without_uids_are_told_apart_and_take_their_masks(emptied, tmp_path):
    blank = dict.fromkeys(("SeriesInstanceUID", "StudyInstanceUID", "FrameOfReferenceUID"), emptied)
    write_series(tmp_path / "one", VALUES, **blank)
    write_series(tmp_path / "one", VALUES // 3, "CT", name="ct{k}", **blank)
    write_series(tmp_path / "two", VALUES // 2, **blank)
    mask = dicom.amend(write_rtstruct(tmp_path / "one/RS", LESION, series="", frame=""), SeriesInstanceUID="")
    assert len({series.uid for series in folders.list_series(tmp_path)}) == 4
    assert_measures(rows(tmp_path / "one", mask, series="PET")[0], VALUES[BOX] * SUV_PER_BQML)
    assert_measures(rows(tmp_path / "one/ct2", tmp_path / "one")[0], (VALUES // 3)[BOX])


def test_a_last_slice_without_its_uids_stays_in_its_series(tmp_path):
    write_series(tmp_path, VALUES, "CT", SeriesInstanceUID=lambda k: "" if k == 5 else dicom.SERIES)
    assert np.array_equal(read_image(tmp_path).array, VALUES)


def test_raw_data_under_the_uid_of_a_series_are_left_out(tmp_path):
    write_series(tmp_path, VALUES, "MR")
    dicom.save(item(Modality="MR", SeriesInstanceUID=dicom.SERIES), tmp_path / "0", kind=uid.RawDataStorage)
    assert np.array_equal(read_image(tmp_path).array, VALUES)


def test_the_series_that_the_mask_refers_to_is_taken_and_its_unit_picks_the_preset(study):
    (row,) = extract(study, study / "RS", overrides={"families": ["pet"]}).rows
    assert row["original_pet_suv_max"] == pytest.approx(VALUES[BOX].max() * SUV_PER_BQML, rel=1e-6)
    assert_measures(rows(study, write_rtstruct(study / "RS2", LESION, series="1.2.3.7"))[0], (VALUES // 3)[BOX])
    assert_measures(rows(study, dicom.write_seg(study / "SEG", {"a": MASK}))[0], VALUES[BOX] * SUV_PER_BQML)


def test_otherwise_the_series_are_listed_to_choose_from(study):
    with refusal("3 image series", "'series'", "PET AC", "PET NAC", "CT 2"):
        rows(study, MASK)
    with refusal("no series '9'", "PET AC"):
        rows(study, MASK, series="9")
    for choice in ("3", "3.0", "pet ac", dicom.SERIES):
        assert_measures(rows(study, MASK, series=choice)[0], VALUES[BOX] * SUV_PER_BQML)
    assert_measures(rows(study, study, series="CT")[0], (VALUES // 3)[BOX])
    assert sorted(series.modality for series in folders.list_series(study)) == ["CT", "PT", "PT", "RTSTRUCT"]


def test_one_slice_stands_for_its_series(study):
    assert_measures(rows(study / "IM4", study / "RS")[0], VALUES[BOX] * SUV_PER_BQML)


def test_dicom_in_the_wrong_place_is_named(study, tmp_path):
    with refusal("RS", "swapped"):
        rows(study / "RS", study / "IM0")
    with refusal("IM0", "swapped"):
        read_regions(study / "IM0")
    with refusal("shot", "no position"):
        read_image(study / "shot")
    (tmp_path / "empty").mkdir()
    with refusal("empty", "no DICOM image series"):
        read_image(tmp_path / "empty")


def test_a_folder_past_the_limit_is_refused(study, monkeypatch):
    monkeypatch.setattr(folders, "MAX_FILES", 10)
    with refusal("limit of 10"):
        read_image(study)


@pytest.mark.parametrize("size", [280, 700, -10])
def test_a_last_slice_that_is_cut_short_is_not_taken_for_a_stray(size, tmp_path):
    last = write_series(tmp_path, VALUES)[-1]
    last.write_bytes(last.read_bytes()[:size])
    with refusal("005.dcm"):
        rows(tmp_path, MASK)
