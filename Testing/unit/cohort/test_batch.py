import os
import shutil
from dataclasses import replace

import numpy as np
import openpyxl
import pytest
from click.testing import CliRunner
from support.cohort import AFFINE, QUICK, QUICK_OPTIONS, write_case, write_manifest
from support.dicom import rectangle, write_rtstruct, write_series

from RadiomicsGSPLib import Image, InputError, Region, Settings, SettingsError, batch, extract, read_image, segment
from RadiomicsGSPLib.cli import main
from RadiomicsGSPLib.cohort import measuring
from RadiomicsGSPLib.cohort.inspection import load_row
from RadiomicsGSPLib.core.families import FAMILIES
from RadiomicsGSPLib.core.workers import in_processes
from RadiomicsGSPLib.extraction.provenance import versions
from RadiomicsGSPLib.io.reading import read_regions
from RadiomicsGSPLib.io.tables import provenance_path, read_table
from RadiomicsGSPLib.io.writing import write_image, write_regions

MEAN = "original_pet_suv_mean"


@pytest.fixture(autouse=True)
def in_this_process(monkeypatch):
    """Starting workers is most of the cost of these tests, and has tests of its own."""
    monkeypatch.setattr(
        "RadiomicsGSPLib.cohort.batch.in_processes", lambda work, tasks, *_: ((t, work(t)) for t in tasks)
    )


@pytest.fixture
def run(tmp_path):
    write_manifest(tmp_path, 3)

    def run(text=None, output="out.csv", **options):
        if text is not None:
            (tmp_path / "manifest.csv").write_bytes(text.encode())
        run.summary = batch(tmp_path / "manifest.csv", tmp_path / output, **(QUICK | options))
        return read_table(tmp_path / output)

    return run


def test_rows_equal_those_of_extract_in_manifest_order(run, tmp_path):
    table = run("image,mask,segment\np1.nii,p1.seg.nrrd,right\np0.nii,p0.seg.nrrd,\np1.nii,p1.seg.nrrd,left")
    first, second = (extract(tmp_path / f"p{n}.nii", tmp_path / f"p{n}.seg.nrrd", **QUICK) for n in (0, 1))
    expected = [second.rows[1], *first.rows, second.rows[0]]
    frame = run.summary.to_dataframe()[first.columns]
    assert frame.astype(object).where(frame.notna(), None).to_dict("records") == expected
    assert table.texts("patient") == ["p1.nii", "p0.nii", "p0.nii", "p1.nii"]
    assert Settings.load(settings=provenance_path(table.path)) == first.settings
    assert table.provenance["cases"][1]["inputs"] == first.provenance["inputs"]


def test_any_number_of_workers_gives_the_same_bytes(run, monkeypatch):
    monkeypatch.setattr("RadiomicsGSPLib.cohort.batch.in_processes", in_processes)
    one, three = (run(output=f"{jobs}.csv", jobs=jobs, perturb=1).path.read_bytes() for jobs in (1, 3))
    assert one == three


def test_an_image_is_read_once_however_it_is_spelled(run, tmp_path, monkeypatch):
    read, read_case = [], measuring.read_case
    monkeypatch.setattr(measuring, "read_case", lambda image, *a, **k: read.append(image) or read_case(image, *a, **k))
    run(f"image,mask\np0.nii,p0.seg.nrrd\n./p0.nii,p1.seg.nrrd\n{tmp_path / 'p0.nii'},p2.seg.nrrd", perturb=1)
    assert [isinstance(image, Image) for image in read] == [False, True, True]


CLEAN = "patient,image,mask,age\n007,p0.nii,p0.seg.nrrd,63.5\nNA,p1.nii,p1.seg.nrrd,\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";"),
        "\ufeffOur cohort\r\n\r\n" + CLEAN.replace("\n", "\r\n,,,\r\n"),
        CLEAN.replace("patient,image,mask", "PATIENT, Image ,Mask"),
    ],
)
def test_manifests_as_people_save_them_give_the_same_table(run, text):
    assert run(CLEAN).texts("patient") == ["007", "007", "NA", "NA"]
    assert run(text, "other.csv").path.read_bytes() == run(CLEAN).path.read_bytes()


def test_decimal_commas_are_numbers_in_options_and_stay_as_typed_elsewhere(run):
    table = run("image;mask;read_weight;levels_involved\np0.nii;p0.seg.nrrd;63,5;4,7")
    assert table.rows[0]["levels_involved"] == "4,7"
    assert read_table(f"{table.path}.private.csv").numbers("used_weight")[0] == 63.5


def test_workbooks_work_as_manifest_and_as_output(run, tmp_path):
    book = openpyxl.Workbook()
    for line in ["A title", *CLEAN.splitlines()]:
        book.active.append([63.5 if cell == "63.5" else cell for cell in line.split(",")])
    book.save(tmp_path / "manifest.xlsx")
    output = batch(tmp_path / "manifest.xlsx", tmp_path / "out.xlsx", **QUICK).path
    assert read_table(output).rows == run(CLEAN).rows
    sheet = openpyxl.load_workbook(output).active
    assert (sheet["A2"].value, sheet["D2"].value) == ("007", 63.5)


def test_a_pyradiomics_manifest_with_windows_paths_works(run, tmp_path):
    write_case(tmp_path / "scans", "a")
    assert run("ID,Image,Mask,Label\n1,scans\\a.nii,scans\\a.seg.nrrd,2.0").texts("segment") == ["right"]


def test_own_columns_pass_through_even_if_named_like_ours(run):
    row = run("image,mask,Status,notes,scanner,code\np0.nii,p0.seg.nrrd,dead,=1+1,Mine,007").rows[0]
    names = "manifest_Status", "manifest_notes", "scanner", "code", "status"
    assert [row[name] for name in names] == ["dead", "=1+1", "Mine", "007", "ok"]


def test_bad_paths_are_reported_first_and_fail_alone(run, tmp_path):
    (tmp_path / "p2.nii").write_bytes(b"broken")
    lines = "image,mask", "gone.nii,p0.seg.nrrd", "p0.nii,p0.seg.nrrd", "p1.nii,", "p2.nii,p2.seg.nrrd"
    (tmp_path / "manifest.csv").write_text("\n".join(lines))
    arguments = ["batch", str(tmp_path / "manifest.csv"), "-o", str(tmp_path / "out.csv"), *QUICK_OPTIONS]
    result = CliRunner().invoke(main, arguments)
    assert result.exit_code == 1
    assert result.output.index("Warning: Line 4: no mask") < result.output.index("0/4 scans")
    assert "5 rows, 3 failed" in result.output
    table = read_table(tmp_path / "out.csv")
    assert table.texts("status") == ["failed", "ok", "ok", "failed", "failed"]
    assert "gone.nii" in result.output.partition("Failed: line 2")[2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("image,mask\n", "lists no case"),
        ("image,masks\na,b", "no column 'mask'"),
        ("image,mask,method\na,b,max40\na,b,otsu\na,b,suv", "Line 3: Unknown segmentation method 'otsu'"),
        ("image,mask,read_frame,read_weight\na,b,1.5,\na,b,,70000", "(?s)Line 2: read_frame.*Line 3: The weight"),
    ],
)
def test_a_faulty_manifest_is_refused_before_any_work(run, tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        run(text)
    assert not list(tmp_path.glob("out*"))


def test_bad_settings_and_overwriting_the_manifest_are_refused(run):
    with pytest.raises(SettingsError, match="bins"):
        run(overrides=["bns.count=3"])
    with pytest.raises(InputError, match="would be overwritten"):
        run(output="manifest.csv")


def test_only_new_and_changed_scans_are_computed_again(run, tmp_path):
    lines = (tmp_path / "manifest.csv").read_text().splitlines()
    run("\n".join(lines[:3]))
    before = os.stat(tmp_path / "p1.nii")
    write_case(tmp_path, "other", scale=2)
    shutil.copyfile(tmp_path / "other.nii", tmp_path / "p1.nii")
    os.utime(tmp_path / "p1.nii", ns=(before.st_atime_ns, before.st_mtime_ns))  # the same size and date
    table = run("\n".join([lines[0] + ",outcome", *(line + ",1" for line in lines[:0:-1])]))
    assert (run.summary.computed, run.summary.reused) == (2, 1)
    assert table.rows == run(output="fresh.csv").rows


def test_a_changed_data_file_behind_a_header_is_noticed(run, tmp_path):
    import SimpleITK as sitk

    sitk.WriteImage(sitk.ReadImage(tmp_path / "p0.nii"), tmp_path / "a.mhd")
    before = run("image,mask\na.mhd,p0.seg.nrrd").numbers(MEAN)
    (2 * np.fromfile(tmp_path / "a.raw")).tofile(tmp_path / "a.raw")
    assert run().numbers(MEAN) == pytest.approx(2 * before)


def test_changed_settings_replace_every_row_and_the_old_work_is_kept(run):
    first = run().rows
    changed = run(overrides=["families=pet,statistics", "resampling.spacing=3"])
    assert run.summary.reused == 0
    assert set(changed.texts("settings_hash")) == {run.summary.settings.hash} != {first[0]["settings_hash"]}
    assert (run().rows, run.summary.computed) == (first, 0)


@pytest.mark.parametrize("change", ["definition", "code", "library"])
def test_values_from_other_code_are_never_reused(run, monkeypatch, change):
    first = run()
    if change == "definition":
        monkeypatch.setitem(FAMILIES, "statistics", replace(FAMILIES["statistics"], revisions=(("mean",),)))
    elif change == "code":
        for module in ("options", "measuring"):
            monkeypatch.setattr(f"RadiomicsGSPLib.cohort.{module}.code_digest", lambda: "edited")
    else:
        monkeypatch.setitem(versions(), "numpy", "9.9")
    second = run()
    assert run.summary.reused == 0
    if change == "definition":
        columns = second.provenance["columns"]
        assert second.rows[0]["settings_hash"] != first.rows[0]["settings_hash"]
        assert second.provenance["definitions"]["statistics"] == columns["original_statistics_mean"]["version"] == 2
        assert columns["original_statistics_median"] == first.provenance["columns"]["original_statistics_median"]


def test_a_run_in_which_everything_fails_leaves_the_table(run, tmp_path):
    before = run().path.read_bytes()
    with pytest.raises(InputError, match="Every case failed"):
        run("image,mask\ngone.nii,p0.seg.nrrd")
    assert (tmp_path / "out.csv").read_bytes() == before
    assert run("image,mask,exclude\ngone.nii,p0.seg.nrrd,no lesion").rows[0]["exclude"] == "no lesion"


@pytest.mark.parametrize("preset", [None, "generic"])
def test_the_odd_unit_in_a_channel_fails_even_if_it_comes_first(run, tmp_path, preset):
    write_case(tmp_path, "p0", unit="HU", scale=30)
    lines = (tmp_path / "manifest.csv").read_text().splitlines()
    text = "\n".join([f"{lines[0]},channel", *(f"{line},scan" for line in lines[1:])])
    table = run(text, preset=preset, overrides=["families=statistics"])
    assert table.texts("status") == ["failed"] * 2 + ["ok"] * 4
    assert "3D in HU, but most are 3D in SUV" in table.rows[0]["notes"]
    assert not table.rows[0]["original_statistics_mean"]


def test_a_file_without_a_unit_among_others_has_a_note(run, tmp_path):
    write_case(tmp_path, "p0", unit="")
    assert "names no unit" in run(preset="generic", overrides=["families=statistics"]).rows[0]["notes"]


def test_a_single_slice_does_not_join_volumes(run, tmp_path):
    image = Image(read_image(tmp_path / "p0.nii").array[:, :, 9:10], AFFINE, "SUV")
    write_image(image, tmp_path / "p0.nii")
    write_regions([Region("flat", image.array > 4, AFFINE)], image, tmp_path / "p0.seg.nrrd")
    assert "2D in SUV, but most are 3D" in run().rows[0]["notes"]


def test_a_method_segments_within_the_mask_and_has_its_own_totals(run, tmp_path):
    table = run("image,mask,method\np0.nii,p0.seg.nrrd,\np0.nii,p0.seg.nrrd,50%")
    assert table.texts("method") == ["manual", "manual", "max50", "max50"]
    voxels = [
        segment(tmp_path / "p0.nii", "max50", within=r).mask.sum() for r in read_regions(tmp_path / "p0.seg.nrrd")
    ]
    assert list(table.numbers("voxels")[2:]) == voxels
    assert table.numbers("jaccard") == pytest.approx([1, 1, *(voxels / table.numbers("voxels")[:2])])
    assert table.numbers("dmax")[0] == pytest.approx(60)


@pytest.mark.parametrize("total", ["mtv", "tlg"])
def test_totals_span_a_scans_lines_for_each_method_and_copy(run, total):
    lines = (f"p0.nii,p0.seg.nrrd,{side},{method}" for side in ("left", "right") for method in ("manual", "suv4"))
    run("\n".join(["image,mask,segment,method", *lines]), perturb=2)
    frame = run.summary.to_dataframe()
    sums = frame.groupby(["method", "perturbation"])[f"original_pet_{total}"].transform("sum")
    assert list(frame[f"total_{total}"]) == pytest.approx(list(sums))
    assert list(frame["perturbation"]) == [0, 1, 2] * 4


def test_totals_are_empty_when_a_lesion_of_the_scan_is_missing(run):
    row = run("image,mask\np0.nii,p0.seg.nrrd\np0.nii,gone.nrrd").rows[0]
    assert (row["status"], row["total_mtv"], "no totals" in row["notes"]) == ("ok", "", True)


def test_copies_depend_on_the_seed_and_not_on_the_other_lines(run):
    plain, whole = run().numbers(MEAN), run(perturb=2).numbers(MEAN).reshape(6, 3)
    assert list(whole[:, 0]) == list(plain)
    assert len(set(whole.ravel())) == 18
    assert list(run("image,mask,segment\np2.nii,p2.seg.nrrd,right", perturb=2).numbers(MEAN)) == list(whole[5])
    assert run(perturb=2, seed=1).numbers(MEAN)[1] != whole[5, 1]


@pytest.mark.parametrize("components", ["all", "split", "largest"])
def test_any_row_opens_as_the_voxels_that_were_measured(run, tmp_path, components):
    image = read_image(tmp_path / "p0.nii")
    write_regions([Region("both (1)", image.array > 3, AFFINE)], image, tmp_path / "both.seg.nrrd")
    overrides = [*QUICK["overrides"], f"components={components}"]
    text = "image,mask,method\np0.nii,both.seg.nrrd,\np0.nii,both.seg.nrrd,max50"
    table = run(text, "results/out.csv", overrides=overrides, perturb=1, seed=3)
    for index, mean in enumerate(table.numbers(MEAN)):
        opened, region = load_row(table.path, index)
        assert opened.array[region.box_in(opened)][region.mask].mean() == pytest.approx(mean)


def test_split_parts_keep_their_names_through_perturbation_and_methods(run, tmp_path):
    x, y, z = np.indices((30, 16, 16))
    cool, hot = ((x - centre) ** 2 + (y - 8) ** 2 + (z - 8) ** 2 <= 16 for centre in (7, 22))
    image = Image(1.0 + 3 * cool + 20 * hot, AFFINE, "SUV")
    write_image(image, tmp_path / "twins.nii")
    write_regions([Region("twins", cool | hot, AFFINE)], image, tmp_path / "twins.seg.nrrd")
    text = "image,mask,method\ntwins.nii,twins.seg.nrrd,\ntwins.nii,twins.seg.nrrd,max50"
    table = run(text, overrides=[*QUICK["overrides"], "components=split"], perturb=5)
    kinds = set(zip(table.texts("segment"), table.numbers(MEAN) > 8, strict=True))
    assert (len(table.rows), len(kinds)) == (24, 2)
    assert set(table.texts("settings_hash")) == {run.summary.settings.hash}


def test_each_mask_chooses_its_series_and_a_dicom_patient_keeps_one_identifier(run, tmp_path):
    for series, value in (("1.2.5", 100), ("1.2.6", 200)):
        values = np.full((10, 8, 6), value, np.int16)
        write_series(tmp_path / "study" / series, values, "CT", SeriesInstanceUID=series, ManufacturerModelName="One")
        write_rtstruct(tmp_path / f"{series}.dcm", {"GTV": [rectangle((2, 6), (2, 6), 2)]}, series=series)
    text = "image,mask,read_series\nstudy,1.2.5.dcm,\nstudy,1.2.6.dcm,\nstudy,1.2.5.dcm,1.2.6"
    table = run(text, preset="generic", overrides=["families=statistics"])
    assert list(table.numbers("original_statistics_mean")) == [100, 200, 200]
    assert table.texts("scanner") == ["Acme One"] * 3
    assert len(set(table.texts("patient"))) == 1
    assert "4711" not in table.path.read_text() + provenance_path(table.path).read_text()
