"""The validation report."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..core.notes import Flag
from ..core.text import listing
from ..study.modelling.survival import Survival
from ..study.table.names import feature_name
from ..study.validation.analysis import NEW, NEW_NAMES, ValidationStudy
from ..study.validation.intervals import FEWEST_EVENTS
from . import reviewers, survival_figures
from . import validation_figures as figures
from .canvas import Gallery
from .page import Chapter, Page, Picture, TextTable
from .study_page import cohort_size, study_page
from .words import counted, estimate, p_phrase

TABLES = (
    *("performance", "subgroups", "roc", "calibration", "decision_curve", "confusion", "kaplan_meier", "log_rank"),
    *("predictors", "flow", "characteristics", "predictions"),
)
FIGURES = ("flow", "curves", "kaplan_meier", "decision_curve", "subgroups")
OTHER_FILES = reviewers.OTHER_FILES
_ENOUGH_EVENTS = 100
_TITLES = {
    "auc": "AUC",
    "auc_within_sites": "AUC within sites",
    "c_index": "C-index",
    "c_index_within_sites": "C-index within sites",
    "time_auc": "AUC at the horizon",
    "calibration_slope": "Calibration slope",
    "calibration_intercept": "Calibration intercept",
    "observed_risk": "Observed risk at the horizon",
    "predicted_risk": "Mean predicted risk at the horizon",
    "brier": "Brier score",
    "accuracy": "Accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "precision": "Positive predictive value",
    "negative_predictive_value": "Negative predictive value",
}


def page(study: ValidationStudy, gallery: Gallery) -> Page:
    (patients,) = reviewers.cohort_chapters(study, gallery)
    chapters = [
        Chapter(patients.title, [*patients.items, _predictors(study)]),
        Chapter("Performance", list(_performance(study, gallery))),
        Chapter("Subgroups", list(_subgroups(study, gallery))),
        reviewers.checklist_chapter(),
    ]
    return study_page(
        study, f"Validation of a model of {study.outcome.name}", _findings(study), chapters, _methods(study)
    )


def _horizon(study: ValidationStudy) -> str:
    outcome = study.outcome
    return f" by {outcome.name} {outcome.horizon:g}" if isinstance(outcome, Survival) else ""


def _findings(study: ValidationStudy) -> Iterator[str]:
    row, metric = study["performance"].iloc[0], study.outcome.ranking_metric
    within = f"{metric}_within_sites"
    finding = f"In {cohort_size(study)}, the model {study.outcome.task} with {_TITLES[metric]} {estimate(row, metric)}"
    if within in row and np.isnan(row[within]):
        finding += (
            f"; but no two patients of the same {study.site} can be compared, so it may only tell the {study.site}"
        )
    elif within in row:
        finding += f"; among patients of the same {study.site}, {estimate(row, within)}"
    low = np.minimum(row[f"{metric}_low"], row.get(f"{within}_low", 1))
    yield f"{finding}. That is {'' if low > 0.5 else 'not clearly '}better than chance."
    yield from _calibration_findings(study, row)
    if "log_rank" in study.tables and not np.isnan(p := study["log_rank"]["p"].item()):
        yield f"Split at the training patients' median risk, the two groups have a log-rank {p_phrase(p)}."
    if "decision_curve" not in study.tables:
        yield f"Follow-up ends before the model's horizon, so its risks{_horizon(study)} cannot be judged."
    elif low > 0.5:
        yield _decision_finding(study["decision_curve"])
    yield from _subgroup_findings(study)
    yield from (note.worded(shared=True) for note in study.lesions.notes if isinstance(note, Flag))
    if study.events < FEWEST_EVENTS:
        yield f"No interval is given, since {study.outcome.events_are} only {counted(study.events, 'patient')}."
    elif study.events < _ENOUGH_EVENTS:
        yield (
            f"Go by the intervals: {study.outcome.events_are} {study.events} patients, and a precise validation needs "
            f"about {_ENOUGH_EVENTS}."
        )


def _calibration_findings(study: ValidationStudy, row: pd.Series) -> Iterator[str]:
    readings = {
        "calibration_slope": (1, "its predictions are too extreme", "its predictions are too cautious"),
        "calibration_intercept": (
            0,
            f"it overestimates the risk{_horizon(study)}",
            f"it underestimates the risk{_horizon(study)}",
        ),
    }
    for name, (ideal, below, above) in readings.items():
        if np.isnan(row[name]):
            yield f"The {_TITLES[name].lower()} cannot be estimated in these patients."
            continue
        reading = below if row[f"{name}_high"] < ideal else above if row[f"{name}_low"] > ideal else ""
        ending = f": {reading}." if reading else "."
        yield f"The {_TITLES[name].lower()} is {estimate(row, name)}, and should be {ideal}{ending}"


def _decision_finding(curve: pd.DataFrame) -> str:
    better = curve["net_benefit"] > np.maximum(curve["treat_all"], 0) + 1e-9
    if not better.any():
        return "At no threshold does acting on the model gain more than acting for all, or for none."
    runs = curve["threshold"][better].groupby((~better).cumsum())
    longest = max((run for _, run in runs), key=len)
    return (
        f"In these patients, acting on the model gains more than acting for all or for none at thresholds from "
        f"{longest.min():.0%} to {longest.max():.0%}{', and at some others' if len(runs) > 1 else ''}. That is not "
        "tested."
    )


def _subgroup_findings(study: ValidationStudy) -> Iterator[str]:
    if "subgroups" not in study.tables:
        return
    metric = study.outcome.ranking_metric
    for column, part in study["subgroups"].dropna(subset=metric).groupby("subgroup", sort=False):
        figures = {row["group"]: estimate(row, metric) for _, row in part.iterrows()}
        if column != NEW_NAMES:
            each = listing(f"{figure} for {group}" for group, figure in figures.items())
            yield f"By {feature_name(study.lesions.columns, column)}, the {_TITLES[metric]} is {each}."
        elif NEW in figures:
            yield f"Without the patients who are named like training patients, the {_TITLES[metric]} is {figures[NEW]}."


def _predictors(study: ValidationStudy) -> TextTable:
    rows = [
        (
            feature_name(study.lesions.columns, row.column),
            reviewers.quartiles(row.training_median, row.training_q1, row.training_q3),
            reviewers.quartiles(row.median, row.q1, row.q3),
            str(row.outside_training_range),
            str(row.empty),
        )
        for row in study["predictors"].head(30).itertuples()
    ]
    caption = "The model's inputs, as the median (quartiles); and the rows here that are outside its range, or empty."
    return TextTable(caption, ("Input", "In training", "Here", "Outside", "Empty"), rows, 1, "predictors.csv")


def _performance(study: ValidationStudy, gallery: Gallery) -> Iterator[Picture | TextTable]:
    outcome, row, predictions = study.outcome, study["performance"].iloc[0], study["predictions"]
    rows = [(title, estimate(row, name)) for name, title in _TITLES.items() if name in row]
    if isinstance(outcome, Survival):
        caption, predicted = f"The horizon is {outcome.name} {outcome.horizon:g}.", predictions["event_probability"]
    else:
        caption = f"A lesion is called positive from a probability of {getattr(outcome, 'threshold', np.nan):.3g}."
        predicted = predictions["probability"]
    yield TextTable(f"Performance. {caption}", ("", "Estimate (95% interval)"), rows, 1, "performance.csv")
    if "confusion" in study.tables:
        yield reviewers.confusion(study["confusion"], outcome.name, caption)
    if "kaplan_meier" in study.tables:
        caption = "Kaplan–Meier curves with 95% intervals, split at the training patients' median risk."
        yield gallery.add("kaplan_meier", survival_figures.kaplan_meier(study["kaplan_meier"], outcome.name), caption)
    if "calibration" in study.tables:
        caption = (
            f"Calibration{_horizon(study)} is in groups of about equal size, with 95% intervals. The ticks below are "
            "the predictions."
        )
        yield gallery.add("curves", figures.curves(study.tables.get("roc"), study["calibration"], predicted), caption)
        caption = (
            f"Decision curve{_horizon(study)}. Net benefit is the share of true positives, minus that of false "
            "positives times the odds of the threshold. Read it at the thresholds at which a clinician would act."
        )
        yield gallery.add("decision_curve", figures.decision_curve(study["decision_curve"]), caption)


def _subgroups(study: ValidationStudy, gallery: Gallery) -> Iterator[Picture | TextTable]:
    if "subgroups" not in study.tables:
        return
    table, metric = study["subgroups"], study.outcome.ranking_metric
    table = table.assign(subgroup=[feature_name(study.lesions.columns, name) for name in table["subgroup"]])
    figure = figures.subgroups(table, study["performance"][metric].item(), metric, _TITLES[metric])
    caption = "Each group, with its number of patients. The solid line is chance, and the dashed one all patients."
    yield gallery.add("subgroups", figure, caption)
    shown = (metric, "calibration_slope", "calibration_intercept")
    rows = [
        (*map(str, row[["subgroup", "group", "patients", "events"]]), *(estimate(row, one) for one in shown))
        for _, row in table.iterrows()
    ]
    caption = (
        f"A group with fewer than {FEWEST_EVENTS} events, or patients of one class, has no interval. Groups differ by "
        "chance too, and the differences are not tested."
    )
    header = ("By", "Group", "Patients", "Events", *(_TITLES[name] for name in shown))
    yield TextTable(caption, header, rows, 2, "subgroups.csv")


def _methods(study: ValidationStudy) -> Iterator[str]:
    trained = study.predictor.training_set.patients
    yield (
        f"A model of {study.outcome.name}{f', developed in {trained:,} patients,' if trained else ''} was applied "
        f"unchanged to {cohort_size(study)}. Empty inputs took the training median."
    )
    if isinstance(study.outcome, Survival):
        yield (
            "Discrimination was measured by Harrell's C-index, and by the cumulative/dynamic AUC at the horizon, "
            "weighted for censoring. The calibration slope was the Cox coefficient of the risk score. The intercept "
            f"was the logarithm of the factor on all hazards that made the mean predicted risk{_horizon(study)} equal "
            "the Kaplan–Meier estimate, from which the decision curve was also taken. Risk groups were split at the "
            "training patients' median, and compared by the log-rank test."
        )
    else:
        yield (
            "Discrimination was measured by the AUC. The calibration slope came from a logistic regression on the "
            "logit of the probability, and the intercept from one with that logit as an offset. Net benefit was "
            "plotted as a decision curve."
        )
    if study.site:
        yield f"Discrimination was also measured among the pairs of patients of the same {study.site}."
    yield (
        "The 95% intervals were Wilson's for discrimination and Clopper and Pearson's for shares, each for an "
        "effective "
        "number of patients, and Wald's for regression coefficients."
    )
    if study.options.subgroups:
        yield f"The analysis was repeated by {listing(study.options.subgroups)}."
