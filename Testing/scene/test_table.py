"""What the panel says, without its widgets."""

import json
import re
from dataclasses import fields, replace
from pathlib import Path

import pytest
from RadiomicsGSPSlicer.scene import advice, loading, notes, series_list, table, words
from RadiomicsGSPSlicer.scene.loading import Loaded
from support import dicom, scans

from RadiomicsGSPLib import InputError
from RadiomicsGSPLib.core.notes import Flag, Note, Option, Private
from RadiomicsGSPLib.core.settings import PRESETS
from RadiomicsGSPLib.io.dicom.folder import list_series
from RadiomicsGSPLib.io.options import ReadOptions


def test_a_stored_note_keeps_its_code_and_options_and_loses_what_is_private():
    inner = Note("{{x}} in {path}", code="inner", path=Path("/data/Doe"))
    note = Flag("{inner}, {who}: give {dose}.", code="odd", inner=inner, who=Private("Doe"), dose=Option("dose", 370.0))
    stored = notes.from_data(json.loads(json.dumps(notes.to_data(note))))
    assert (type(stored), stored.code, stored.options) == (Flag, "odd", [Option("dose", 370)])
    assert stored == "{x} in the file, …: give dose=370.0."
    assert words.worded(stored).endswith("give 370 in the field 'Dose at injection (MBq)'.")


def test_the_form_offers_every_reading_option():
    offered = {"series", *words.field_labels(), *words.tick_labels()}  # the dialog lists the series
    assert offered == {option.name for option in fields(ReadOptions)}


def test_what_is_typed_becomes_reading_options():
    typed = {"weight": " 72.5", "sex": "f", "frame": "2", "dose": "", "injection_time": "10:05"}
    expected = ReadOptions(weight=72.5, sex="F", frame=2, injection_time="10:05", stored_unit=True)
    assert loading.reading_options(typed, {"stored_unit": True}) == expected
    with pytest.raises(InputError) as refusal:
        loading.reading_options({"weight": "72 kg"}, {})
    assert words.reading_options_in(refusal.value.note) == ["weight"]


def test_a_missing_value_is_asked_for_by_its_label(tmp_path):
    dicom.write_series(tmp_path, dicom.voxels(), PatientWeight=None)
    with pytest.raises(InputError) as refusal:
        loading.read_file(tmp_path)
    assert words.reading_options_in(refusal.value.note)[0] == "weight"
    assert "the field 'Weight (kg)'" in words.worded(refusal.value.note)


def test_each_row_shows_its_flags_and_doubts_come_before_remarks(bench):
    pet = scans.pet()
    remarks = tuple(Note(f"Remark {number}", code="remark") for number in range(4))
    bench.add([Loaded("PET", replace(pet, notes=remarks))])
    bench.configure(overrides={"families": "pet"})
    doubt = Flag("Check {weight}.", code="odd_weight", weight=Option("weight"))
    bench.add_regions([scans.ball(pet), replace(scans.ball(pet, name="Odd"), notes=(doubt,))], "pet")
    bench.compute()
    assert table.flag_cells(bench.results) == [("", ""), ("odd weight", "Check the field 'Weight (kg)'.")]
    assert table.flag_summary(bench.results) == ("Odd weight: Odd.", "warning")
    bench.configure("generic")
    assert advice.on_results(bench)[0].endswith("Compute again.\nOdd weight: Odd.")
    text, kind = table.notes_on(bench.results, 1)
    assert (text.splitlines(), kind) == (
        ["Check the field 'Weight (kg)'.", *(f"{each}." for each in remarks)],
        "warning",
    )


def test_each_lesion_has_a_row_with_one_volume_and_the_totals_say_what_they_cover(bench):
    pet = scans.pet()
    bench.configure(overrides={"families": "pet"})
    balls = [scans.ball(pet, centre, 9, name) for centre, name in zip(scans.CENTRES, "AB", strict=True)]
    liver = replace(scans.ball(pet, [30, 110, 50], 9, "Liver"), role="reference")
    *_, hidden = bench.add_regions([*balls, liver, scans.ball(pet, name="Unsure")], "pet")
    bench.segmentation.GetDisplayNode().SetSegmentVisibility(hidden, False)
    headings, rows = table.lesion_rows(bench.compute())
    assert [cell.text for cell in headings[:4]] == ["Segment", "Flags", "ml", "SUVmax"]
    assert [row[0].text for row in rows] == ["A", "B", "Liver (reference)"]
    assert float(rows[0][2].text) == pytest.approx(balls[0].mask.sum() * 0.048, rel=1e-3)
    assert table.totals_cover(bench.results, bench.unmeasured()) == "Counted: A and B. Not counted: Liver and Unsure."


def test_the_load_dialog_ticks_nothing_when_two_patients_look_alike(tmp_path):
    dicom.write_series(tmp_path / "a", dicom.voxels(), PatientID="H2")
    assert len(series_list.usual_choice(list_series(tmp_path))) == 1
    dicom.write_series(tmp_path / "b", dicom.voxels(), PatientID="H1", SeriesInstanceUID="1.9")
    listed = series_list.in_order(list_series(tmp_path))
    assert [series_list.cells_of(each)[:4] for each in listed] == [
        [name, "Doe, Jane", "2024-03-01", "PET"] for name in ("H1", "H2")
    ]
    assert (series_list.usual_choice(listed), "2 examinations" in series_list.advice(listed)) == ([], True)
    with pytest.raises(InputError, match="different patients"):
        series_list.check_choice(listed, listed)


def test_an_empty_cell_gives_its_own_reason(bench):
    bench.configure(overrides={"families": "pet,graph,fractal"})
    bench.add_regions([scans.ball(scans.pet(), radius=3.5)], "pet")
    undefined = bench.compute().facts[0].undefined
    tips = {line.group: line.cells[0].tip for line in table.feature_lines(bench.results) if line.cells[0].text == "–"}
    assert tips["Fractal"] in undefined.values()
    assert tips["Graph"] in undefined.values()
    assert tips["Fractal"] != tips["Graph"]
    said = table.notes_on(bench.results, 0)[0]
    assert ("values are missing (Fractal)" in said, "original_" in said) == (True, False)


def test_a_value_is_shown_with_its_error_bar(bench):
    bench.configure(overrides={"families": "pet"})
    bench.add_regions([scans.ball(scans.pet())], "pet")
    row = bench.compute(uncertainty=True).rows[0]
    lines = {line.title: line for line in table.feature_lines(bench.results)}
    assert list(lines) == ["SUVmax", "SUVmean", "SUVpeak", "MTV", "TLG"]
    value, sd = map(float, re.fullmatch(r"(\S+) ± (\S+)", lines["MTV"].cells[0].text).groups())
    assert sd == pytest.approx(row["original_pet_mtv_sd"], rel=0.17)
    assert value == pytest.approx(row["original_pet_mtv"], abs=sd / 2)


def test_a_filters_name_may_look_like_a_family(bench):
    bench.configure(
        overrides={"families": "pet", "filters": [{"type": "mean", "name": "glcm", "families": "statistics"}]}
    )
    bench.add_regions([scans.ball(scans.pet())], "pet")
    groups = {line.group for line in table.feature_lines(bench.compute())}
    assert groups == {"PET metrics", "Intensity statistics · glcm-5"}


def test_a_scan_needs_attention_if_it_has_no_unit_or_a_flag(bench):
    flag = Flag("The weight is unusual.", code="unusual_weight")
    for image, kind in (
        (scans.pet(), "info"),
        (scans.pet(""), "warning"),
        (replace(scans.pet(), notes=(flag,)), "warning"),
    ):
        bench.add([Loaded("PET", image)])
        assert advice.on_images(bench)[1] == kind
    assert "unusual weight" in table.scan_flags(image.notes)
    assert {name for _title, name in advice.preset_choices()} == set(PRESETS)
