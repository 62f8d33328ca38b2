"""What the tests of the readers share."""

import numpy as np
import pytest

from RadiomicsGSPLib import InputError, extract
from RadiomicsGSPLib.io.options import ReadOptions


def rows(image, mask, *, families="statistics", segments=(), spacing=None, **reading):
    """The rows of ``extract`` on the native grid."""
    overrides = {"families": families.split(",")}
    reading = ReadOptions(**reading)
    return extract(
        image, mask, "generic", overrides=overrides, segments=segments, spacing=spacing, reading=reading
    ).rows


def assert_measures(row, values):
    assert (row["status"], row["voxels"]) == ("ok", np.size(values))
    assert row["original_statistics_mean"] == pytest.approx(np.mean(values), rel=1e-6)


def refusal(*words):
    """Expects our own error, whose message has all the patterns."""
    return pytest.raises(InputError, match="(?s)" + "".join(f"(?=.*{word})" for word in words))
