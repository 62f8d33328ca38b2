"""The model report."""

import re
from collections.abc import Collection, Iterator

import pandas as pd

from ..core.text import listing
from ..study.modelling.analysis import ModelStudy
from ..study.modelling.baselines import BASELINE, CLINICAL
from ..study.modelling.cross_validation import ModelName
from ..study.modelling.kinds import KINDS
from ..study.modelling.predictor import NAME
from ..study.modelling.published import PAPERS
from ..study.table.names import feature_name
from . import model_figures as figures
from . import reviewers, survival_figures
from .canvas import Gallery
from .model_figures import rows_of
from .model_findings import (
    baseline,
    baseline_words,
    findings,
    leaders,
    performance,
    ranking_metric,
    ranking_tests,
    shown,
)
from .model_methods import methods
from .page import Chapter, Page, Picture, TextTable
from .study_page import study_page, tests_table
from .words import estimate, number, p_phrase, p_value, with_interval

TABLES = (
    *("verdicts", "performance", "repeats", "differences", "added_value", "tests", "optimism", "sites", "published"),
    *("roc", "calibration", "time_auc", "hazard_ratios", "kaplan_meier", "log_rank", "selection", "predictions"),
    *reviewers.TABLES,
)
FIGURES = (
    *(next(iter(kind.metrics)) for kind in KINDS.values()),
    *("curves", "classifiers", "repeats", "time_auc", "kaplan_meier", "hazard_ratios", "selection"),
    *reviewers.FIGURES,
)
OTHER_FILES = {NAME: lambda study: study.predictor.to_json(), **reviewers.OTHER_FILES}
_MOST_FEATURES = 8
Items = Iterator[str | Picture | TextTable]


def page(study: ModelStudy, gallery: Gallery) -> Page:
    parts = {
        "Performance": _performance(study, gallery),
        "Time to the event": _survival(study, gallery),
        "What radiomics adds": _added_value(study),
        "Each model": _classifiers(study, gallery),
        "Comparisons": _comparisons(study),
        "As published": _published(study),
        "Selected features": _features(study, gallery),
    }
    chapters = [Chapter(title, items) for title, part in parts.items() if (items := list(part))]
    chapters = [*reviewers.cohort_chapters(study, gallery), *chapters, *reviewers.model_chapters(study, gallery)]
    title = f"Prediction of {' and '.join(study.outcome.columns(study.options))}"
    return study_page(study, title, findings(study), chapters, methods(study), study.options.by)


def more_files(study: ModelStudy) -> dict[str, bytes]:
    return {name: study.predictors[method].to_json() for method, name in _model_files(study).items()}


def _model_files(study: ModelStudy) -> dict[str, str]:
    """If methods are compared, the file of each one's model."""
    plain = [re.sub(r"[^a-z0-9]+", "-", method.lower()).strip("-")[:40] for method in study.levels]
    if len(set(plain) - {""}) < len(plain):
        plain = [str(place) for place, _ in enumerate(plain, 1)]
    return {method: f"model-{name}.json" for method, name in zip(study.levels, plain, strict=True) if method}


def _main_models(study: ModelStudy) -> list[ModelName]:
    """The best of each feature set, the saved one, and the baselines that hold several columns."""
    baselines = [name for name in (BASELINE, CLINICAL, f"{BASELINE}+{CLINICAL}") if name in study.baselines]
    return list(
        dict.fromkeys([*leaders(study, "feature_set"), study.saved, *(baseline(study, one) for one in baselines)])
    )


def _baseline_labels(study: ModelStudy) -> dict[str, str]:
    return {name: baseline_words(study, name) for name in study.baselines}


def _two_rows(
    name: str, row: pd.Series, metrics: Collection[str], last: float, kind: str = ""
) -> list[tuple[str, ...]]:
    """The figures, and under them their intervals, so that all fit across a page."""
    bounds = [(row[f"{metric}{kind}_low"], row[f"{metric}{kind}_high"]) for metric in metrics]
    return [
        (name, *(number(row[metric]) for metric in metrics), number(last)),
        ("", *(f"({number(low)}–{number(high)})" if pd.notna(low) else "" for low, high in bounds), ""),
    ]


def _metrics_table(study: ModelStudy, caption: str, names: dict[str, ModelName]) -> TextTable:
    rows = []
    for label, name in names.items():
        row = performance(study, name)
        rows += _two_rows(label, row, study.outcome.metrics, row["calibration_slope"])
    return TextTable(caption, ("", *study.outcome.metrics.values(), "Calibration slope"), rows, 1, "performance.csv")


def _performance(study: ModelStudy, gallery: Gallery) -> Items:
    (metric, title), best, words = ranking_metric(study), study.best, _baseline_labels(study)
    names = {name: figures.model_label(name, words) for name in _main_models(study)}
    caption = f"{title} of every model, with 95% intervals that resample patients. The solid line is chance"
    if BASELINE in study.baselines:
        caption += f", and the dashed one the baseline of {baseline_words(study, BASELINE)}"
    yield gallery.add(metric, figures.ranking(study["performance"], metric, title, words), f"{caption}.")
    which = "The best model of each feature set" + (f" under {best.method}" if best.method else "")
    shades = figures.shades_of([name.feature_set for name in names], study.baselines)
    if "roc" in study.tables:
        caption = (
            f"{which}, with 95% intervals for the best radiomic one. The ROC curve starts at the highest specificity "
            "that the test folds can show. Calibration is by fifths of the predicted probability."
        )
        yield gallery.add("curves", figures.curves(study["roc"], study["calibration"], names, best, shades), caption)
    if "time_auc" in study.tables:
        drawn = survival_figures.time_auc(study["time_auc"], names, best, shades, study.outcome.name)
        yield gallery.add("time_auc", drawn, f"{which}, with 95% intervals for the best radiomic one.")
    caption = f"{which}. {study.outcome.scoring} A calibration slope below 1 means too much confidence."
    yield _metrics_table(study, caption, {text: name for name, text in names.items()})
    if "sites" in study.tables:
        table = rows_of(study["sites"], best)
        rows = [
            (row["site"], str(row["patients"]), str(row["events"]), estimate(row, metric))
            for _, row in table.iterrows()
        ]
        yield TextTable(f"{shown(best)} at each site.", ("Site", "Patients", "Events", title), rows, 1, "sites.csv")


def _survival(study: ModelStudy, gallery: Gallery) -> Items:
    if "hazard_ratios" not in study.tables:
        return
    p = rows_of(study["log_rank"], study.saved)["p"].item()
    caption = (
        f"Kaplan–Meier curves for {shown(study.saved)}, with 95% intervals; ticks are censored patients. Each "
        "patient's group comes from a model and a cut-off that were fitted without them, in the first repeat."
    )
    drawn = survival_figures.kaplan_meier(rows_of(study["kaplan_meier"], study.saved), study.outcome.name)
    yield gallery.add("kaplan_meier", drawn, caption + (f" Log-rank {p_phrase(p)}." if pd.notna(p) else ""))
    ratios = study["hazard_ratios"]
    combined = ratios[ratios["model"] == "combined"].dropna(subset="hazard_ratio")
    if len(combined):
        caption = "The combined Cox model, with 95% intervals. The radiomic score is cross-validated."
        yield gallery.add("hazard_ratios", survival_figures.hazard_ratios(combined), caption)
    rows = [
        (
            row["model"],
            feature_name(study.lesions.columns, row["term"]),
            number(row["hazard_ratio"])
            if pd.isna(row["low"])
            else with_interval(*row[["hazard_ratio", "low", "high"]]),
            p_value(row["p"]),
            p_value(row["proportional_hazards_p"]),
        )
        for _, row in ratios.iterrows()
    ]
    caption = (
        "Cox models of each variable alone, and of several together. A number's ratio is for one of its units. A low p "
        "in the last column says that the ratio changes with time. An interval needs three events for each term."
    )
    header = ("Model", "Term", "Hazard ratio (95% interval)", "p", "Proportional hazards, p")
    yield TextTable(caption, header, rows, 2, "hazard_ratios.csv")


def _added_value(study: ModelStudy) -> Items:
    for base, table in study["added_value"].groupby("base", sort=False) if "added_value" in study.tables else ():
        rows = [
            (feature_name(study.lesions.columns, row.feature), row.method, number(row.z, 2, "+"), p_value(row.p))
            for row in table.head(_MOST_FEATURES).itertuples()
        ]
        words = baseline_words(study, base) if base in study.baselines else "the selected classical features too"
        caption = (
            f"The features that add most to a model with {words}. z is positive if high values go with the event; p "
            f"allows for all {len(table):,} that were tried."
        )
        header = ("Feature", (study.options.by or "").capitalize(), "z", "p")
        yield TextTable(caption, header, rows, 2, "added_value.csv")


def _classifiers(study: ModelStudy, gallery: Gallery) -> Items:
    """The graph paper's Figures 7 and 8, and the PSMA paper's Tables 6 to 11."""
    best, table = study.best, study["performance"]
    table = table[table["feature_set"].isin(list(study.feature_sets))]
    factor = "method" if len(study.feature_sets) == 1 < len(study.levels) else "feature_set"
    under = f" under {best.method}" if best.method and factor != "method" else ""
    drawn = table if factor == "method" else table[table["method"] == best.method]
    if "roc" in study.tables and len(study.options.classifiers) > 1:
        names = [ModelName(*row) for row in drawn[list(ModelName._fields)].to_numpy()]
        picture = figures.classifiers(study["roc"], names, figures.shades_of(drawn[factor]))
        yield gallery.add("classifiers", picture, f"The mean ROC curves of each classifier{under}.")
    if study.options.repeats > 1:
        repeats = drawn[list(ModelName._fields)].merge(study["repeats"])
        picture = figures.repeats(repeats, factor, dict(list(study.outcome.metrics.items())[:2]))
        caption = (
            f"Each repeat of cross-validation{under}. The spread is the luck of the folds, not that of the cohort."
        )
        yield gallery.add("repeats", picture, caption)
    every = [ModelName(*row) for row in table[list(ModelName._fields)].to_numpy()]
    for classifier in study.options.classifiers if len(every) > len(study.feature_sets) else ():
        own = {shown(name._replace(classifier="")): name for name in every if name.classifier == classifier}
        yield _metrics_table(study, f"{classifier}, with 95% intervals.", own)


def _comparisons(study: ModelStudy) -> Items:
    title, words = ranking_metric(study)[1], _baseline_labels(study)

    def named(name: ModelName) -> str:
        return " · ".join(filter(None, [name.method, figures.model_label(name, words)]))

    if "differences" in study.tables:
        pairs = [(ModelName(*row[:3]), ModelName(*row[3:6]), row[6:]) for row in study["differences"].to_numpy()]
        rows = [
            (named(a), named(b), with_interval(gain, low, high, "+"))
            for a, b, (gain, low, high) in pairs
            if {study.best, study.saved} & {a, b}
        ]
        caption = "Paired differences that involve the best model, on the same patients; not corrected for its choice."
        yield TextTable(caption, ("Model", "Minus", f"{title} difference (95% interval)"), rows, 2, "differences.csv")
    if len(tests := ranking_tests(study)):
        caption = (
            f"Ranks of the {title} values. All models share the same patients, which this test ignores: it says how "
            "consistent a ranking is here, and the paired differences say whether it would hold in other patients."
        )
        yield tests_table(tests, caption)


def _published(study: ModelStudy) -> Items:
    if not study.options.published:
        return
    paper = PAPERS[study.options.published]
    yield f"{paper.title} set this study's defaults. {paper.flaws}"
    yield f"Where we depart from it: {paper.departures}"
    if "published" not in study.tables:
        return
    table = study["published"]
    if paper.selects_first:
        selections = [
            (shown(ModelName(method, name, "")), selected)
            for method, name, selected in table[["method", "feature_set", "selected"]].drop_duplicates().to_numpy()
        ]
        yield TextTable(
            "The features that were selected on all patients.", ("", "Features"), selections, 2, "published.csv"
        )
    titles = {metric: title for metric, title in study.outcome.metrics.items() if metric in table}
    for classifier, own in table.groupby("classifier", sort=False):
        rows = []
        for _, row in own.iterrows():
            ours = performance(study, ModelName(*row.iloc[:3]))["auc"]
            rows += _two_rows(shown(ModelName(row["method"], row["feature_set"], "")), row, titles, ours, "_repeats")
        caption = f"{classifier} as published, with the range of the mean over repeats."
        yield TextTable(caption, ("", *titles.values(), "Our AUC"), rows, 1, "published.csv")


def _features(study: ModelStudy, gallery: Gallery) -> Items:
    if study.outcome.selectors[study.options.selector].select and "selection" in study.tables:
        table = study["selection"]
        table = table[(table["method"] == study.best.method) & table["feature_set"].isin(list(study.feature_sets))]
        table = table.assign(feature=[feature_name(study.lesions.columns, name) for name in table["feature"]])
        yield gallery.add("selection", figures.selection(table), "The features most often selected in each set.")
    files, rows = _model_files(study), []
    for method, predictor in study.predictors.items():
        names = [feature_name(study.lesions.columns, name) for name in predictor.features]
        rows.append((shown(ModelName(**predictor.training["best"])), files.get(method, NAME), listing(names, 15)))
    caption = (
        f"The best model{f' of each {study.options.by}' if files else ''}, fitted again on all patients. {NAME} holds "
        f"{shown(study.saved)}. It has not been validated on another cohort."
    )
    yield TextTable(caption, ("Model", "File", "Features"), rows, 3)
