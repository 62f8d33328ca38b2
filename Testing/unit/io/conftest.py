"""Fixtures that several of the readers' tests share."""

import pytest
import SimpleITK as sitk
from support.dicom import write_rtstruct, write_series
from support.small_scan import LESION, VALUES


@pytest.fixture
def study(tmp_path):
    """CT, PET and uncorrected PET without extensions, among strays."""
    folder = tmp_path / "Étude"
    write_series(folder, VALUES, name="IM{k}", SeriesDescription="PET AC")
    uncorrected = {"CorrectedImage": "DECY", "SeriesNumber": 4, "SeriesDescription": "PET NAC"}
    write_series(folder, VALUES // 2, name="NA{k}", SeriesInstanceUID="1.2.3.6", **uncorrected)
    ct = {"SeriesInstanceUID": "1.2.3.7", "SeriesNumber": 2}
    write_series(folder / "deep/down", VALUES // 3, "CT", **ct)
    write_series(folder, VALUES[:5, :, :1], "CT", name="scout", ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"], **ct)
    write_series(folder, VALUES[:, :, :1], "OT", name="shot", SeriesInstanceUID="1.2.3.10", ImagePositionPatient=None)
    write_rtstruct(folder / "RS", LESION)
    strays = {"readme.txt": b"hello", ".DS_Store": b"", "._IM0": b"\0\5", "DICOMDIR": bytes(128) + b"DICM" + b"x" * 99}
    for name, content in strays.items():
        (folder / name).write_bytes(content)
    return folder


@pytest.fixture(params=["links", "no links"])
def itk_of_windows(request, monkeypatch, tmp_path):
    """SimpleITK opens ASCII paths only, the temporary folder has the user's name, and links may be forbidden."""
    set_name = sitk.ImageFileReader.SetFileName

    def ascii_only(reader, name):
        assert name.isascii()
        set_name(reader, name)

    def forbidden(*_):
        raise PermissionError

    monkeypatch.setattr(sitk.ImageFileReader, "SetFileName", ascii_only)
    (tmp_path / "Jürgen").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "Jürgen"))
    monkeypatch.setenv("PROGRAMDATA", str(tmp_path))
    if request.param == "no links":
        monkeypatch.setattr("pathlib.Path.symlink_to", forbidden)
