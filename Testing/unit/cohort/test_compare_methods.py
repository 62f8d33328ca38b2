import numpy as np
import pytest
from support.cohort import AFFINE, QUICK

from RadiomicsGSPLib import Image, Region, Settings
from RadiomicsGSPLib.cohort.methods import compare_methods

CUBES = np.pad(np.pad(np.full((4, 4, 4), 10.0), 1, constant_values=3), 3, constant_values=1)
SMOOTH = 1 + 9 * np.exp(-np.square(np.indices((12, 12, 12)) - 6).sum(axis=0) / 6)


@pytest.mark.parametrize("values", [CUBES, SMOOTH], ids=["cubes", "smooth"])
@pytest.mark.parametrize("at", [None, (24, 24, 18)])
def test_nested_cubes_and_contours_give_their_known_agreement_and_changes(at, values):
    given = Region("drawn", np.pad(np.ones((8, 8, 8), bool), 2), AFFINE)
    found = compare_methods(
        Image(values, AFFINE, "SUV"), given, Settings.load(**QUICK), at, ["max40", "suv2.5", "suv20"]
    )
    inner, outer = np.count_nonzero(values >= 4), np.count_nonzero(values >= 2.5)
    assert list(found.regions) == ["max40", "suv2.5"]
    assert "finds nothing" in found.failures["suv20"]
    assert found.jaccard["given", "max40"] == inner / 512
    assert found.dice["suv2.5", "max40"] == 2 * inner / (inner + outer)
    assert found.change["max40"]["original_pet_mtv"] == pytest.approx(100 * (inner / 512 - 1))
    assert found.spread["original_pet_mtv"] == pytest.approx(200 * (outer - inner) / (outer + inner))
    assert found.spread["original_pet_suv_max"] == 0
