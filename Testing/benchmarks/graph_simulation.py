"""Small lesions, simulated from the 51 sarcoma PETs: shrunk, scanned and drawn."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import ndimage

from RadiomicsGSPLib import Image, InputError, Region
from RadiomicsGSPLib.core.geometry import grow_box, to_world
from RadiomicsGSPLib.io.reading import read_case
from RadiomicsGSPLib.processing.alignment import align
from RadiomicsGSPLib.processing.separable import along_axes
from RadiomicsGSPLib.segmentation import segment

SARCOMAS = Path(__file__).resolve().parents[3] / "shared" / "data" / "sts"
BACKGROUND = 0.8
NOISE = 0.12
"""The noise's SD at SUV 1. It grows with the root of the SUV."""
CONTOUR_SD, CONTOUR_SMOOTHNESS = 0.7, 8.0
MARGIN = 30
"""Of background around the lesion, in mm."""
SIGMA_PER_FWHM = 1 / np.sqrt(8 * np.log(2))


@dataclass(frozen=True)
class Scanner:
    fwhm: float
    voxel: tuple[float, float, float]


FIRST, SECOND = Scanner(5, (2.73, 2.73, 3.27)), Scanner(7, (4.07, 4.07, 3))


@dataclass(frozen=True)
class Truth:
    """A lesion on a grid of 1 mm."""

    excess: np.ndarray
    """SUV above the background."""
    depth: np.ndarray
    """Signed distance in mm, positive inside."""

    @staticmethod
    def of(suv, mask):
        mask, suv = np.pad(mask, 4), np.pad(suv, 4)
        depth = np.where(mask, ndimage.distance_transform_edt(mask) - 0.5, 0.5 - ndimage.distance_transform_edt(~mask))
        return Truth((suv - BACKGROUND) * mask, depth)


def sarcomas(folder=SARCOMAS):
    for patient in sorted((folder / "nifti").iterdir()):
        image, (region,) = read_case(patient / "PET_image.nii.gz", patient / "PET_mask.nii.gz")
        yield image, align(region, image)


def shrunk(image, region, random):
    """The tumour with its own SUVs, at a volume drawn log-uniformly from 1 to 10 ml."""
    volume = 1000 * 10 ** random.uniform(0, 1)
    voxel = region.spacing * np.cbrt(volume / (region.mask.sum() * region.spacing.prod()))
    inner = region.box_in(image)
    box = grow_box(inner, 1, image.array.shape)
    mask = np.pad(region.mask, [(a.start - b.start, b.stop - a.stop) for a, b in zip(inner, box, strict=True)])

    def on_millimetres(array):
        smooth = ndimage.gaussian_filter(array.astype(float), 0.3 / voxel)
        return ndimage.affine_transform(smooth, 1 / voxel, 0, tuple((voxel * mask.shape).astype(int)), order=1)

    return Truth.of(on_millimetres(image.array[box]), on_millimetres(mask) > 0.5)


def _gaussians(targets, sources, sigma):
    return np.exp(-(((targets[:, None] - sources) / sigma) ** 2) / 2)


def _smooth_noise(places, sigma, random):
    """Blurred white noise with an SD of 1."""
    blurs = [_gaussians(x, np.arange(x[0] - 3 * sigma, x[-1] + 3 * sigma, sigma), sigma) for x in places]
    blurs = [blur / np.linalg.norm(blur, axis=1, keepdims=True) for blur in blurs]
    return along_axes(random.standard_normal([blur.shape[1] for blur in blurs]), blurs)


def scanned(truth, random, scanner=FIRST, noise=NOISE):
    """An image with voxels at a random offset, and a contour drawn on it."""
    sigma, shape = scanner.fwhm * SIGMA_PER_FWHM, truth.excess.shape
    places = [
        np.arange(random.uniform(0, step) - MARGIN, size + MARGIN, step)
        for size, step in zip(shape, scanner.voxel, strict=True)
    ]
    blurs = [
        _gaussians(x, np.arange(n), sigma) / (sigma * np.sqrt(2 * np.pi)) for x, n in zip(places, shape, strict=True)
    ]
    suv = (BACKGROUND + along_axes(truth.excess, blurs)).clip(0)
    suv = (suv + noise * np.sqrt(suv) * _smooth_noise(places, sigma, random)).clip(0)
    affine = np.diag([*scanner.voxel, 1.0])
    affine[:3, 3] = [x[0] for x in places]
    depth = ndimage.affine_transform(truth.depth, scanner.voxel, affine[:3, 3], suv.shape, order=1, cval=-99)
    drawn = depth + CONTOUR_SD * _smooth_noise(places, CONTOUR_SMOOTHNESS, random) > 0
    return Image(suv.astype(np.float32), affine, "SUV", fwhm=scanner.fwhm), Region("lesion", drawn, affine).cropped()


def redrawn(image, region, method):
    """Segmented inside the contour, as ``batch --method`` does."""
    return image, segment(image, method, within=region)


def thresholded(image, region, method="max41"):
    """Segmented from a click on the contour's hottest voxel, up to 25 mm from it: the contour only points."""
    region = align(region, image)
    values = np.where(region.mask, image.array[region.box_in(image)], -np.inf)
    hottest = to_world(region.affine, np.unravel_index(values.argmax(), values.shape))
    try:
        return image, segment(image, method, at=hottest, radius=25)
    except InputError:  # too faint for a click, so a reader would keep the drawn contour
        return image, region
