"""Whatever happens to a file, reading gives the right voxels or one of our own errors."""

import struct
from contextlib import suppress
from random import Random

import numpy as np
import pydicom
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.dicom import SPACING, SUV_PER_BQML, dense, rectangle, voxels, write_rtstruct, write_seg, write_series

from RadiomicsGSPLib import InputError
from RadiomicsGSPLib.io.reading import read_case
from RadiomicsGSPLib.io.writing import write_image, write_regions

VALUES = voxels((10, 8, 5))
MASK = np.zeros(VALUES.shape, bool)
MASK[2:7, 1:6, 1:4] = True
CASES = {  # the damaged file: image, mask
    **{f"pet/00{k}.dcm": ("pet", "RS") for k in (0, 2, 4)},
    **{name: ("pet", name) for name in ("RS", "SEG", "a.seg.nrrd")},
    **{name: (name, "a.seg.nrrd") for name in ("a.nii", "a.nii.gz", "a.nrrd", "a.mha")},
}
DICOM = list(CASES)[:5]
SEEDED = st.integers(0, 10**9).map(Random)
many = settings(max_examples=120)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("damage")
    write_series(folder / "pet", VALUES, RescaleSlope=lambda k: k + 1.5)
    write_rtstruct(folder / "RS", {"a": [rectangle((2, 7), (1, 6), k) for k in (1, 2, 3)]})
    image, regions = read_case(folder / "pet", write_seg(folder / "SEG", {"a": MASK}))
    write_regions(regions, image, folder / "a.seg.nrrd")
    for name in list(CASES)[6:]:
        write_image(image, folder / name)
    return folder


def lesion(folder, name):
    image, (region,) = read_case(*(folder / part for part in CASES[name]))
    return [*image.array[dense(region, image)], *image.spacing]


def check(folder, name, damage, must_be_right=True):
    path, right = folder / name, [*(VALUES * (np.arange(5) + 1.5) * SUV_PER_BQML)[MASK], *SPACING]
    whole = path.read_bytes()
    try:
        damage(path)
        found = lesion(folder, name)
    except InputError as error:
        assert folder.name in str(error)
    else:
        assert not must_be_right or found == pytest.approx(right, rel=1e-4)
    finally:
        path.write_bytes(whole)


@many
@given(st.sampled_from(list(CASES)), SEEDED)
def test_a_truncated_file(folder, name, random):
    check(folder, name, lambda path: path.write_bytes(path.read_bytes()[: random.randrange(path.stat().st_size)]))


@pytest.mark.filterwarnings("ignore:Unknown encoding")
@many
@given(st.sampled_from(DICOM), SEEDED, st.sampled_from([None, "", "nan", "1e999", "x\\y"]))
def test_a_dicom_attribute_that_is_lost_or_nonsense(folder, name, random, text):
    def damage(path):
        dataset, places = pydicom.dcmread(path), []
        dataset.walk(lambda parent, element: places.append((parent, element)))
        parent, element = random.choice(places)
        if text is None:
            del parent[element.tag]
        else:
            parent[element.tag] = pydicom.dataelem.DataElement(element.tag, "LO", text)
        with suppress(AttributeError):  # pydicom will not write pixels without knowing their bits
            dataset.save_as(path)

    check(folder, name, damage)


@many
@given(
    st.sampled_from([0, 40, 42, 44, 46, 70, 72, 76, 80, 88, 108, 252, 256, 280, 292, 324, 344]),
    st.sampled_from([b"\0\0", b"\xff\x7f", struct.pack("<f", np.nan), struct.pack("<f", np.inf)]),
)
def test_a_nifti_field_that_is_lost_or_nonsense(folder, offset, junk):
    def damage(path):
        raw = path.read_bytes()
        path.write_bytes(raw[:offset] + junk + raw[offset + len(junk) :])

    # Two bytes in a float make another valid number, which no reader can tell from the true one.
    check(folder, "a.nii", damage, must_be_right=len(junk) == 4 or offset < 76)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@many
@given(st.sampled_from(list(CASES)), SEEDED)
def test_random_bytes_raise_nothing_but_our_errors(folder, name, random):
    def damage(path):
        raw = bytearray(path.read_bytes())
        for _ in range(random.randint(1, 3)):
            raw[random.randrange(len(raw) if name in DICOM else 350)] = random.randrange(256)
        path.write_bytes(raw)

    check(folder, name, damage, must_be_right=False)
