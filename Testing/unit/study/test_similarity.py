import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support.study import NAMES, SIGNAL, cohort, repeated

from RadiomicsGSPLib import InputError, similarity

DIMENSION, LACUNARITY = NAMES[-2:]


@pytest.fixture(scope="module")
def table():
    """The dimension follows three features, and the lacunarity mirrors it."""
    table = cohort(60)
    for name, sign in ((DIMENSION, 1), (LACUNARITY, -1), (NAMES[7], -1), (NAMES[8], 1)):
        table[name] = sign * table[SIGNAL] + (0.05 if name == DIMENSION else 0.4) * table[name]
    return table


@pytest.fixture(scope="module")
def study(table):
    return similarity(table, top=3)


def test_correlations_and_their_q_values_match_scipy(table, study):
    rows = study["similarity"].query("target == @DIMENSION")
    for name, test in (("pearson", stats.pearsonr), ("spearman", stats.spearmanr)):
        r, p = np.array([test(table[DIMENSION], table[feature]) for feature in rows["feature"]]).T
        assert rows[name].to_numpy() == pytest.approx(r)
        assert rows[f"{name}_q"].to_numpy() == pytest.approx(stats.false_discovery_control(p), rel=1e-6, abs=0)


def test_the_consensus_is_the_mean_of_five_z_scores(study):
    rows = study["similarity"].query("target == @DIMENSION")
    scores = np.c_[rows[["pearson", "spearman"]].abs(), rows[["dcor", "mic", "cosine"]]]
    assert rows["consensus"].to_numpy() == pytest.approx(stats.zscore(scores, ddof=1).mean(axis=1))
    assert rows["feature"].iloc[0] == SIGNAL
    assert rows.set_index("feature")["redundant"][[LACUNARITY, NAMES[2]]].tolist() == [True, False]


def test_a_mirror_image_ranks_lower_only_as_published(table):
    mirrored = table.assign(original_glcm_mirror=-table[SIGNAL])
    for published, is_alike in ((None, True), ("fractal", False)):
        rows = similarity(mirrored, DIMENSION, top=1, published=published)["similarity"].set_index("feature")
        assert (rows["consensus"][SIGNAL] - rows["consensus"]["original_glcm_mirror"] < 0.1) == is_alike


def test_mirror_images_fall_into_two_blocks(study):
    block = study["neighbourhood"].set_index("feature")["block"]
    assert block[DIMENSION] == block[SIGNAL] != block[LACUNARITY] == block[NAMES[7]]
    assert len(study["stability"]) == 10 and study["stability"]["rank_correlation"].min() > 0.7


def test_added_information_counts_features_without_a_classical_correlate(table):
    study = similarity(table.assign(**{LACUNARITY: cohort(60, 5)[LACUNARITY]}), top=1)
    added = study["added_information"].set_index("feature")
    assert added["uncorrelated"].to_dict() == {DIMENSION: False, LACUNARITY: True}
    assert added["nearest_classical"][DIMENSION] == SIGNAL
    assert (study["wilcoxon"]["share_uncorrelated"] == 0.5).all()


def test_copies_methods_and_further_lesions_do_not_count_twice(table, study):
    lesions = pd.concat(
        [table.assign(segment=name, **{SIGNAL: table[SIGNAL] + d}) for name, d in (("a", 1), ("b", -1))]
    )
    messy = repeated(repeated(lesions, "method", ["manual", "max40"]), "perturbation", [0, 1])
    pd.testing.assert_frame_equal(similarity(messy, top=3)["similarity"], study["similarity"])


def test_gaps_and_constants_leave_other_pairs_alone(table, study):
    gappy = table.assign(**{NAMES[0]: 1.0, NAMES[1]: table[NAMES[1]][10:]})
    rows = similarity(gappy, DIMENSION, top=1)["similarity"].set_index("feature")
    assert NAMES[0] not in rows.index and rows["patients"][NAMES[1]] == 50
    assert rows["mic"][SIGNAL] == study["similarity"]["mic"][0]


def test_a_constant_or_mistyped_target_is_refused(table):
    with pytest.raises(InputError, match="is constant"):
        similarity(table.assign(age=50), "age")
    with pytest.raises(InputError, match=f"Did you mean '{DIMENSION}'"):
        similarity(table, "original_fractal_dimensoin")


def test_umap_keeps_the_groups_apart(monkeypatch):
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")  # compiling takes far longer than 40 points do without it
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(30, 2)).repeat(20, axis=1) + 0.2 * rng.normal(size=(30, 40)))
    near = similarity(table, ["0", "20"], features="*", independent=True, umap=True)["neighbourhood"]
    for name in ("pca", "tsne", "umap"):
        groups = near[[f"{name}_1", f"{name}_2"]].groupby(near["feature"].astype(int) < 20)
        assert np.linalg.norm(groups.mean().diff().iloc[1]) > 3 * groups.std().max(axis=None)


def test_the_matrix_of_newer_by_classical_features_is_spearman_s(table, study):
    matrix = study["spearman"].set_index("feature")
    assert matrix.to_numpy() == pytest.approx(table[NAMES].corr("spearman").iloc[-2:, :-2].to_numpy())


def test_as_published_only_classical_features_are_ranked_with_and_without_wavelets(table):
    wavelets = {f"wavelet-LL_glcm_{name}": table[SIGNAL] + table[NAMES[one]] for one, name in enumerate("abc")}
    study = similarity(table.assign(**wavelets), top=3, published="fractal")
    ranking, composite = study["similarity"], study["composite"].set_index(["target", "among"])
    assert set(ranking["feature"]) == {*NAMES[:-2], *wavelets}
    assert ranking["pearson_q"].to_numpy() == pytest.approx(stats.false_discovery_control(ranking["pearson_p"]))
    plain = similarity(table, top=3, published="fractal")["similarity"].query("target == @DIMENSION")["consensus"]
    found = composite.loc[(DIMENSION, "unfiltered"), ["sd", "iqr", "maximum"]].tolist()
    assert found == pytest.approx([plain.std(), stats.iqr(plain), plain.max()])


def test_rankings_are_compared_across_repeats(table):
    copies = pd.concat(
        [
            table.assign(perturbation=0),
            table.assign(perturbation=1, **{name: 2 * table[name] for name in NAMES}),
            table.assign(perturbation=2, **{DIMENSION: table[NAMES[2]] + 0.1 * table[DIMENSION]}),
        ]
    )
    study = similarity(copies, top=2, by="perturbation")
    rankings = study["repeat_rankings"].set_index(["level", "target"])
    assert rankings.loc["1", ["rank_correlation", "top_overlap", "same_block"]].to_numpy() == pytest.approx(1)
    assert rankings.loc[("2", DIMENSION), "first"] == NAMES[2] and rankings.loc[("2", DIMENSION), "top_overlap"] < 1
    rho = study["repeats"].set_index(["level", "group"]).loc[("2", DIMENSION), "median"]
    assert rho == pytest.approx(stats.spearmanr(table[DIMENSION], copies[DIMENSION][120:])[0])
