"""What is shared of a DICOM scan names nobody."""

import json
import re

import pytest
from support import dicom
from support.dicom import write_series
from support.small_scan import VALUES

from RadiomicsGSPLib import InputError, extract, read_image
from RadiomicsGSPLib.io.options import ReadOptions


def test_provenance_tells_patients_apart_without_naming_them(study, tmp_path):
    pet, ct = (read_image(study, options=ReadOptions(series=number)).identifiers.pseudonyms() for number in "32")
    write_series(tmp_path / "other", VALUES, PatientID="hospital-4712")
    assert pet["patient"] == ct["patient"] != read_image(tmp_path / "other").identifiers.pseudonyms()["patient"]
    text = json.dumps(extract(study, study / "RS", overrides={"families": ["pet"]}).provenance)
    assert "Acme" in text and "uptake_minutes" in text
    assert not [
        secret for secret in ("Doe", "hospital", "19570412", "20240301", "2024-03", dicom.SERIES) if secret in text
    ]


@pytest.mark.parametrize(
    "fault",
    [
        {"SeriesInstanceUID": lambda k: f"1.2.840.4711.{k % 2}"},
        {"FrameOfReferenceUID": lambda k: f"1.2.840.4711.{k % 2}"},
        {"ImagePositionPatient": lambda k: [0, 0, 4 * (k + (k > 2))]},
        {"ImagePositionPatient": lambda k: [0, 0, 4 * min(k, 4)]},
        {"PatientWeight": None},
        {"RadiopharmaceuticalStartDateTime": "19570412100000", "RadionuclideHalfLife": 282_276},
        {"SeriesDate": "20240308", "RadionuclideHalfLife": 282_276},
        {"PixelData": bytes(10)},
    ],
)
def test_the_shared_wording_of_a_refusal_identifies_nobody(fault, tmp_path):
    write_series(tmp_path / "Doe_Jane", VALUES, name="Doe{k}", SeriesDescription="Doe's PET", **fault)
    with pytest.raises(InputError) as caught:
        read_image(tmp_path / "Doe_Jane")
    assert "Doe" in str(caught.value) and caught.value.code != "bad_input"
    assert not re.search("Doe|4711|1957|2024|--", caught.value.note.worded(shared=True))
