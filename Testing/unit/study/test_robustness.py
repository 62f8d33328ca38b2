import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support.coverage import icc_coverage
from support.study import NAMES, SIGNAL, cohort, lesion, repeated

from RadiomicsGSPLib import InputError, batch, harmonise, jaccard, join, robustness, segment, write_image, write_regions


def icc_of(table, *by, **options):
    return robustness(table, *by, **options)["icc"].set_index("feature")


def test_icc_is_the_share_of_variance_between_lesions():
    table = repeated(cohort(600, effect=0), "reader", "xab", noise=0.5).query("reader != 'x'")
    assert icc_of(table)["icc"].mean() == pytest.approx(1 / 1.25, abs=0.01)


def test_a_constant_feature_is_not_called_robust():
    study = robustness(repeated(cohort(), "perturbation", [0, 1], noise=0.01).assign(**{SIGNAL: 3.0}))
    row = study["icc"].set_index("feature").loc[SIGNAL]
    assert np.isnan(row["icc"]) and (row["reliability"], row["note"]) == ("undefined", "constant")
    assert study["summary"].query("group == 'glcm'")[["excellent", "undefined"]].values.tolist() == [[3, 1]]


def test_lesions_are_paired_by_patient_and_segment_in_any_row_order():
    table = repeated(cohort(), "method", ["manual", "max40"])
    shared = table.assign(patient=np.arange(80) % 40 // 2, segment=["a", "b"] * 40).sample(frac=1, random_state=0)
    assert icc_of(shared)["icc"].to_numpy() == pytest.approx(icc_of(table)["icc"].to_numpy())


def test_readers_may_name_their_one_segment_differently():
    table = repeated(cohort(), "reader", ["A", "B"])
    pd.testing.assert_frame_equal(icc_of(table.assign(segment=table["reader"])), icc_of(table))


def test_two_scans_of_a_patient_are_two_lesions():
    table = repeated(cohort().assign(image=range(40), patient=np.arange(40) // 2), "perturbation", [0, 1])
    assert (icc_of(table)["lesions"] == 40).all()


def test_one_factor_varies_while_the_other_is_held():
    methods = repeated(cohort(), "method", ["max40", "manual"], noise=1)
    table = repeated(methods, "perturbation", [0, 1, 2], seed=2)
    pd.testing.assert_frame_equal(icc_of(table, "method"), icc_of(methods))
    pd.testing.assert_frame_equal(icc_of(table), icc_of(table.query("method == 'manual'")))


def test_a_lesion_with_a_failed_repeat_is_left_out_and_counted():
    table = repeated(cohort(), "method", ["manual", "max40"])
    table.loc[45, "status"], table.loc[45, NAMES] = "failed", np.nan
    study = robustness(table)
    assert (study["icc"]["lesions"] == 39).all()
    assert "1 row was left out: the lesion does not have every method (manual and max40), on line 7." in study.notes


def test_percent_differences_and_jaccard_are_relative_to_the_reference():
    table = repeated(cohort(), "method", ["max40", "manual"], noise=0).assign(jaccard=[0.6] * 40 + [np.nan] * 40)
    table.loc[:39, NAMES] *= 0.8
    study = robustness(table)
    assert study["icc"]["median_percent_difference"].to_numpy() == pytest.approx(20)
    assert study["differences"]["mean"].to_numpy() == pytest.approx(20)
    assert study["jaccard"][["level", "median"]].values.tolist() == [["max40", 0.6]]


def test_scanner_effects_count_each_patient_once():
    table = cohort().assign(patient=np.arange(40) // 2, segment=["a", "b"] * 20, site=["A"] * 20 + ["B"] * 20)
    table.loc[20:, NAMES[3]] += 3
    means = table.groupby("patient")[NAMES].mean()
    scanner = robustness(table)["scanner"]
    assert scanner["q"].to_numpy() == pytest.approx(
        stats.false_discovery_control(stats.kruskal(means[:10], means[10:])[1])
    )
    assert list(scanner["feature"][scanner["q"] < 0.05]) == [NAMES[3]]


def test_a_feature_that_only_measures_size_shows_it():
    table = repeated(cohort(), "perturbation", [0, 1])
    volume = robustness(table.assign(**{SIGNAL: -(table["original_pet_mtv"] ** 3)}))["volume"].set_index("feature")
    assert volume["spearman"][SIGNAL] == pytest.approx(-1)


def test_a_noisy_wavelet_band_of_pyradiomics_columns_stands_out():
    rng, columns = np.random.default_rng(0), {}
    for band, noise in (("LLL", 0.1), ("LLH", 0.1), ("HHH", 2)):
        for name in ("Mean", "Median", "Energy", "Entropy", "Range", "Minimum", "Maximum", "Kurtosis", "Skewness"):
            columns[f"wavelet-{band}_firstorder_{name}"] = np.tile(rng.normal(size=30), 2) + noise * rng.normal(size=60)
    study = robustness(pd.DataFrame({"patient": [*range(30)] * 2, "reader": np.repeat([1, 2], 30), **columns}))
    assert study["summary"].query("grouping == 'band'").set_index("group")["mean_icc"].idxmin() == "HHH"
    assert list(study["tests"].query("factor == 'band' and p < 0.05")["first"]) == ["", "HHH", "HHH"]


@pytest.mark.parametrize(
    ("table", "by", "message"),
    [
        (cohort(), None, "no lesion is measured twice"),
        (cohort().assign(site=["A", "B"] * 20), "site", "as the scanner does"),
        (repeated(cohort(), "reader", "AAB"), "reader", "lines 2 and 42 are the same lesion"),
        (repeated(cohort(2), "reader", "AB"), "reader", "three or more lesions"),
    ],
)
def test_tables_without_usable_repeats_are_refused(table, by, message):
    with pytest.raises(InputError, match=message):
        robustness(table, by)


@pytest.mark.parametrize("design", [{}, {"log_sd": 1.5}, {"outliers": 0.1}])
def test_the_interval_of_the_icc_holds_for_features_that_are_not_normal(design):
    assert min(icc_coverage(400, 50, **design).values()) >= 0.9


def test_the_icc_of_ranks_is_not_carried_by_one_huge_lesion():
    table = repeated(cohort(effect=0), "reader", "AB", noise=2)
    table.loc[[0, 40], SIGNAL] = 500, 501
    row = icc_of(table).loc[SIGNAL]
    ranked = icc_of(table.assign(**{SIGNAL: table[SIGNAL].rank()})).loc[SIGNAL]
    assert row["icc"] > 0.99 and row["icc_low"] < 0.6 and row["rank_icc"] == pytest.approx(ranked["icc"])


def test_scanners_that_differ_only_in_spread_are_found():
    table = cohort(60, effect=0).assign(site=["A", "B"] * 30)
    table.loc[::2, SIGNAL] = 10 + 3 * (table[SIGNAL][::2] - 10)
    scanner = robustness(table)["scanner"].set_index("feature")
    assert scanner["differs"][SIGNAL] and scanner["spread_q"].idxmin() == SIGNAL and scanner["q"][SIGNAL] > 0.05
    assert scanner["spread_p"][SIGNAL] == pytest.approx(stats.levene(table[SIGNAL][::2], table[SIGNAL][1::2]).pvalue)


def test_a_batch_and_its_join_give_the_overlap_of_every_two_methods(tmp_path):
    rows, expected = [], []
    for number in range(3):
        image, region = lesion(number)
        write_image(image, tmp_path / f"{number}.nrrd")
        write_regions([region], image, tmp_path / f"{number}.seg.nrrd")
        line = {"patient": number, "image": tmp_path / f"{number}.nrrd", "mask": tmp_path / f"{number}.seg.nrrd"}
        rows += [line | {"method": method} for method in ("max60", "manual", "max70")]
        first, second = (segment(image, method, within=region) for method in ("max60", "max70"))
        expected.append(jaccard(first, second))
    table = batch(pd.DataFrame(rows), tmp_path / "t.csv", overrides=["families=pet"], jobs=1).to_dataframe()
    assert list(table["jaccard_max60"][2::3]) == pytest.approx(expected) and max(expected) < 1
    for source in (table, join(table)):
        pairs = robustness(source)["jaccard_pairs"].set_index(["first", "second"])
        assert len(pairs) == 3 and pairs["mean"]["max60", "max70"] == pytest.approx(np.mean(expected))


def test_a_site_or_reader_in_other_capitals_is_the_same_one():
    table = repeated(cohort().assign(site=["Zurich", "Bern"] * 20), "reader", ["Anna", "Ben"])
    mixed = table.copy()
    mixed.loc[5::3, ["site", "reader"]] = mixed.loc[5::3, ["site", "reader"]].map(str.lower)
    for name in ("icc", "scanner"):
        pd.testing.assert_frame_equal(robustness(mixed)[name], robustness(table)[name])
    corrected, expected = (harmonise(one, "site", warn=lambda _: None)[NAMES] for one in (mixed, table))
    pd.testing.assert_frame_equal(corrected, expected)
