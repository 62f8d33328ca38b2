"""CLEAR, METRICS and TRIPOD+AI, filled in as far as a study knows the answers. They give no score."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import pandas as pd

from ..core.settings import Settings
from ..core.text import listing
from ..core.version import __version__
from ..study.modelling.analysis import ModelStudy
from ..study.modelling.predictor import NAME
from ..study.table.acquisition import distinct_sites
from ..study.table.names import feature_name
from ..study.validation.analysis import ValidationStudy
from . import scans, words
from .checklist_items import CHECKLISTS, SOURCES
from .page import Chapter, Page, TextTable
from .study_page import cohort_size, extractions
from .words import counted, number, with_interval

PAGE = "checklists.html"
FILLED, PARTLY, AUTHOR, NOT_APPLICABLE = "filled in", "author to complete", "author", "not applicable"


class Answer(NamedTuple):
    known: str = ""
    to_add: str = ""
    applies: bool = True

    @property
    def status(self) -> str:
        if not self.applies:
            return NOT_APPLICABLE
        return AUTHOR if not self.known else PARTLY if self.to_add else FILLED


Answers = dict[str, Answer]


def table(study: ModelStudy | ValidationStudy) -> pd.DataFrame:
    own = _development(study) if isinstance(study, ModelStudy) else _evaluation(study)
    answers = {"": Answer()} | _cohort(study) | _extraction(study) | _saved_model(study) | own
    rows = [
        (name, item, asks, answers[topic].status, answers[topic].known, answers[topic].to_add)
        for name, items in CHECKLISTS.items()
        for item, asks, topic in items
    ]
    return pd.DataFrame(rows, columns=["checklist", "item", "asks_for", "status", "answer", "author_to_add"])


def page(study: ModelStudy | ValidationStudy) -> bytes:
    chapters = []
    for name, part in table(study).groupby("checklist", sort=False):
        rows = [
            (row.item, row.asks_for, row.status, f"{row.answer} {row.author_to_add and f'[{row.author_to_add}]'}")
            for row in part.itertuples()
        ]
        caption = f"The items' numbers are those of {SOURCES[name]}. Submit the official form."
        chapters.append(Chapter(name, [TextTable(caption, ("Item", "Asks for", "Status", "Answer"), rows, 4)]))
    introduction = (
        f"Items marked '{AUTHOR}', and text in square brackets, are yours to answer. '{FILLED.capitalize()}' means "
        "that the answer is known, not that a reviewer will find it good enough. There is no score. The items are "
        "in our own short words; tables and figures are those of report.html."
    )
    return Page("Reporting checklists", cohort_size(study), [], [], [Chapter("", [introduction]), *chapters], "").html()


def _cohort(study: ModelStudy | ValidationStudy) -> Answers:
    lesions, outcome, flow = study.lesions, study.outcome, study["flow"]
    counts = f"{cohort_size(study)}; {outcome.events_are} {counted(study.events, 'patient')}."
    sites = [
        f"{name} has {counted(len(set(lesions.groups(name)) - {''}), 'value')}" for name in distinct_sites(lesions)
    ]
    losses = flow[flow["patients_left_out"] > 0]
    reasons = "; ".join(f"{row.patients_left_out} ({row.step})" for row in losses.itertuples())
    readers = [name for name in lesions.distinct("reader") if name]
    flagged = study["flags"]["patient"].nunique() if "flags" in study.tables else 0
    channels = {lesions.columns[name].channel for name in study.predictor.features} - {""}
    channels = channels or set(lesions.distinct("channel")) - {""}
    return {
        "checklists": Answer("", "Name those that you followed, and attach them."),
        "size": Answer(counts, "Say how this number was chosen."),
        "counts": Answer(counts),
        "eligibility": Answer(f"Patients of the table who were left out: {reasons or 'none'}.", "Give the criteria."),
        "flow": Answer("flow.svg and flow.csv start from the table.", "Add those who never reached the table."),
        "characteristics": Answer("characteristics.csv.", "Add what the table lacks, such as stage and treatment."),
        "centres": Answer(f"The column {listing(sites)}." if sites else "", "Name the centres and their setting."),
        "outcome": Answer(outcome.meaning, "Say how, when and by whom the outcome was established."),
        "acquisition": Answer(" ".join(scans.acquisition(lesions)), "Add the rest of the protocol."),
        "readers": Answer(
            f"The masks came from {counted(len(readers), 'reader')}." if readers else "",
            "Say who outlined the lesions, with what experience, and whether they knew the outcome.",
        ),
        "checks": Answer(
            f"Duplicate rows and mixed settings are refused. Extraction flagged {counted(flagged, 'patient')}."
            if lesions.table.find("flags")
            else "Duplicate rows are refused.",
            "Say how scans and masks were checked.",
        ),
        "channels": Answer(
            f"The model's features come from {listing(sorted(name.upper() for name in channels))}." if channels else "",
            "" if len(channels) == 1 else "Name the kinds of image; if several, show that one would not do.",
        ),
        "data": Answer("", "Say whether you share the table, and the scans."),
        "deep_learning": Answer("No deep learning was used.", applies=False),
    }


def _extraction(study: ModelStudy | ValidationStudy) -> Answers:
    lesions = study.lesions
    found = {channel: settings for channel, (settings, _) in extractions(lesions).items()}

    def from_settings(describe: Callable[[Settings], Iterable[str]], otherwise: str) -> Answer:
        if not found:
            return Answer("", "No provenance file beside the table says so.")
        texts = {channel: " ".join(describe(settings)) or otherwise for channel, settings in found.items()}
        return Answer(" ".join(f"{name.upper()}: {text}" if len(texts) > 1 else text for name, text in texts.items()))

    def software(settings: Settings) -> Iterable[str]:
        yield f"RadiomicsGSP, under {words.rules(settings)}."

    families = lesions.columns.frame(lesions.names)["family"].value_counts(sort=False)
    measured = [feature_name(lesions.columns, name) for name in study.predictor.features]
    complete = "The table's provenance file holds every parameter."
    return {
        "preprocessing": from_settings(words.preparation, "The images were measured as they were."),
        "resampling": from_settings(words.resampling, "The images were not resampled."),
        "bins": from_settings(words.grey_levels, "No feature used grey levels."),
        "filters": from_settings(words.filtering, "Only the original images were measured."),
        "software": from_settings(software, ""),
        "defaults": from_settings(lambda _: [], complete),
        "settings": Answer(complete if found else "", "Say whether you share the settings."),
        "families": Answer(f"The table has {listing((f'{name} ({count})' for name, count in families.items()), 99)}."),
        "predictors": Answer(
            f"The model takes {listing([*measured, *_covariates(study)], 20)}.",
            "Say when they were measured, and whether blind to the outcome.",
        ),
    }


def _covariates(study: ModelStudy | ValidationStudy) -> list[str]:
    return [feature_name(study.lesions.columns, one["name"]) for one in study.predictor.formula.get("covariates", ())]


def _saved_model(study: ModelStudy | ValidationStudy) -> Answers:
    outcome, covariates = study.outcome, _covariates(study)
    threshold = getattr(study.predictor.outcome, "threshold", None)
    called = f" A lesion is called positive from {threshold:.3g}." if threshold else ""
    gaps = int(pd.isna(study.lesions.values).sum())
    return {
        "covariates": Answer(f"{listing(covariates, 20)}.", "Say how each was measured.")
        if covariates
        else Answer("The saved model has none."),
        "missing": Answer(
            f"Rows without an outcome, or without any feature, were left out. Empty features ({gaps:,} values) and "
            "covariates took the training patients' median."
        ),
        "balance": Answer(
            f"{outcome.events_are.capitalize()} {study.events} of {len(set(study.lesions.patients))} patients. No rows "
            "were added, dropped or weighted to balance the outcome."
        ),
        "output": Answer(study.predictor.outcome.meaning + called, "Give the clinical reason for any threshold."),
        "code": Answer(
            f"RadiomicsGSP {__version__}; study.json has every option and version.", "Say where you share it."
        ),
        "model": Answer(
            f"{NAME} holds the whole model, as plain numbers.", "Say where you share it, and on what terms."
        ),
        "use": Answer(
            "The command predict applies the model to lesions that were outlined and extracted alike.",
            "Say what training its users need.",
        ),
        "inputs": Answer(
            "predict refuses other settings, fails a row far outside the training range, flags a new scanner, and "
            "gives an empty value the training median."
        ),
    }


def _titles(study: ModelStudy | ValidationStudy) -> str:
    return listing(study.outcome.metrics.values(), 99)


def _figure(study: ModelStudy | ValidationStudy, row: pd.Series) -> str:
    metric = study.outcome.ranking_metric
    return f"{study.outcome.metrics[metric]} {with_interval(*row[[metric, f'{metric}_low', f'{metric}_high']])}"


def _development(study: ModelStudy) -> Answers:
    options, outcome, performance = study.options, study.outcome, study["performance"]
    saved = performance[(performance[list(study.saved._fields)] == list(study.saved)).all(axis=1)].iloc[0]
    folds = f"{counted(options.repeats, 'repeat')} of stratified {options.folds}-fold cross-validation"
    folds = f"Each {options.site} was left out in turn" if options.leave_one_site_out else folds
    learners = listing((outcome.learners[name].description for name in options.classifiers), 99)
    selector = outcome.selectors[options.selector].description
    redundancy = f"Features with |r| > {options.redundancy:g} to a kept one were dropped in each training fold."
    redundancy = redundancy if options.redundancy < 1 else "Redundant features were not removed before selection."
    baselines = listing(dict.fromkeys(study.baseline_words.values()), 20)
    inputs = len(study.predictor.formula["mean"])
    sets = listing((f"{name} ({count:,})" for name, count in study.feature_sets.items()), 20)
    leak = "harmonised" in study.lesions.table.provenance
    fitted = (
        "but the table had been harmonised as a whole" if leak else "and every step was fitted in the training fold"
    )
    outlines = " ".join(scans.segmentation(study.lesions, compared=bool(options.by)))
    if options.by:
        outlines = (
            f"Each {options.by} was modelled: {listing(study.levels, 12)}; {study.saved.method} was saved. {outlines}"
        )
    not_here = Answer("It applies to an evaluation: see the command validate.", applies=False)
    return {
        "aim": Answer("Development, with internal validation.", "State the aim."),
        "split": Answer(f"{folds}. A patient's lesions stayed together, {fitted}."),
        "segmentation": Answer(outlines.strip(), "Say how the given masks were made and checked."),
        "feature_count": Answer(f"For each lesion: {sets}."),
        "testing": Answer(f"{folds}. There was no separate test set."),
        "internal": Answer("No: there was cross-validation, but no separate test set. The command validate takes one."),
        "external": Answer(
            f"{folds}." if options.leave_one_site_out else "No. The command validate takes such patients."
        ),
        "candidates": Answer(f"The feature sets {sets}.", "Say why these."),
        "robustness": Answer(
            f"Only features with an ICC of {options.min_icc:g} or more in the training fold were kept."
        )
        if options.min_icc
        else Answer("No feature was removed for its ICC.", "Report any study of robustness that you made."),
        "redundancy": Answer(redundancy),
        "scaling": Answer("Each input was standardised by the training fold's mean and SD."),
        "selection": Answer(f"{redundancy} {f'Features were then {selector}.' if selector else 'None was selected.'}"),
        "dimension": Answer(
            f"The saved model has {counted(inputs, 'term')}; {outcome.events_are} {study.events} patients.",
            "Argue that this is enough.",
        ),
        "learners": Answer(f"{learners[0].upper()}{learners[1:]}."),
        "tuning": Answer(f"{folds}, of {learners}. Any tuning used inner folds of the training patients."),
        "choice": Answer(
            f"{' · '.join(filter(None, study.saved))} had the highest cross-validated "
            f"{outcome.metrics[outcome.ranking_metric]}, and was fitted again on all patients."
        ),
        "confounders": Answer(" ".join(_confounders(study)), "Name other confounders, such as treatment."),
        "metrics": Answer(f"{_titles(study)}, and the calibration slope.", "Say which matter for the intended use."),
        "intervals": Answer("95% intervals that count patients: see the methods draft."),
        "calibration": Answer(f"The out-of-fold calibration slope was {number(saved['calibration_slope'])}."),
        "comparison": Answer("By paired differences, in the same patients and folds: differences.csv."),
        "baselines": Answer(f"Regressions on {baselines}, in the same folds.")
        if baselines
        else Answer("The table had no volume, SUVmax or covariate to compare with.", "Add a comparison."),
        "added_value": Answer(f"verdicts.csv says whether the model beats {baselines}, and adds to them.")
        if baselines
        else Answer("", "Add a comparison."),
        "terms": Answer(_files(study, ("equation", "importance", "hazard_ratios", "selection"))),
        "feature_statistics": Answer(_files(study, ("selection",)), "Add the features' distributions or ICCs."),
        "performance": Answer(
            f"{_figure(study, saved)} in cross-validation, before allowing for the choice of the best; "
            "performance.csv.",
            "Add any subgroups that matter.",
        ),
        "by_site": Answer(_files(study, ("sites",)) or "It was not examined."),
        **dict.fromkeys(("updating", "computing", "differences", "distributions"), not_here),
    }


def _confounders(study: ModelStudy) -> Iterable[str]:
    options = study.options
    if study.outcome.sites is not None:
        yield f"Patients were compared only within each {options.site}."
    if options.combat:
        yield f"ComBat across {options.combat} was fitted in each training fold."
    if study.baseline_words:
        yield f"What radiomics adds was tested beside {listing(dict.fromkeys(study.baseline_words.values()), 20)}."


def _files(study: ModelStudy | ValidationStudy, names: Sequence[str]) -> str:
    found = [f"{name}.csv" for name in names if name in study.tables]
    return f"{listing(found)}." if found else ""


def _evaluation(study: ValidationStudy) -> Answers:
    row, sources = study["performance"].iloc[0], study.predictor.training_set.sources
    checked = study.predictor.training_set.digests is not None
    apart = "The model was fixed beforehand. "
    apart += "No row had a training row's values or image." if checked else "Its training patients are not recorded."
    flags = study["predictions"]["flags"].str.split()
    unseen = study["predictions"]["patient"][["unseen_scanner" in codes for codes in flags]].nunique()
    source = f"{counted(unseen, 'patient')} came from a site or scanner that was new to the model." if sources else ""
    subgroups = f" By {listing(study.options.subgroups)}: subgroups.csv." if study.options.subgroups else ""
    slope, intercept = number(row["calibration_slope"]), number(row["calibration_intercept"])
    in_development = (
        *("candidates", "robustness", "redundancy", "scaling", "selection", "dimension", "learners", "tuning"),
        *("choice", "terms", "families", "feature_count"),
    )
    return {
        "aim": Answer("Evaluation of an existing model.", "State the aim."),
        "segmentation": Answer(" ".join(scans.segmentation(study.lesions)), "Say how the masks were made and checked."),
        "split": Answer(apart, "Confirm that no patient is in both cohorts."),
        **dict.fromkeys(
            ("testing", "internal", "external"),
            Answer(f"{apart} {source}".strip(), "Say whether these patients come from another institution."),
        ),
        "confounders": Answer(
            f"Discrimination was also measured within each {study.site}." if study.site else "",
            "Name the confounders, such as treatment.",
        ),
        "metrics": Answer(
            f"{study.outcome.metrics[study.outcome.ranking_metric]}, calibration slope, intercept and plot, and a "
            "decision curve.",
            "Say which thresholds matter for the intended use.",
        ),
        "intervals": Answer("95% intervals that count patients: see the methods draft."),
        "calibration": Answer(f"The slope was {slope}, and the intercept {intercept}."),
        "comparison": Answer("One model was evaluated.", applies=False),
        **dict.fromkeys(("baselines", "added_value"), Answer("", "Validate a clinical model in the same patients.")),
        "feature_statistics": Answer("predictors.csv."),
        "distributions": Answer("predictors.csv.", "Compare the two tables of characteristics."),
        "differences": Answer(source, "Compare the settings, criteria and outcome of the two cohorts."),
        "performance": Answer(f"{_figure(study, row)}; performance.csv.{subgroups}"),
        "by_site": Answer("subgroups.csv." if study.site in study.options.subgroups else "It was not examined."),
        "updating": Answer("The model was not updated."),
        "computing": Answer(f"By RadiomicsGSP {__version__}, from {NAME} (digest {study.predictor.digest})."),
        **dict.fromkeys(
            in_development, Answer("It belongs to the model's development: see that report.", applies=False)
        ),
    }
