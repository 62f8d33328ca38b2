"""Rigid alignment of two PET scans of one patient.

Uptake is cut off at a little above the liver's, so that the body decides, and not the lesions, the brain or the
bladder, which change. All shifts are tried at once on a coarse grid; the best few, and those that bring
most lesions together, are then refined with rotation.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import SimpleITK as sitk
from scipy import ndimage
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from ..core.geometry import affine_of_box, bounding_box, grow_box, thinned, to_world
from ..core.image import Image
from ..core.simpleitk import affine_of_itk, array_of_itk, to_itk

_AIR = 0.1
"""A lower SUV is outside the body."""
_CEILING = 3
"""Times the body's median uptake."""
_VOXELS = 300_000
"""About so many stand for the smaller scan."""
_SAMPLES = 12_000
_LEAST_OVERLAP = 0.2
"""Of the smaller scan."""
_NEAR = 15.0
"""In mm. Lesions whose centres come so near each other speak for an alignment."""
_BY_CHANCE = 0.7
"""A lower correlation is no reason to move a scan, unless several lesions agree."""


@dataclass(frozen=True, eq=False)
class Alignment:
    transform: np.ndarray
    """4 × 4, from a point of the baseline to the same point of the follow-up, in LPS millimetres."""
    correlation: float
    """Of the two scans where they overlap; 0 if they hardly do."""
    is_ambiguous: bool = False
    """Whether another alignment, which would match other lesions, fits nearly as well."""


class _Fit(NamedTuple):
    cost: float
    correlation: float
    pairs: frozenset[tuple[int, int]]
    """The lesions that it brings together."""
    transform: np.ndarray


def register(images: Sequence[Image], lesions: Sequence[np.ndarray], transform: np.ndarray | None = None) -> Alignment:
    """Find the transform, or rate the one that is given. The same scans always give the same result.

    ``lesions`` are the centres of each scan's lesions, of shape (n, 3).
    """
    bodies = [_body(image) for image in images]
    volumes = [body.array.size * body.spacing.prod() for body in bodies]
    step = max(np.cbrt(min(volumes) / _VOXELS), np.cbrt(max(volumes) / _VOXELS / 8))
    step = max(step, *(np.median(body.spacing) for body in bodies))
    order = -1 if volumes[1] < volumes[0] else 1  # samples come from the smaller scan, so that few fall outside
    fixed, moving = (_reduced(body, step) for body in bodies[::order])
    if transform is not None:
        return Alignment(transform, _agreement(fixed, moving, np.linalg.matrix_power(transform, order))[0])
    coarse = _blurred(fixed, 1.5 * step), _blurred(moving, 1.5 * step)
    starts = [np.eye(4)]
    for shift in (*_best_shifts(*coarse, 3 * step), *_shifts_of_lesions(*lesions[::order])):
        if all(np.linalg.norm(shift - start[:3, 3]) > 2 * step for start in starts):
            starts.append(np.block([[np.eye(3), shift[:, None]], [np.zeros(3), 1]]))
    refined = [_refined(*coarse, start, step, _SAMPLES // 4) for start in starts]
    fits = [_rated(fixed, moving, each, *lesions[::order]) for each in (*starts, *refined)]
    best = min(fits[0]._replace(cost=fits[0].cost / 1.2), *fits[1:], key=lambda fit: fit.cost)
    is_unsupported = len(best.pairs) < 2 and _agreement(fixed, moving, starts[0])[1] > 0.5
    if is_unsupported and best.correlation < _BY_CHANCE:
        return Alignment(np.eye(4), fits[0].correlation, True)
    last = _rated(fixed, moving, _refined(fixed, moving, best.transform, step / 2, _SAMPLES), *lesions[::order])
    best = last if len(last.pairs) >= len(best.pairs) or last.cost < best.cost else best
    rivals = [fit for fit in fits if fit.cost < 1.2 * best.cost and len(fit.pairs & best.pairs) < len(fit.pairs) / 2]
    has_no_body = is_unsupported and fits[0].correlation < 0.1  # any lesion then fits on any other
    return Alignment(np.linalg.matrix_power(best.transform, order), best.correlation, bool(rivals) or has_no_body)


def _rated(fixed: sitk.Image, moving: sitk.Image, transform: np.ndarray, one: np.ndarray, other: np.ndarray) -> _Fit:
    """Along a limb the body fits at any shift, and a small overlap fits by chance. So overlap and lesions count too."""
    correlation, overlap = _agreement(fixed, moving, transform)
    near = cdist(to_world(transform, one), other) < _NEAR
    pairs = frozenset((i, j) for i, j in np.argwhere(near).tolist())
    share = min(near.any(axis=0).sum(), near.any(axis=1).sum()) / max(min(near.shape), 3)
    return _Fit((1.003 - correlation) / max(overlap, 0.01) / (1 + 2 * share), correlation, pairs, transform)


def _shifts_of_lesions(one: np.ndarray, other: np.ndarray) -> list[np.ndarray]:
    """The two shifts that bring most lesions together."""
    shifts = (other[:200] - one[:200, None]).reshape(-1, 3)
    found: list[np.ndarray] = []
    while len(found) < 2 and len(shifts):
        votes = KDTree(shifts).query_ball_point(shifts, _NEAR, return_length=True)
        alike = np.linalg.norm(shifts - shifts[votes.argmax()], axis=1) <= _NEAR
        found.append(shifts[alike].mean(axis=0))
        shifts = shifts[~alike]
    return found


def _body(image: Image) -> Image:
    """Cut to the body and some air around it, with values from 0 to 1."""
    image = image.canonical()
    inside = image.array > _AIR
    box = grow_box(bounding_box(inside), 4, inside.shape)
    if np.count_nonzero(inside) * image.spacing.prod() < 1e6:  # under a litre
        box = grow_box(box, np.array(inside.shape), inside.shape)
    values = np.nan_to_num(image.array[box].astype(np.float32), copy=False, posinf=0, neginf=0)
    sample = thinned(values, 64)
    values /= _CEILING * np.median(sample[sample > _AIR]) if (sample > _AIR).any() else 1
    return Image(values.clip(0, 1, out=values), affine_of_box(image.affine, box))


def _reduced(body: Image, step: float) -> sitk.Image:
    factors = np.clip(np.rint(step / body.spacing), 1, np.maximum(np.array(body.array.shape) // 4, 1))
    return _blurred(sitk.BinShrink(to_itk(body.array, body.affine), factors.astype(int).tolist()), step / np.sqrt(2))


def _blurred(image: sitk.Image, sigma: float) -> sitk.Image:
    return sitk.DiscreteGaussian(image, [sigma**2] * 3)


def _best_shifts(fixed: sitk.Image, moving: sitk.Image, step: float) -> list[np.ndarray]:
    """The three highest peaks of the correlation over all shifts."""
    (one, one_start), (other, other_start) = (_upright(image, step) for image in (fixed, moving))
    first, second = (to_itk(np.nan_to_num(each), np.eye(4)) for each in (other, one))
    masks = to_itk(np.isfinite(other) * 1.0, np.eye(4)), to_itk(np.isfinite(one) * 1.0, np.eye(4))
    scores = array_of_itk(sitk.MaskedFFTNormalizedCorrelation(first, second, *masks, 0, _LEAST_OVERLAP))
    peaks = np.argwhere((scores == ndimage.maximum_filter(scores, 5)) & (scores > 0))
    highest = peaks[np.argsort(-scores[tuple(peaks.T)].round(5), kind="stable")[:3]]
    return list(other_start - one_start + step * (highest - np.array(one.shape) + 1))


def _upright(image: sitk.Image, step: float) -> tuple[np.ndarray, np.ndarray]:
    """On cubic voxels along the patient's axes, NaN outside the scan; and where the first voxel is."""
    corners = to_world(affine_of_itk(image), np.indices((2, 2, 2)).reshape(3, -1).T * (np.array(image.GetSize()) - 1))
    start, size = corners.min(axis=0), (np.ptp(corners, axis=0) // step + 1).astype(int).tolist()
    upright = sitk.Resample(
        image, size, sitk.Transform(), sitk.sitkLinear, start.tolist(), [step] * 3, np.eye(3).ravel().tolist(), np.nan
    )
    return array_of_itk(upright).astype(float), start


def _refined(fixed: sitk.Image, moving: sitk.Image, start: np.ndarray, step: float, samples: int) -> np.ndarray:
    """Gradient ascent of the correlation, by steps of at most ``step`` mm."""
    size = np.array(fixed.GetSize())
    centre, extent = to_world(affine_of_itk(fixed), (size - 1) / 2), size * fixed.GetSpacing()
    rigid = sitk.Euler3DTransform()
    rigid.SetCenter(centre.tolist())
    rigid.SetMatrix(start[:3, :3].ravel().tolist(), 1e-6)
    rigid.SetTranslation((to_world(start, centre) - centre).tolist())
    method = sitk.ImageRegistrationMethod()
    method.SetNumberOfThreads(1)  # sums over several threads differ from run to run
    method.SetNumberOfWorkUnits(1)
    method.SetMetricAsCorrelation()
    method.SetMetricSamplingStrategy(method.RANDOM)
    method.SetMetricSamplingPercentage(min(samples / size.prod(), 1), 1)
    method.SetMetricUseFixedImageGradientFilter(False)
    method.SetMetricUseMovingImageGradientFilter(False)
    method.SetInterpolator(sitk.sitkLinear)
    method.SetOptimizerAsRegularStepGradientDescent(step, step / 40, 100, 0.6, 1e-10)
    method.SetOptimizerScales([*((extent @ extent - extent**2) / 12), 1, 1, 1])  # how far a turn moves the voxels
    method.SetInitialTransform(rigid, inPlace=True)
    warns = sitk.ProcessObject.GetGlobalWarningDisplay()
    try:
        sitk.ProcessObject.SetGlobalWarningDisplay(False)
        method.Execute(fixed, moving)
    except RuntimeError:  # from this start, the scans do not overlap
        return start
    finally:
        sitk.ProcessObject.SetGlobalWarningDisplay(warns)
    found = np.eye(4)
    found[:3, :3], found[:3, 3] = np.reshape(rigid.GetMatrix(), (3, 3)), rigid.TransformPoint((0, 0, 0))
    return found


def _agreement(fixed: sitk.Image, moving: sitk.Image, transform: np.ndarray) -> tuple[float, float]:
    """The correlation, and the share of the fixed scan that the other covers."""
    rigid = sitk.AffineTransform(transform[:3, :3].ravel().tolist(), transform[:3, 3].tolist())
    moved = sitk.Resample(moving, fixed, rigid, sitk.sitkLinear, np.nan)
    one, other = (sitk.GetArrayViewFromImage(each).ravel() for each in (fixed, moved))
    shared = np.isfinite(other)
    pairs = np.array([one[shared], other[shared]], float)
    if shared.mean() < 0.75 * _LEAST_OVERLAP or pairs.std(axis=1).min() < 1e-4:
        return 0.0, float(shared.mean())
    return float(np.corrcoef(pairs)[0, 1]), float(shared.mean())
