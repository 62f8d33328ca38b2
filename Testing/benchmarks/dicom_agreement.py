"""Our reading of public DICOM files, against SimpleITK's, dcm2niix's and pydicom's.

PYTHONPATH=Testing python -m benchmarks.dicom_agreement CLONE [CLONE ...]

Each CLONE is a copy of a GitHub repository that docs/validation.md names, in a folder whose name ends in the
repository's. It needs dcm2niix on the PATH, nibabel and pydicom 3.
"""

import json
import logging
import re
import shutil
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from functools import partial
from pathlib import Path

import nibabel as nib
import numpy as np
import pydicom
import SimpleITK as sitk
from scipy.ndimage import map_coordinates
from support.dicom import write_series

from RadiomicsGSPLib import InputError, ReadOptions, read_image, read_regions
from RadiomicsGSPLib.core.geometry import to_world
from RadiomicsGSPLib.io.dicom.folder import _search
from RadiomicsGSPLib.io.dicom.series import read_series

SAMPLES = 4000
REGRIDDED = {"gantry_tilt", "uneven_slices"}


def has_same_voxels(image, array, affine):
    """Whether random voxels of ours have the place and value that they have in ``array``, or in one of its frames."""
    ours = np.random.default_rng(0).integers(image.array.shape, size=(SAMPLES, 3))
    places = to_world(np.linalg.inv(affine) @ image.affine, ours)
    theirs = np.rint(places).astype(int)
    if np.abs(places - theirs).max() > 0.11 or image.array.size != np.prod(array.shape[:3]):
        return False
    if (theirs < 0).any() or (theirs >= array.shape[:3]).any():
        return False
    frames = array[tuple(theirs.T)].reshape(SAMPLES, -1).T
    return any(np.allclose(image.array[tuple(ours.T)], frame, rtol=1e-4, atol=1e-3) for frame in frames)


def by_itk(files):
    try:
        image = sitk.ReadImage(files if len(files) > 1 else files[0], imageIO="GDCMImageIO")
    except RuntimeError:
        return
    if image.GetDimension() == 3:
        affine = np.eye(4)
        affine[:3] = np.column_stack([np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing(), image.GetOrigin()])
        yield sitk.GetArrayFromImage(image).T, affine


def by_dcm2niix(files):
    with tempfile.TemporaryDirectory() as folder:
        for number, file in enumerate(files):
            shutil.copy(file, Path(folder, f"{number}.dcm"))
        subprocess.run(["dcm2niix", "-b", "n", "-p", "n", folder], capture_output=True)
        for volume in (nib.load(path, mmap=False) for path in sorted(Path(folder).glob("*.nii"))):
            yield np.atleast_3d(volume.dataobj), np.diag([-1, -1, 1, 1]) @ volume.affine


def steps_of(oriented, measured):
    """In LPS, from one pixel to the next along a row and down a column."""
    return np.array(oriented.ImageOrientationPatient, float).reshape(2, 3) * np.array(measured.PixelSpacing)[::-1, None]


def follows_true_positions(image):
    """Whether random voxels of a resampled series are the original pixels around them, interpolated linearly."""
    voxels = np.random.default_rng(0).integers(image.array.shape, size=(SAMPLES, 3))
    points, ours = to_world(image.affine, voxels), image.array[tuple(voxels.T)]
    slices = [pydicom.dcmread(file) for file in image.files]
    steps, corners = steps_of(slices[0], slices[0]), np.array([each.ImagePositionPatient for each in slices], float)
    normal = np.cross(*steps)
    levels, theirs = np.interp(points @ normal, corners @ normal, range(len(slices))), 0
    for level, (file, corner) in enumerate(zip(image.files, corners, strict=True)):
        pixels = sitk.GetArrayFromImage(sitk.ReadImage(file))[0].T.astype(float)
        values = map_coordinates(pixels, ((points - corner) @ np.linalg.pinv(steps)).T, order=1, mode="nearest")
        theirs += values * np.clip(1 - np.abs(levels - level), 0, None)
    covered = np.isfinite(ours)
    return covered.mean() > 0.5 and np.abs(ours - theirs)[covered].max() < 0.005 * np.ptp(theirs)


def is_series_right(series):
    try:
        image = read_series(series, "SUV", ReadOptions(stored_unit=True))
    except InputError as error:
        if error.code != "several_frames":
            raise
        image = read_series(series, "SUV", ReadOptions(stored_unit=True, frame=2))
    else:
        if REGRIDDED & {note.code for note in image.notes}:
            return follows_true_positions(image)
        if any(has_same_voxels(image, *theirs) for theirs in by_itk(image.files)):
            return True
    return any(has_same_voxels(image, *theirs) for theirs in by_dcm2niix(series.files))


def is_seg_right(path):
    """pydicom-data has one segment in several encodings. The truth is the uncompressed file, as pydicom decodes it."""
    [region] = read_regions(path)
    plain = pydicom.dcmread(path.with_stem(re.sub("_(deflate|expb|j2k|rle)$", "", path.stem)))
    shared = plain.SharedFunctionalGroupsSequence[0]
    steps = steps_of(shared.PlaneOrientationSequence[0], shared.PixelMeasuresSequence[0])
    inside = [
        np.array(group.PlanePositionSequence[0].ImagePositionPatient, float) + np.argwhere(frame.T) @ steps
        for group, frame in zip(plain.PerFrameFunctionalGroupsSequence, plain.pixel_array, strict=True)
    ]
    theirs = np.rint(to_world(np.linalg.inv(region.affine), np.concatenate(inside))).astype(int)
    return np.array_equal(np.unique(theirs, axis=0), np.argwhere(region.mask))


def is_suv_right(path, factor):
    """calculate-suv keeps the headers of real scans as JSON, so they are put on voxels that all hold 1."""
    slices = json.loads(path.read_text())
    philips = slices[0]["PhilipsPETPrivateGroup"]

    def attribute(key, k):
        return f"{slices[k][key]:.12g}" if isinstance(slices[k][key], float) else slices[k][key]

    header = {key: partial(attribute, key) for key in slices[0] if key != "PhilipsPETPrivateGroup"}
    header["Manufacturer"] = "Philips" if philips else "GE MEDICAL" if path.name.startswith("GE") else "SIEMENS"
    if philips:
        header |= {"x70530010": ("LO", "Philips PET Private Group"), "x70531000": ("DS", philips["SUVScaleFactor"])}
    if "ActivityConcentrationScaleFactor" in philips:
        header["x70531009"] = "DS", philips["ActivityConcentrationScaleFactor"]
    with tempfile.TemporaryDirectory() as folder:
        write_series(Path(folder), np.ones((4, 4, 3), "i2"), **{"PatientSize": None} | header)
        return np.allclose(read_image(folder).array, factor, rtol=1e-3, atol=0)


def checks(clone):
    """The place of each case, and what tells whether we read it rightly."""
    if clone.name.endswith("calculate-suv"):
        source = (clone / "test/calculateSUV_SampleData.test.ts").read_text()
        for name, factor in re.findall(r"set\(\s*'([^']+)',\s*([\d.]+)", source):
            yield name, partial(is_suv_right, clone / f"test/metadata/{name}-instances.json", float(factor))
        return
    one_by_one = clone.name.endswith(("pydicom-data", "dcm_qa_12bit"))  # these hold one image in many encodings
    files = sorted(path for path in clone.rglob("*") if path.is_file() and ".git" not in path.parts)
    for place in files if one_by_one else dict.fromkeys(file.parent for file in files):
        with tempfile.TemporaryDirectory() as folder:  # copies of a series in other folders have its UID
            for file in (file for file in files if place in (file, file.parent)):
                Path(folder, file.name).symlink_to(file.absolute())
            for series in _search(Path(folder), deep=False)[0]:  # list_series would hide those without positions
                if series.is_image or (series.modality in ("CT", "MR", "PT") and series.headers[0].has("Rows")):
                    yield f"{place} #{series.number}", partial(is_series_right, series)
                elif series.modality == "SEG":
                    yield place, partial(is_seg_right, place)


def main(clones):
    warnings.simplefilter("ignore")
    logging.disable()
    sitk.ProcessObject.SetGlobalWarningDisplay(False)
    for clone in map(Path, clones):
        counts = Counter()
        for place, is_right in checks(clone):
            try:
                verdict = "right" if is_right() else "WRONG"
            except InputError as error:
                verdict = f"refused: {error.note.worded(shared=True)[:60]}"
            counts[verdict] += 1
            if verdict == "WRONG":
                print("Wrong:", place)
        print(clone.name, *(f"\n  {count:3} {verdict}" for verdict, count in counts.most_common()), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
