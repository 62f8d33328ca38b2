"""The robustness report."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..core.text import listing
from ..processing.rescanning import CONTOUR_MOST, CONTOUR_SHARE, CONTOUR_SMOOTHNESS
from ..study.robustness.analysis import RobustnessStudy
from ..study.statistics.agreement import CLASS_BOUNDS
from ..study.statistics.ranks import FRIEDMAN, KRUSKAL_WALLIS
from ..study.table.names import feature_name
from ..study.table.origin import recorded_runs
from . import papers
from . import robustness_figures as figures
from .canvas import Gallery
from .page import Chapter, Page, Picture, TextTable
from .study_page import cohort_size, study_page, tests_table
from .words import counted, number, share, with_interval

TABLES = ("icc", "summary", "tests", "differences", "jaccard", "jaccard_pairs", "scanner", "volume")
FIGURES = ("classes", "icc", "bands", "differences", "jaccard", "scanner", "volume")
OTHER_FILES: dict[str, Callable[[RobustnessStudy], bytes]] = {}
VOLUME_BOUND = 0.8
_DOTS = "Each dot is a feature; boxes give the median and quartiles."


def page(study: RobustnessStudy, gallery: Gallery) -> Page:
    chapters = []
    if "icc" in study.tables:
        chapters.append(Chapter(f"Agreement across {study.options.by}", list(_agreement(study, gallery))))
        chapters.append(Chapter("Size of the changes", list(_changes(study, gallery))))
    if "scanner" in study.tables:
        caption = f"Tests of a shift and of the spread between sites; right of the line, q < 0.05. {_DOTS}"
        chapters.append(
            Chapter("Scanner effects", [gallery.add("scanner", figures.scanner_effects(study["scanner"]), caption)])
        )
    if "volume" in study.tables:
        figure = figures.volume_dependence(study["volume"], VOLUME_BOUND)
        caption = f"Right of the line, a feature mostly measures size. {_DOTS}"
        chapters.append(Chapter("Dependence on volume", [gallery.add("volume", figure, caption)]))
    if study.options.published:
        chapters.append(papers.chapter(study, study.options.published, list(_published(study))))
    return study_page(study, "Robustness of features", _findings(study), chapters, _methods(study), study.options.by)


def _groups(study: RobustnessStudy, *groupings: str) -> pd.DataFrame:
    """The summary's rows for those groupings that tell features apart."""
    summary = study["summary"]
    parts = [summary[summary["grouping"] == grouping] for grouping in groupings]
    return pd.concat([part for part in parts if len(part) > 1] or parts[:1])


def _by_set(table: pd.DataFrame, counts: pd.Series) -> str:
    parts = counts.groupby(table["feature_set"], sort=False)
    if len(parts) < 2:
        return ""
    return f" By set: {listing(f'{name} {share(part.sum(), len(part))}' for name, part in parts)}."


def _findings(study: RobustnessStudy) -> Iterator[str]:
    if "icc" in study.tables:
        yield from _agreement_findings(study)
    if "scanner" in study.tables:
        tested = study["scanner"].dropna(subset="q")
        affected = tested["differs"]
        finding = (
            f"{share(affected.sum(), len(tested))} features differ between the values of {study.options.site} "
            f"(q < 0.05): {(tested['q'] < 0.05).sum():,} are shifted, and {(tested['spread_q'] < 0.05).sum():,} differ "
            f"in spread.{_by_set(tested, affected)}"
        )
        yield (
            f"{finding} Different patients as well as different scanners can cause that." if affected.any() else finding
        )
    if "volume" in study.tables:
        tested = study["volume"].dropna(subset="spearman")
        tied = tested["spearman"].abs() > VOLUME_BOUND
        yield (
            f"{share(tied.sum(), len(tested))} features mostly measure size (|ρ| with volume above {VOLUME_BOUND})."
            + _by_set(tested, tied)
        )


def _agreement_findings(study: RobustnessStudy) -> Iterator[str]:
    icc, options = study["icc"].dropna(subset="icc"), study.options
    excellent = icc["reliability"] == "excellent"
    yield (
        f"{share(excellent.sum(), len(icc))} features agree excellently (ICC ≥ 0.9) across {options.by} "
        f"{listing(study.levels)}; for {(icc['icc_low'] >= 0.9).sum():,} the whole 95% interval does, and "
        f"{(icc['reliability'] == 'poor').sum():,} agree poorly (ICC < 0.5).{_by_set(icc, excellent)}"
    )
    if by_few := (excellent & (icc["rank_icc"] < CLASS_BOUNDS[1])).sum():
        yield (
            f"Of the excellent ones, {by_few:,} owe that to a few extreme lesions: the ICC of their ranks is under "
            f"{CLASS_BOUNDS[1]}."
        )
    clinical = icc[icc["feature"].isin([study.lesions.columns.volume, study.lesions.columns.suv_max])]
    if len(clinical):
        each = (
            f"{with_interval(row.icc, row.icc_low, row.icc_high)} for "
            f"{feature_name(study.lesions.columns, row.feature)}"
            for row in clinical.itertuples()
        )
        yield f"The ICC is {listing(each)}."
    if undefined := len(study["icc"]) - len(icc):
        yield f"Constant or nearly always empty, and so not counted: {counted(undefined, 'feature')}."
    for grouping in ("family", "filter", "band"):
        ranked = _groups(study, grouping).dropna(subset="mean_icc").sort_values("mean_icc")
        if len(ranked) > 1:
            low, high = ranked.iloc[0], ranked.iloc[-1]
            yield (
                f"The most robust {grouping} is {high['group']} (mean ICC {number(high['mean_icc'])}), and the least "
                f"{low['group']} ({number(low['mean_icc'])})."
            )
    if "jaccard_pairs" in study.tables:
        pairs = study["jaccard_pairs"].sort_values("mean", ascending=False).itertuples()
        overlaps = (f"{number(row.mean)} for {row.first} with {row.second}" for row in pairs)
        yield f"The mean Jaccard index is {listing(overlaps)}."
    elif "jaccard" in study.tables:
        overlaps = (f"{number(row.mean)} for {options.by} {row.level}" for row in study["jaccard"].itertuples())
        yield f"The mean Jaccard index with the given mask is {listing(overlaps)}."
    if (patients := len(set(study.lesions.patients))) < 30:
        yield f"With only {counted(patients, 'patient')} the ICCs are uncertain: go by their intervals."


def _agreement(study: RobustnessStudy, gallery: Gallery) -> Iterator[Picture | TextTable]:
    icc, groups = study["icc"], _groups(study, "family", "filter")
    caption = "Koo and Li's classes: excellent from 0.9, good from 0.75, moderate from 0.5. In brackets, the features."
    yield gallery.add("classes", figures.class_shares(groups), caption)
    yield gallery.add("icc", figures.icc_by_family(icc), f"ICC by family. {_DOTS} Dotted lines separate the classes.")
    if (icc["band"] != "").any():
        yield gallery.add("bands", figures.icc_by_band(icc), f"ICC by wavelet band. {_DOTS}")
    rows = [
        (
            row.grouping.replace("_", " "),
            row.group,
            str(row.features),
            number(row.mean_icc),
            number(row.median_icc),
            *map(str, (row.excellent, row.good, row.moderate, row.poor)),
            number(row.median_percent_difference, 1),
        )
        for row in _groups(study, "feature_set", "family", "filter", "band").itertuples()
    ]
    header = (
        "By",
        "Group",
        "Features",
        "Mean ICC",
        "Median ICC",
        "Excellent",
        "Good",
        "Moderate",
        "Poor",
        "Change (%)",
    )
    yield TextTable("Agreement by group. Change is the median over its features.", header, rows, 2, "summary.csv")
    rows = [
        (
            feature_name(study.lesions.columns, row.feature),
            row.reliability,
            with_interval(row.icc, row.icc_low, row.icc_high),
            with_interval(row.rank_icc, row.rank_icc_low, row.rank_icc_high),
        )
        for row in icc.dropna(subset="icc").nsmallest(10, "icc").itertuples()
    ]
    yield TextTable(
        "The least robust features.", ("Feature", "Class", "ICC (95% interval)", "ICC of ranks"), rows, 2, "icc.csv"
    )
    if len(study["tests"]):
        caption = "Do the groups' ICCs differ? Features are correlated, so read these p-values as descriptive."
        yield tests_table(study["tests"], caption, 12)


def _changes(study: RobustnessStudy, gallery: Gallery) -> Iterator[Picture]:
    reference = f"{study.options.by} {study.levels[0]}"
    if study["icc"]["icc"].notna().any():
        caption = f"Absolute percentage difference from {reference}, as the median over lesions and repeats. {_DOTS}"
        yield gallery.add("differences", figures.percent_differences(study["icc"]), caption)
    if "jaccard_pairs" in study.tables:
        pairs = study["jaccard_pairs"]
        figure = figures.jaccard(pairs, list(pairs["first"] + " with " + pairs["second"]), "Jaccard index")
        yield gallery.add("jaccard", figure, "Overlap of every two methods: median, quartiles and range.")
    elif "jaccard" in study.tables:
        names = [f"{study.options.by} {level}" for level in study["jaccard"]["level"]]
        figure = figures.jaccard(study["jaccard"], names, "Jaccard index with the given mask")
        yield gallery.add("jaccard", figure, "Overlap: median, quartiles and range.")


def _published(study: RobustnessStudy) -> Iterator[TextTable]:
    if study.options.published == "psma" and "icc" in study.tables:
        means = study["icc"].pivot_table("icc", "family", "filter", sort=False)
        rows = [(kind, *map(number, own)) for kind, own in means.iterrows()]
        caption = "The paper's Table 4: the mean ICC of each class of features in each type of image."
        yield TextTable(caption, ("Class", *means.columns), rows, 1, "summary.csv")
    if study.options.published == "graph" and len(study.tables.get("differences", ())):
        table = study["differences"]
        first = table.merge(table[["patient", "segment", "level"]].drop_duplicates().head(3)).sort_values("patient")
        rows = [
            (
                f"{row.patient} {row.segment}",
                row.feature_set,
                *(number(one, 1) for one in (row.mean, row.median, row.sd)),
            )
            for row in first.itertuples()
        ]
        caption = "The paper's Table 2: percentage differences over each set of features, in the first three lesions."
        yield TextTable(caption, ("Lesion", "Features", "Mean", "Median", "SD"), rows, 2, "differences.csv")
    if study.options.published == "graph" and "scanner" in study.tables:
        sets = study["scanner"].dropna(subset="q").groupby("feature_set", sort=False)
        rows = [(name, share((part["q"] < 0.05).sum(), len(part))) for name, part in sets]
        caption = "The paper's Table 3: the features that are shifted between scanners."
        yield TextTable(caption, ("Features", "q < 0.05"), rows, 1, "scanner.csv")


def _perturbation(study: RobustnessStudy) -> str:
    table = study.lesions.table
    batch, recorded = table.provenance.get("batch", {}), {run.get("settings_hash") for run in recorded_runs(table)}
    if not batch.get("perturb") or not recorded.issuperset(study.lesions.distinct("settings_hash") or [""]):
        return "[Describe the perturbations: no provenance file beside the table does.]"
    steps = "; ".join(_perturbation_steps(batch["perturbation"])) or "nothing was changed"
    return f"In each perturbed copy ({batch['perturb']} for each lesion, seed {batch['seed']}), {steps}."


def _perturbation_steps(amounts: Mapping[str, Any]) -> Iterator[str]:
    if shift := amounts.get("shift"):
        yield f"image and mask were shifted together at random by up to {shift:g} voxel along each axis"
    if rotation := amounts.get("rotation"):
        yield f"image and mask were rotated by {rotation:g}° about a random axis"
    if spacing := amounts.get("spacing"):
        yield f"the image was resampled to voxels of {' × '.join(f'{size:g}' for size in np.ravel(spacing))} mm"
    if blur := amounts.get("blur"):
        yield f"the image was blurred by a Gaussian of {blur:g} mm FWHM"
    if noise := amounts.get("noise"):
        yield f"white noise with an SD of {noise:g} was added"
    if own_noise := amounts.get("own_noise"):
        yield f"noise like the image's own was added, with {own_noise:g} times its SD around the lesion"
    if grow := amounts.get("grow"):
        yield f"the region was {'grown' if grow > 0 else 'shrunk'} by {abs(grow):g} mm"
    if (contour := amounts.get("contour", 0)) != 0:
        scaled = f"scaled to the lesion ({CONTOUR_SHARE:.0%} of its radius, at most {CONTOUR_MOST:g} mm)"
        size = scaled if contour is None else f"of {contour:g} mm"
        yield (
            f"the contour was displaced by a random field with an SD {size}, smoothed by a Gaussian of "
            f"σ = {CONTOUR_SMOOTHNESS:g} mm"
        )


def _methods(study: RobustnessStudy) -> Iterator[str]:
    options = study.options
    if (options.by or "").casefold() == "perturbation":
        yield _perturbation(study)
    if "icc" in study.tables:
        yield (
            f"In {cohort_size(study)}, agreement across {options.by} ({listing(study.levels, 12)}) was "
            "measured by the two-way, absolute-agreement, single-measure intraclass correlation ICC(A,1) of McGraw and "
            "Wong, of the values and of their ranks, and classed after Koo and Li. The 95% interval came from the F "
            "distribution with degrees of freedom that count patients, and for a feature that did not look normal was "
            "widened to hold that of a jackknife over patients. Each feature used the lesions in which it was "
            "complete; constant features had no ICC. "
            f"Percentage differences were taken from {options.by} {study.levels[0]}."
        )
        made = set(study["tests"]["test"])
        if KRUSKAL_WALLIS in made:
            yield (
                "After Lilliefors' and Levene's tests, the families' ICCs were compared within each image type by the "
                "Kruskal–Wallis test, with Dunn–Šidák comparisons."
            )
        if FRIEDMAN in made:
            yield "Wavelet bands were compared by Friedman's test, matched by feature, with Dunn–Šidák comparisons."
    if "jaccard" in study.tables:
        yield "Overlap between masks was measured by the Jaccard index."
    if "scanner" in study.tables:
        yield (
            f"Effects of {options.site} were tested on each patient's mean by the Kruskal–Wallis test for a shift "
            "and the Brown–Forsythe test for the spread, each with Benjamini–Hochberg control of the false discovery "
            "rate at 0.05."
        )
    if "volume" in study.tables:
        yield f"Dependence on size was Spearman's correlation with volume ({study.lesions.columns.volume})."
