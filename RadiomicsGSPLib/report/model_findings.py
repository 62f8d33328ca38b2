"""What the model report says first."""

from collections.abc import Iterator

import pandas as pd

from ..core.text import listing
from ..study.modelling.analysis import ModelStudy
from ..study.modelling.baselines import BASELINE, CLINICAL, SITE
from ..study.modelling.cross_validation import ModelName
from ..study.modelling.hazards import SCORE
from ..study.modelling.published import PAPERS
from ..study.modelling.verdicts import ADDS, ALPHA, BEATS, CHANCE, EVENTS_FOR_A_VERDICT
from ..study.statistics.ranks import FRIEDMAN
from ..study.table.names import feature_name
from .model_figures import rows_of
from .words import estimate, number, p_phrase, with_interval

_EVENTS_PER_FEATURE = 10
_FEWEST_EVENTS = 30


def findings(study: ModelStudy) -> Iterator[str]:
    if study.events < EVENTS_FOR_A_VERDICT:
        yield (
            f"So few patients show nothing: {study.outcome.events_are} {study.events} patients. Take this report as a "
            "trial of the steps, and none of its figures as a result."
        )
    for part in (_chance, _baselines, _added_value, _combined, _survival, _sites, _leading, _cautions):
        yield from part(study)


def ranking_metric(study: ModelStudy) -> tuple[str, str]:
    """Its column and its title."""
    return study.outcome.ranking_metric, study.outcome.metrics[study.outcome.ranking_metric]


def shown(name: ModelName) -> str:
    return " · ".join(filter(None, name))


def performance(study: ModelStudy, name: ModelName) -> pd.Series:
    return rows_of(study["performance"], name).iloc[0]


def baseline(study: ModelStudy, feature_set: str, method: str | None = None) -> ModelName:
    return ModelName(study.best.method if method is None else method, feature_set, study.outcome.baseline_learner)


def baseline_words(study: ModelStudy, feature_set: str) -> str:
    if feature_set == SITE:
        return "the site"
    return listing((study.baseline_words[column] for column in study.baselines[feature_set]), 12)


def all_baselines(study: ModelStudy) -> str:
    return listing(study.baseline_words.values(), 12)


def leaders(study: ModelStudy, factor: str) -> list[ModelName]:
    """The best radiomic model of each method; or of each feature set, under the best method."""
    table = study["performance"]
    table = table[table["feature_set"].isin(list(study.feature_sets))]
    if factor == "feature_set":
        table = table[table["method"] == study.best.method]
    rows = table[study.outcome.ranking_metric].round(10).groupby(table[factor], sort=False).idxmax()
    return [ModelName(*table.loc[row, list(ModelName._fields)]) for row in rows]


def ranking_tests(study: ModelStudy) -> pd.DataFrame:
    tests = study.tables.get("tests", pd.DataFrame(columns=["factor", "metric", "test", "p"]))
    return tests[tests["metric"] == study.outcome.ranking_metric]


def _choice(study: ModelStudy, name: ModelName) -> pd.Series | None:
    """Its row of the table ``optimism``, if it is the best of several."""
    rows = rows_of(study["optimism"], name) if "optimism" in study.tables else pd.DataFrame()
    return rows.iloc[0] if len(rows) else None


def _chance(study: ModelStudy) -> Iterator[str]:
    (metric, title), found = ranking_metric(study), study.verdicts[CHANCE]
    verdict = "That is better than chance." if found.answer else "That is not clearly better than chance."
    if not study.can_judge:
        verdict = "That may only be the site, so there is no verdict."
    headline = (
        f"The best radiomic model, {shown(study.best)}, {study.outcome.task} with a cross-validated {title} of "
        f"{estimate(performance(study, study.best), metric)}{'' if study.outcome.sites is None else ' within sites'}."
    )
    if (choice := _choice(study, study.best)) is None:
        yield f"{headline} {verdict}"
        return
    yield headline
    yield (
        f"It is the best of {choice['models']:.0f} models, so that figure and its lead over others are optimistic. "
        f"Allowing for the choice, expect {with_interval(found.estimate, found.low, found.high)}. {verdict}"
    )


def _baselines(study: ModelStudy) -> Iterator[str]:
    if not (found := study.verdicts.get(BEATS)) or not found.versus:
        yield "There was no volume or SUVmax baseline, so it is not known whether the model beats those."
        return
    (metric, title), rival = ranking_metric(study), found.versus
    verdict = "beats" if found.answer else "is worse than" if found.high < 0 else "does not clearly beat"
    sets = [name for name in study.baselines if name != SITE]
    which = "the strongest baseline" if len(sets) * len(study.levels) > 1 else "the baseline"
    under = f" under {rival.method}" if rival.method else ""
    allowing = "" if _choice(study, study.best) is None else ", allowing for the choice"
    each = (
        f"{baseline_words(study, name)} {estimate(performance(study, baseline(study, name, rival.method)), metric)}"
        for name in sets
    )
    yield (
        f"It {verdict} {which}: the paired difference in {title} from {baseline_words(study, rival.feature_set)}"
        f"{under} is {with_interval(found.estimate, found.low, found.high, '+')}{allowing}. "
        f"Baseline {title} values{under}: {'; '.join(each)}."
    )


def _added_value(study: ModelStudy) -> Iterator[str]:
    if found := study.verdicts.get(ADDS):
        yield (
            f"Radiomics {'adds' if found.answer else 'does not clearly add'} to {all_baselines(study)}: the strongest "
            f"feature, {feature_name(study.lesions.columns, found.feature)}, has {p_phrase(found.p)} beside them, "
            f"allowing for all that were tried. Adding the features to their regression changes its cross-validated "
            f"{ranking_metric(study)[1]} by {with_interval(found.estimate, found.low, found.high, '+')}."
        )
    for name, top in beyond_classical(study).iterrows():
        verdict = "add" if top["p"] < ALPHA and study.events >= EVENTS_FOR_A_VERDICT else "do not clearly add"
        yield f"The {name} features {verdict} to the classical ones that were selected ({p_phrase(top['p'])})."


def beyond_classical(study: ModelStudy) -> pd.DataFrame:
    """The strongest feature of each newer set, beside the classical ones."""
    table = study.tables.get("added_value", pd.DataFrame(columns=["base", "feature"]))
    table = table[table["base"] == "classical"]
    return table.groupby(pd.Index(study.lesions.columns.sets(list(table["feature"])))).first()


def _combined(study: ModelStudy) -> Iterator[str]:
    if not study.options.covariates:
        return
    metric, title = ranking_metric(study)
    names = {"clinical": baseline(study, CLINICAL, study.saved.method)}
    if BASELINE in study.baselines:
        both = baseline(study, f"{BASELINE}+{CLINICAL}", study.saved.method)
        names[f"clinical with {baseline_words(study, BASELINE)}"] = both
    names |= {"radiomic": study.best, "combined": study.saved}
    values = "; ".join(f"{word} {estimate(performance(study, name), metric)}" for word, name in names.items())
    choice = _choice(study, study.saved)
    expect = "" if choice is None else f", of which {number(choice[f'corrected_{metric}'])} can be expected"
    yield f"The {title} of each kind of model: {values}. The combined one, {shown(study.saved)}, is saved{expect}."


def _survival(study: ModelStudy) -> Iterator[str]:
    if "hazard_ratios" not in study.tables:
        return
    ratios, test = study["hazard_ratios"], rows_of(study["log_rank"], study.saved).iloc[0]
    score = ratios[(ratios["term"] == SCORE) & ratios["hazard_ratio"].notna()]
    where = {"alone": "alone", "combined": "beside the baselines"}
    each = [f"{with_interval(row.hazard_ratio, row.low, row.high)} {where[row.model]}" for row in score.itertuples()]
    if each:
        yield f"The hazard ratio for one SD of the cross-validated radiomic score is {', and '.join(each)}."
    if pd.notna(test["p"]):
        yield (
            f"Split at the training patients' median, {shown(study.saved)} puts {test['high_risk']} patients at high "
            f"risk and {test['low_risk']} at low risk. The log-rank test gives {p_phrase(test['p'])}, which is "
            "descriptive: go by the C-index."
        )
    if drifting := list(ratios["term"][ratios["proportional_hazards_p"] < ALPHA].unique()):
        yield f"Hazards may not be proportional for {listing(drifting)}: read such a ratio as a mean over time."


def _sites(study: ModelStudy) -> Iterator[str]:
    if "sites" not in study.tables:
        return
    metric, title = ranking_metric(study)
    if study.options.leave_one_site_out:
        rows = rows_of(study["sites"], study.best).dropna(subset=metric)
        each = (f"{row['site']} {estimate(row, metric)}" for _, row in rows.iterrows())
        yield f"Each site was tested by a model that had not seen it. The {title} at each: {listing(each, 8)}."
        return
    model, site = (performance(study, name)[f"{metric}_across_sites"] for name in (study.best, baseline(study, SITE)))
    yield (
        f"Only patients with the same '{study.options.site}' were compared. Across sites the model's {title} is "
        f"{number(model)}, and knowing nothing but the site gives {number(site)}."
    )


def _leading(study: ModelStudy) -> Iterator[str]:
    (metric, title), tests = ranking_metric(study), ranking_tests(study)
    for factor, what in (("feature_set", "feature set"), ("method", study.options.by)):
        if len(names := leaders(study, factor)) > 1:
            values = (f"{getattr(name, factor)} {number(performance(study, name)[metric])}" for name in names)
            found = tests["p"][(tests["factor"] == factor) & (tests["test"] == FRIEDMAN)]
            test = "".join(
                f" Friedman's test over all models gives {p_phrase(p)}, which is descriptive." for p in found
            )
            yield f"The best {title} for each {what}: {listing(values)}.{test}"
    if study.robust_counts:
        *folds, whole = study.robust_counts
        yield (
            f"Of {len(study.lesions.names):,} features, {whole:,} have an ICC of at least {study.options.min_icc:g} "
            f"across {listing(study.options.icc_by)}; in the training folds, from {min(folds):,} to {max(folds):,}."
        )


def _cautions(study: ModelStudy) -> Iterator[str]:
    if "published" in study.tables:
        paper, top = PAPERS[study.options.published or ""], study["published"]["auc"].max()
        yield f"{paper.title}'s analysis as published gives an AUC of up to {number(top)}. {paper.flaws}"
    used = (
        rows_of(study["selection"].assign(classifier=study.best.classifier), study.best)["frequency"].sum()
        if "selection" in study.tables
        else 0
    )
    if study.events < max(_FEWEST_EVENTS, _EVENTS_PER_FEATURE * used):
        yield (
            f"Events are too few for firm conclusions (under {_FEWEST_EVENTS}, or under {_EVENTS_PER_FEATURE} for each "
            f"feature): {study.outcome.events_are} {study.events} patients, and the best model uses {used:.1f} "
            "features on average."
        )
