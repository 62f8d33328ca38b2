"""The model report."""

from collections.abc import Iterator

import pandas as pd

from ..core.text import listing
from ..study.comparison import BASELINE, Key
from ..study.learning import CLASSIFIERS, TUNING_FOLDS
from ..study.performance import DRAWS, METRICS
from ..study.result import Study
from . import model_figures as figures
from .canvas import Gallery
from .cohort import cohort_size, study_page, tests_grid
from .model_figures import rows_of
from .page import Grid, Page, Picture, Section
from .words import counted, number, p_phrase, with_interval

_EVENTS_PER_FEATURE = 10
_FEWEST_EVENTS = 30
_METRIC_NAMES = ("AUC", "Accuracy", "Sensitivity", "Specificity", "Precision", "F-score", "Brier score")
_SELECTORS = {
    "lasso": ", and features were selected by L1-penalised logistic regression (LASSO), its penalty chosen by the "
    "deviance in up to five inner folds of patients",
    "point-biserial": ", and features were added to a logistic regression in order of their point-biserial correlation "
    "for as long as its p-value fell",
    "none": "",
}


def page(study: Study, gallery: Gallery) -> Page:
    best = Key(**study.options["best"])
    sections = [
        Section("Performance", list(_performance(study, best, gallery))),
        Section("Comparisons", list(_comparisons(study, best))),
        Section("Features and the saved model", list(_features(study, best, gallery))),
    ]
    return study_page(
        study, f"Prediction of {study.options['outcome']}", _findings(study, best), sections, _methods(study)
    )


def _name(key: Key) -> str:
    return " · ".join(filter(None, key))


def _figure(row: pd.Series, metric: str = "auc") -> str:
    return with_interval(row[metric], row[f"{metric}_low"], row[f"{metric}_high"])


def _difference(row: pd.Series) -> str:
    return with_interval(row["auc_difference"], row["low"], row["high"], "+")


def _leaders(study: Study, by: str, **fixed: str) -> list[Key]:
    """The best radiomic model for each value of ``by``."""
    table = study["performance"]
    table = table[
        ~table["feature_set"].str.startswith(BASELINE) & (table[list(fixed)] == list(fixed.values())).all(axis=1)
    ]
    return [Key(*table.loc[row, list(Key._fields)]) for row in table.groupby(by, sort=False)["auc"].idxmax()]


def _findings(study: Study, best: Key) -> Iterator[str]:
    options, performance = study.options, study["performance"]
    top = rows_of(performance, best).iloc[0]
    chosen = study["optimism"].iloc[0] if "optimism" in study.tables else None
    clear = (top["auc_low"] if chosen is None else chosen["low"]) > 0.5
    chance = f" That is {'' if clear else 'not clearly '}better than chance."
    yield (
        f"The best radiomic model, {_name(best)}, tells {options['outcome']} '{options['classes'][1]}' (positive, "
        f"{counted(options['positives'], 'lesion')}) from '{options['classes'][0]}' with a cross-validated AUC of "
        f"{_figure(top)}.{chance * (chosen is None)}"
    )
    if chosen is not None:
        yield (
            f"It is the best of {chosen['models']:.0f} models, so that figure and its lead over others are optimistic. "
            f"Allowing for the choice, expect {with_interval(*chosen[['corrected_auc', 'low', 'high']])}.{chance}"
        )
    yield from _baseline_findings(study, best, clear, 0.0 if chosen is None else chosen["optimism"])
    for by, fixed, what in (("feature_set", {"method": best.method}, "feature set"), ("method", {}, options["by"])):
        if len(leaders := _leaders(study, by, **fixed)) > 1:
            aucs = (f"{getattr(key, by)} {number(rows_of(performance, key)['auc'].item())}" for key in leaders)
            yield f"The best AUC for each {what}: {listing(aucs)}.{_friedman_sentence(study, by)}"
    used = rows_of(study["selection"].assign(classifier=best.classifier), best)["frequency"].sum()
    if options["events"] < max(_FEWEST_EVENTS, _EVENTS_PER_FEATURE * used):
        yield (
            f"Events are too few for firm conclusions (under {_FEWEST_EVENTS}, or under {_EVENTS_PER_FEATURE} for each "
            f"feature): the rarer class has {options['events']} patients, and the best model uses {used:.1f} features "
            "on average."
        )


def _baseline_findings(study: Study, best: Key, beats_chance: bool, optimism: float) -> Iterator[str]:
    baselines = study.options["baselines"]
    if not baselines:
        yield "There was no volume or SUVmax baseline, so it is not known whether the model beats those."
        return
    aucs = {name: rows_of(study["performance"], Key(best.method, name, "logistic")).iloc[0] for name in baselines}
    strongest = max(aucs, key=lambda name: aucs[name]["auc"])
    differences = rows_of(study["differences"], best)
    gain = differences[differences["versus_feature_set"] == strongest].iloc[0]
    gain = gain[["auc_difference", "low", "high"]] - optimism
    ahead = beats_chance and gain["low"] > 0
    verdict = "beats" if ahead else "is worse than" if gain["high"] < 0 else "does not clearly beat"
    figures_of = (f"{' with '.join(baselines[name])} {_figure(row)}" for name, row in aucs.items())
    yield (
        f"It {verdict} the {'strongest ' * (len(aucs) > 1)}baseline: the paired difference in AUC is "
        f"{_difference(gain)}{', allowing for the choice' * ('optimism' in study.tables)}. "
        f"Baseline AUCs: {'; '.join(figures_of)}."
    )


def _friedman_sentence(study: Study, factor: str) -> str:
    if "tests" not in study.tables:
        return ""
    found = study["tests"].query("factor == @factor and metric == 'auc' and test == 'Friedman'")["p"]
    return "".join(f" Friedman's test over all models gives {p_phrase(p)}, which is descriptive." for p in found)


def _performance(study: Study, best: Key, gallery: Gallery) -> Iterator[Picture | Grid]:
    performance = study["performance"]
    caption = "AUC of every model, with 95% intervals that resample patients. The solid line is chance"
    dashed = ", and the dashed one the baseline" * bool(study.options["baselines"])
    yield gallery.add("auc", figures.aucs(performance), f"{caption}{dashed}.")
    keys = _leaders(study, "feature_set", method=best.method)
    keys += [Key(best.method, BASELINE, "logistic")] * bool(study.options["baselines"])
    caption = (
        f"The best classifier of each feature set{f' under {best.method}' * bool(best.method)}, with 95% intervals for "
        "the best of all. Calibration is by fifths of the predicted probability."
    )
    yield gallery.add("curves", figures.curves(study["roc"], study["calibration"], keys, best), caption)
    rows = [
        (name, *(_figure(rows_of(performance, key).iloc[0], metric) for key in keys))
        for name, metric in zip(_METRIC_NAMES, METRICS, strict=True)
    ]
    caption = f"The same models. A lesion is called positive from a probability of {study.options['threshold']:g}."
    yield Grid(caption, ("", *(f"{key.feature_set} · {key.classifier}" for key in keys)), rows, 1, "performance.csv")


def _comparisons(study: Study, best: Key) -> Iterator[Grid]:
    if "differences" in study.tables:
        table = study["differences"]
        pairs = [(Key(*row.iloc[:3]), Key(*row.iloc[3:6]), row) for _, row in table.iterrows()]
        rows = [
            (_name(first), _name(second), _difference(row)) for first, second, row in pairs if best in (first, second)
        ]
        caption = "Paired differences that involve the best model, on the same patients; not corrected for its choice."
        yield Grid(caption, ("Model", "Minus", "AUC difference (95% interval)"), rows, 2, "differences.csv")
    if "tests" in study.tables and len(tests := study["tests"].query("metric == 'auc'")):
        caption = (
            "Ranks of the AUCs. All models share the same patients, which this test ignores: it says how consistent a "
            "ranking is here, and the paired differences say whether it would hold in other patients."
        )
        yield tests_grid(tests, caption)


def _features(study: Study, best: Key, gallery: Gallery) -> Iterator[str | Picture]:
    if study.options["selector"] != "none":
        table = study["selection"][study["selection"]["method"] == best.method]
        yield gallery.add("selection", figures.selection(table), "The features most often selected in each set.")
    if study.predictor:
        yield (
            f"model.json holds {_name(best)}, fitted again on all patients. It uses "
            f"{listing(study.predictor.features, 15)}. It has not been validated on another cohort."
        )


def _methods(study: Study) -> Iterator[str]:
    options = study.options
    sets = listing(f"{name} ({count:,})" for name, count in options["feature_sets"].items())
    levels = f", for each {options['by']} ({listing(options['levels'], 12)})" if options["by"] else ""
    yield (
        f"{options['outcome']} was predicted in {cohort_size(study)} ({options['positives']} positive) from the "
        f"{sets} features{levels}. All models shared {counted(options['repeats'], 'repeat')} of stratified "
        f"{options['folds']}-fold cross-validation in which a patient's lesions stayed together "
        f"(seed {options['seed']})."
    )
    combat = f"features were harmonised across {options['combat']} by parametric ComBat without covariates, "
    if dropped := options["not_harmonised"]:
        yield f"{counted(len(dropped), 'feature')}, constant or mostly empty at some site, took no part."
    yield (
        f"Within each training fold alone, {combat * bool(options['combat'])}empty values were replaced by the median, "
        f"constant features and those with |r| > {options['redundancy']:g} to an earlier kept one were dropped, "
        f"the rest were standardised{_SELECTORS[options['selector']]}."
    )
    yield f"Classification was by {listing((CLASSIFIERS[name] for name in options['classifiers']), 99)}."
    if any("tuned" in CLASSIFIERS[name] for name in options["classifiers"]):
        yield f"Tuning maximised the AUC in up to {TUNING_FOLDS} inner folds of patients."
    if options["baselines"]:
        yield (
            f"The baseline was a logistic regression on {listing(options['baselines'][BASELINE])}, as logarithms where "
            "always positive."
        )
    yield (
        "Metrics were computed over lesions from each repeat's out-of-fold probabilities (threshold "
        f"{options['threshold']:g}) and averaged over repeats; the AUC and ROC curve compared lesions of the same test "
        "fold only. Their 95% percentile intervals, and those of paired "
        f"differences, came from {DRAWS:,} bootstrap samples of patients, each scored on one repeat."
    )
    if "tests" in study.tables:
        yield "Models were also ranked by Friedman's test with Dunn–Šidák comparisons."
    if "optimism" in study.tables:
        yield (
            "The optimism of choosing the best model was estimated by scoring each sample's winner on the patients "
            "left out, and subtracted from its AUC, its lead over the baseline and their intervals."
        )
