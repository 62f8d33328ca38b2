"""Enhanced and Legacy Converted PET, after the cases of the IBSI's list."""

import numpy as np
import pytest
from click.testing import CliRunner
from pydicom import uid
from support import dicom
from support.dicom import HALF_LIFE, SUV_PER_BQML, item, voxels
from support.dicom_checks import refused

from RadiomicsGSPLib import read_image
from RadiomicsGSPLib.cli import main
from RadiomicsGSPLib.io.options import ReadOptions

VALUES = voxels((4, 3, 3))
SLOPES = np.array([1, 0.5, 2])
TRACER = {
    "RadionuclideTotalDose": 350,
    "RadionuclideHalfLife": HALF_LIFE,
    "RadiopharmaceuticalStartDateTime": "20240301100000",
}
HEADER = {
    "Modality": "PT",
    "SeriesInstanceUID": dicom.SERIES,
    "PatientWeight": 70,
    "PatientSize": 1.75,
    "PatientSex": "M",
    "SeriesDate": "20240301",
    "SeriesTime": "133000",
    "RadiopharmaceuticalInformationSequence": [item(**TRACER)],
}
ENHANCED = {"AttenuationCorrected": "YES", "DecayCorrected": "YES", "DecayCorrectionDateTime": "20240301110000"}


def mapping(unit, slope):
    codes = [item(CodeValue=unit) if len(unit) <= 16 else item(LongCodeValue=unit)]
    return item(MeasurementUnitsCodeSequence=codes, RealWorldValueSlope=float(slope), RealWorldValueIntercept=0.0)


def in_unit(unit):
    return lambda n: {"RealWorldValueMappingSequence": [mapping(unit, SLOPES[n])]}


def rescaled(kind):
    return lambda n: {
        "PixelValueTransformationSequence": [item(RescaleSlope=SLOPES[n], RescaleIntercept=0, RescaleType=kind)]
    }


def content(**attributes):
    return lambda n: {
        "FrameContentSequence": [
            item(**{key: text.format(n=n) if isinstance(text, str) else text for key, text in attributes.items()})
        ]
    }


def write(path, *groups, shared=(), slices=range(3), values=VALUES, kind=uid.EnhancedPETImageStorage, **attributes):
    def each(n):
        return {key: value for group in groups for key, value in group(n).items()}

    layout = dicom.functional_groups(slices, each=each)
    layout["SharedFunctionalGroupsSequence"][0].update(item(**dict(shared)))
    return dicom.save(item(**HEADER | ENHANCED | attributes, **layout, **dicom.pixel_module(values)), path, kind=kind)


def later(seconds):
    return SUV_PER_BQML * 2 ** (np.asarray(seconds) / HALF_LIFE)


def two_units(n):
    return {"RealWorldValueMappingSequence": [mapping("Bq/ml", 9 * SLOPES[n]), mapping("g/ml{SUVbw}", SLOPES[n])]}


def other_slope(n):
    return {"PixelValueTransformationSequence": [item(RescaleSlope=7, RescaleIntercept=0, RescaleType="US")]}


UNCORRECTED = {"DecayCorrected": "NO", "DecayCorrectionDateTime": None}
SECOND_TRACER = {
    "RadiopharmaceuticalInformationSequence": [
        item(**TRACER | {"RadionuclideTotalDose": 100, "RadiopharmaceuticalAgentNumber": 1}),
        item(**TRACER, RadiopharmaceuticalAgentNumber=2),
    ],
    "shared": {"RadiopharmaceuticalUsageSequence": [item(RadiopharmaceuticalAgentNumber=2)]},
}
CASES = {
    "a mapping to Bq/ml": ([in_unit("Bq/ml"), other_slope], {}, SUV_PER_BQML),
    "a rescale type": ([rescaled("BQML")], {}, SUV_PER_BQML),
    "a dose in Bq": (
        [in_unit("Bq/ml")],
        {"RadiopharmaceuticalInformationSequence": [item(**TRACER | {"RadionuclideTotalDose": 350e6})]},
        SUV_PER_BQML,
    ),
    "already SUV": ([in_unit("g/ml{SUVbw}")], {"PatientWeight": None}, 1),
    "lean-mass SUV": ([in_unit("g/ml{SUVlbm(James128)}")], {}, 70 / (77 - 128 * 0.16)),
    "two units": ([two_units], {}, 1),
    "corrected to injection": ([in_unit("Bq/ml")], {"DecayCorrectionDateTime": "20240301100000"}, later(-3600)),
    "not corrected": (
        [in_unit("Bq/ml"), content(FrameReferenceDateTime="2024030111{n}000")],
        UNCORRECTED,
        later([0, 600, 1200]),
    ),
    "not corrected, by duration": (
        [in_unit("Bq/ml"), content(FrameAcquisitionDateTime="2024030111{n}000", FrameAcquisitionDuration=300_000.0)],
        UNCORRECTED,
        later([149.605, 749.605, 1349.605]),
    ),
    "the second tracer": ([in_unit("Bq/ml")], SECOND_TRACER, SUV_PER_BQML),
}


@pytest.mark.parametrize("case", CASES)
def test_enhanced_pet_becomes_suv(case, tmp_path):
    groups, attributes, factor = CASES[case]
    image = read_image(write(tmp_path / "a", *groups, **attributes))
    assert (image.unit, image.notes, image.provenance["modality"]) == ("SUV", (), "PT")
    np.testing.assert_allclose(image.array, VALUES * SLOPES * factor, rtol=1e-6)


def test_the_acquisition_is_that_of_the_tracer_that_is_shown(tmp_path):
    image = read_image(write(tmp_path / "a", in_unit("g/ml{SUVbw}"), **SECOND_TRACER))
    assert image.provenance["acquisition"]["dose_mbq"] == 350


def test_a_typed_value_is_applied_to_the_activity_and_not_lost_on_the_scanners_suv(tmp_path):
    image = read_image(write(tmp_path / "a", two_units), options=ReadOptions(weight=35))
    np.testing.assert_allclose(image.array, VALUES * SLOPES * 9 * SUV_PER_BQML / 2, rtol=1e-6)
    assert read_image(tmp_path / "a", options=ReadOptions(stored_unit=True)).unit == "Bq/ml"


def test_legacy_converted_pet_follows_its_classic_attributes(tmp_path):
    def bed(n):
        times = item(AcquisitionDate="20240301", AcquisitionTime=f"11{n}000", FrameReferenceTime=149_605 + 600_000 * n)
        return {"UnassignedPerFrameConvertedAttributesSequence": [times]}

    classic = item(Units="BQML", DecayCorrection="START", CorrectedImage=["DECY", "ATTN"], ActualFrameDuration=300_000)
    shared, kind = (
        {"UnassignedSharedConvertedAttributesSequence": [classic]},
        uid.LegacyConvertedEnhancedPETImageStorage,
    )
    image = read_image(write(tmp_path / "a", rescaled("US"), bed, shared=shared, kind=kind, **dict.fromkeys(ENHANCED)))
    assert image.notes == ()
    np.testing.assert_allclose(image.array, VALUES * SLOPES * SUV_PER_BQML, rtol=1e-6)


def test_a_time_frame_of_a_dynamic_file_is_converted_by_the_command(tmp_path):
    def frame(n):
        return {"FrameContentSequence": [item(TemporalPositionIndex=2 - n // 3)]}

    shared = {"RealWorldValueMappingSequence": [mapping("Bq/ml", 1)]}
    path = write(tmp_path / "a", frame, shared=shared, slices=[0, 1, 2] * 2, values=np.dstack([VALUES, VALUES // 2]))
    result = CliRunner().invoke(main, ["convert", str(path), "--frame", "2", "-o", str(tmp_path / "a.nii")])
    assert "DecayCorrectionDateTime (0018,9701)" in result.output
    np.testing.assert_allclose(read_image(tmp_path / "a.nii").array, VALUES * SUV_PER_BQML, rtol=1e-6)


@pytest.mark.parametrize(
    ("group", "attributes", "code", "tag"),
    [
        (in_unit("Bq/ml"), {"AttenuationCorrected": "NO"}, "not_attenuation_corrected", "0018,9759"),
        (in_unit("Bq/ml"), {"DecayCorrectionDateTime": None}, "needs_scan_time", "0018,9701"),
        (in_unit("Bq/ml"), {"DecayCorrected": None}, "needs_scan_time", "0018,9758"),
        (rescaled("US"), {}, "not_calibrated", "0040,9096"),
    ],
)
def test_a_refusal_names_the_enhanced_attribute(group, attributes, code, tag, tmp_path):
    with refused(code) as caught:
        read_image(write(tmp_path / "a", group, **attributes))
    assert tag in str(caught.value)
