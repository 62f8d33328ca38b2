"""The fractal paper's Tables 4 to 7, from 1,000 simulated textures. No reference data is needed."""

import pytest

from RadiomicsGSPLib import similarity, simulate

DIMENSION, LACUNARITY = "original_fractal_dimension", "original_fractal_lacunarity"
PUBLISHED = {  # Pearson's r without wavelets (Tables 4 and 5) and with them (6 and 7)
    (DIMENSION, "glcm_difference_variance"): (0.980, 0.978),
    (DIMENSION, "glcm_difference_entropy"): (0.980, 0.978),
    (DIMENSION, "glcm_difference_average"): (0.975, 0.974),
    (DIMENSION, "glcm_dissimilarity"): (0.975, 0.974),
    (DIMENSION, "glcm_contrast"): (0.970, 0.968),
    (DIMENSION, "glcm_joint_entropy"): (0.949, 0.946),
    (DIMENSION, "glcm_information_correlation_1"): (0.949, 0.946),
    (DIMENSION, "glszm_zone_size_non_uniformity"): (0.942, 0.940),
    (DIMENSION, "glszm_small_zone_emphasis"): (0.943, 0.940),
    (DIMENSION, "ngldm_low_dependence_emphasis"): (0.936,),
    (DIMENSION, "ngldm_normalised_dependence_count_non_uniformity"): (0.933,),
    (LACUNARITY, "glcm_normalised_inverse_difference"): (0.963, 0.963),
    (LACUNARITY, "glcm_correlation"): (0.959, 0.957),
    (LACUNARITY, "glcm_normalised_inverse_difference_moment"): (0.961, 0.959),
    (LACUNARITY, "glcm_information_correlation_2"): (0.959, 0.961),
    (LACUNARITY, "glcm_inverse_variance"): (0.949, 0.951),
    (LACUNARITY, "glcm_inverse_difference"): (0.953, 0.955),
    (LACUNARITY, "glcm_inverse_difference_moment"): (0.943, 0.946),
    (LACUNARITY, "glcm_angular_second_moment"): (0.924,),
    (LACUNARITY, "glrlm_run_length_entropy"): (0.933, 0.933),
    (LACUNARITY, "ngldm_dependence_count_entropy"): (0.931,),
}


@pytest.fixture(scope="module")
def study():
    """The tables list no wavelet feature, and a pair's r does not depend on the others, so those are left out."""
    table = simulate(1000, overrides={"filters": []}, jobs=1)
    return similarity(table, features=["original_gl*", "original_ng*"], published="fractal", jobs=1)


@pytest.mark.parametrize(("target", "feature"), PUBLISHED)
def test_a_leading_pair_has_the_published_correlation_and_block(study, target, feature):
    row = study["similarity"].set_index(["target", "feature"]).loc[target, f"original_{feature}"]
    assert all(abs(row["pearson"] - published) < 0.02 for published in PUBLISHED[target, feature])
    assert row["rank"] <= 20
    block = study["neighbourhood"].set_index("feature")["block"]
    assert block[f"original_{feature}"] == block[target] != block[DIMENSION if target == LACUNARITY else LACUNARITY]
