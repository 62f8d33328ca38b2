import numpy as np

from RadiomicsGSPLib.core.settings.papers import Enhancement
from RadiomicsGSPLib.processing.enhancement import enhance

BOTH = Enhancement(ewma=True, sharpen=True)


def naive_ewma(x, low, high, sigma):
    """Equations 2 to 6 on an image of rows and columns."""
    padded, sobel = np.pad(x, 1, mode="edge"), np.array([[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]])
    gradient = np.zeros(x.shape)
    for row, column in np.ndindex(x.shape):
        around = padded[row : row + 3, column : column + 3]
        gradient[row, column] = np.hypot((around * sobel).sum(), (around * sobel.T).sum())
    alpha = low + (high - low) * (1 - np.exp(-((gradient / gradient.max()) ** 2) / (2 * sigma**2)))
    h, y = np.zeros(x.shape), np.zeros(x.shape)
    for row, column in np.ndindex(x.shape):
        a = alpha[row, column]
        h[row, column] = (1 - a) * h[row, column - 1] + a * x[row, column] if column else x[row, 0]
        y[row, column] = (1 - a) * y[row - 1, column] + a * h[row, column] if row else h[0, column]
    return y


def test_the_ewma_filter_equals_its_recursion_slice_by_slice():
    slices = np.random.default_rng(0).gamma(2, size=(9, 7, 3)) * [1, 10, 100]
    found = enhance(slices, Enhancement(ewma=True, alpha_min=0.2, alpha_max=0.8, sigma=0.4))
    for z in range(3):  # a row of an axial slice runs along x
        np.testing.assert_allclose(found[..., z].T, naive_ewma(slices[..., z].T, 0.2, 0.8, 0.4), rtol=1e-12)


def test_sharpening_an_impulse_gives_the_papers_kernel():
    impulse = np.zeros((5, 5, 3))
    impulse[2, 2, 1] = 1
    found = enhance(impulse, Enhancement(sharpen=True))
    assert found[1:4, 1:4, 1].tolist() == [[0, -1, 0], [-1, 5, -1], [0, -1, 0]]
    assert np.abs(found).sum() == 9


def test_sharpening_follows_smoothing_and_the_input_is_untouched():
    slices = np.random.default_rng(1).random((6, 6, 2))
    before, smoothed = slices.copy(), enhance(slices, Enhancement(ewma=True))
    np.testing.assert_array_equal(enhance(slices, BOTH), enhance(smoothed, Enhancement(sharpen=True)))
    np.testing.assert_array_equal(slices, before)


def test_a_flat_slice_stays_flat():
    np.testing.assert_array_equal(enhance(np.full((6, 6, 2), 4.0), BOTH), 4)
