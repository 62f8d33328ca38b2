"""The similarity report."""

from collections.abc import Callable, Iterator

import pandas as pd

from ..core.text import listing
from ..study.similarity.added_information import CORRELATED
from ..study.similarity.analysis import SimilarityStudy
from ..study.similarity.ranking import METRICS, REDUNDANT
from ..study.simulation.options import STRESSES
from ..study.table.columns import OTHER
from ..study.table.names import feature_name
from ..study.table.repeats import patient_means
from . import papers
from . import similarity_figures as figures
from .canvas import Gallery
from .page import Chapter, Page, Picture, TextTable
from .study_page import cohort_size, study_page
from .words import counted, number, p_value, sentence, share

TABLES = (
    *("similarity", "stability", "composite", "neighbourhood", "correlations"),
    *("added_information", "spearman", "wilcoxon", "repeats", "repeat_rankings"),
)
FIGURES = ("nearest", "heatmap", "dendrogram", "network", "maps", "added_information", "spearman", "repeats")
OTHER_FILES: dict[str, Callable[[SimilarityStudy], bytes]] = {}
_TARGETS_SHOWN = 6


def page(study: SimilarityStudy, gallery: Gallery) -> Page:
    chapters = []
    if "similarity" in study.tables:
        chapters.append(Chapter("Nearest features", list(_nearest(study, gallery))))
    if "neighbourhood" in study.tables:
        chapters.append(Chapter("The targets' neighbourhood", list(_neighbourhood(study, gallery))))
    if "added_information" in study.tables:
        chapters.append(Chapter("Added information", list(_added_information(study, gallery))))
    if "repeats" in study.tables:
        chapters.append(Chapter(f"Across {study.options.by}", list(_repeats(study, gallery))))
    if study.options.published:
        chapters.insert(0, papers.chapter(study, study.options.published, []))
    return study_page(study, "Similarity of features", _findings(study), chapters, _methods(study), study.options.by)


def _name(study: SimilarityStudy, column: str) -> str:
    return feature_name(study.lesions.columns, column)


def _rankings(study: SimilarityStudy) -> list[tuple[str, pd.DataFrame]]:
    ranked = study["similarity"].dropna(subset="consensus") if "similarity" in study.tables else None
    return [] if ranked is None else list(ranked.groupby("target", sort=False))[:_TARGETS_SHOWN]


def _unrelated(study: SimilarityStudy, target: str, ranking: pd.DataFrame) -> pd.DataFrame:
    """The ranking without the target's own family: that a mean resembles its terms is no finding."""
    own, *families = (study.lesions.columns[name].family for name in (target, *ranking["feature"]))
    others = ranking[[family != own or own == OTHER for family in families]]
    return others if len(others) else ranking


def _findings(study: SimilarityStudy) -> Iterator[str]:
    for target, ranking in _rankings(study):
        part = _unrelated(study, target, ranking)
        first, strongest, count = part.iloc[0], part.loc[part["pearson"].abs().idxmax()], part["redundant"].sum()
        nearest, other = (
            f"{_name(study, row['feature'])} (r = {number(row['pearson'])})" for row in (first, strongest)
        )
        stronger = abs(strongest["pearson"]) > abs(first["pearson"]) + 0.01
        outside = " outside its own family" if len(part) < len(ranking) else ""
        yield (
            f"{sentence(_name(study, target))} is {'largely' if count else 'not'} redundant: |r| is above {REDUNDANT} "
            "for "
            f"{counted(count, 'feature') if count else 'no feature'}{outside}. The consensus ranks {nearest} first"
            f"{f', though {other} correlates more strongly' if stronger else ''}."
        )
    if (hidden := len(study.options.targets) - _TARGETS_SHOWN) > 0:
        yield f"The rankings of {counted(hidden, 'more target')} are in similarity.csv."
    if "neighbourhood" in study.tables and (near := study["neighbourhood"])["block"].nunique() > 1:
        blocks = (
            f"{len(part)} with "
            f"{listing((_name(study, one) for one in part['feature'][part['is_target']]), 3) or 'no target'}"
            for _, part in near.groupby("block")
        )
        yield f"The {len(near)} features of the neighbourhood split into two blocks: {', and '.join(blocks)}."
    if len(study.tables.get("stability", ())):
        yield (
            f"Leaving any one metric out of the consensus keeps at least {study['stability']['top_overlap'].min():.0%} "
            f"of a target's top {study.options.top}."
        )
    yield from _repeat_findings(study)
    if "added_information" in study.tables:
        for family, part in study["added_information"].groupby("family", sort=False):
            yield (
                f"{share(part['uncorrelated'].sum(), len(part))} {family} features have no classical correlate above "
                f"|ρ| = {CORRELATED}. Noise would pass this test too; 'model' shows whether they help."
            )


def _repeat_findings(study: SimilarityStudy) -> Iterator[str]:
    by = study.options.by
    if "repeats" in study.tables:
        worst = study["repeats"].loc[study["repeats"]["median"].idxmin()]
        yield (
            f"Against {by} {study.levels[0]}, the values keep their order least for {_name(study, worst['group'])} "
            f"under {worst['level']} (median ρ = {number(worst['median'])})."
        )
    if "repeat_rankings" in study.tables:
        rankings = study["repeat_rankings"]
        worst, blocks = rankings.loc[rankings["top_overlap"].idxmin()], rankings["same_block"].min()
        yield (
            f"Under every {by}, a target keeps at least {worst['top_overlap']:.0%} of its top {study.options.top} (the "
            f"least: {_name(study, worst['target'])} under {worst['level']})"
            + ("." if pd.isna(blocks) else f", and {blocks:.0%} of the neighbourhood always keeps its block.")
        )


def _repeats(study: SimilarityStudy, gallery: Gallery) -> Iterator[Picture | TextTable]:
    table = study["repeats"].assign(group=[_name(study, name) for name in study["repeats"]["group"]])
    caption = (
        f"Spearman's ρ between a feature's values under {study.options.by} {study.levels[0]} and under each other one: "
        "the median over each family of the unfiltered image, and each target. repeats.csv has the quartiles too."
    )
    medians = table.pivot_table("median", "group", "level", sort=False)
    yield gallery.add("repeats", figures.repeats(medians), caption)
    if "repeat_rankings" in study.tables:
        rows = [
            (
                *(row.level, _name(study, row.target), _name(study, row.first), number(row.rank_correlation)),
                *(f"{row.top_overlap:.0%}", "–" if pd.isna(row.same_block) else f"{row.same_block:.0%}"),
            )
            for row in study["repeat_rankings"].head(40).itertuples()
        ]
        header = (
            str(study.options.by),
            "Target",
            "First",
            "Rank correlation",
            f"Top {study.options.top} kept",
            "Same block",
        )
        caption = "Each ranking against the reference's, among the features that both have."
        yield TextTable(caption, header, rows, 3, "repeat_rankings.csv")


def _nearest(study: SimilarityStudy, gallery: Gallery) -> Iterator[Picture | TextTable]:
    if not (rankings := _rankings(study)):
        return
    lesions = study.lesions
    values = pd.DataFrame(patient_means(lesions.values, lesions.patients), columns=lesions.names)
    figure = figures.nearest(values, pd.concat(_unrelated(study, *pair).head(1) for pair in rankings))
    yield gallery.add("nearest", figure, "Each target against its first neighbour from another family, if it has one.")
    header = ("Feature", "Pearson", "Spearman", "dCor", "MIC", "Cosine", "Consensus", "q of r")
    for target, part in rankings:
        rows = [
            (
                _name(study, row["feature"]),
                *(number(row[name], 3) for name in (*METRICS, "consensus")),
                p_value(row["pearson_q"]),
            )
            for row in part.head(10).to_dict("records")
        ]
        yield TextTable(f"The features most like {_name(study, target)}.", header, rows, 1, "similarity.csv")
    rows = [
        (
            *(_name(study, row.target), row.among, _name(study, row.first)),
            *(
                number(one, 3)
                for one in (row.first_abs_pearson, row.sd, row.iqr, row.maximum, row.lowest_rank_correlation)
            ),
            f"{row.lowest_top_overlap:.0%}",
        )
        for row in study["composite"].head(20).itertuples()
    ]
    caption = (
        "The spread of the consensus; and with one metric left out, the lowest rank correlation with the full "
        f"consensus and the least of its top {study.options.top} that is kept."
    )
    titles = ("Target", "Among", "First", "Its |r|", "SD", "IQR", "Maximum", "Lowest ρ", "Least kept")
    yield TextTable(caption, titles, rows, 3, "composite.csv")


def _neighbourhood(study: SimilarityStudy, gallery: Gallery) -> Iterator[Picture]:
    near, r = study["neighbourhood"], study["correlations"].iloc[:, 1:].to_numpy()
    caption = f"Each target's top {study.options.top} features, clustered on 1 − r. Names are coloured by block."
    yield gallery.add("heatmap", figures.heatmap(r, near), caption)
    caption = "Average linkage on 1 − |r|, under which a feature and its mirror image are neighbours."
    yield gallery.add("dendrogram", figures.dendrogram(r, near), caption)
    caption = f"Each feature's {figures.LINKS} strongest links, if |r| ≥ {figures.EDGE_BOUND}. Stars are the targets."
    yield gallery.add("network", figures.network(r, near), caption)
    caption = "The same features in two dimensions. Outside the PCA, distances between clusters have no meaning."
    if not study.options.umap:
        caption += " The option 'umap' adds a UMAP."
    yield gallery.add("maps", figures.maps(near), caption)


def _added_information(study: SimilarityStudy, gallery: Gallery) -> Iterator[Picture | TextTable]:
    caption = "Each dot is a feature; left of the dashed line it has no classical correlate."
    yield gallery.add("added_information", figures.added_information(study["added_information"]), caption)
    caption = (
        f"Spearman's ρ of each newer feature with each classical one. A dot marks |ρ| above {CORRELATED}; a row "
        "without one has no classical correlate."
    )
    matrix = study["spearman"].set_index("feature")
    families = ([study.lesions.columns[name].family for name in names] for names in (matrix.index, matrix.columns))
    yield gallery.add("spearman", figures.spearman_matrix(matrix, *families), caption)
    tests = study["wilcoxon"]
    header = ("Family", "Features", "Median", *(f"p below {reference}" for reference in tests["reference"].unique()))
    rows = [
        (
            family,
            str(part["features"].iloc[0]),
            number(part["median_mean_abs_spearman"].iloc[0]),
            *map(p_value, part["p"]),
        )
        for family, part in tests.groupby("family", sort=False)
    ]
    caption = (
        "Wilcoxon's left-tailed test of the features' mean |ρ| against reference medians. Features are correlated, so "
        "read these p-values as descriptive."
    )
    yield TextTable(caption, header, rows, 1, "wilcoxon.csv")


def _methods(study: SimilarityStudy) -> Iterator[str]:
    options = study.options
    averaged = len(set(study.lesions.patients)) < len(study.lesions)
    yield f"The analysis covered {cohort_size(study)}{', averaged within each patient' if averaged else ''}."
    if "similarity" in study.tables:
        as_published = options.published == "fractal"
        cosine, scope = ("signed", "Over all pairs") if as_published else ("absolute", "For each target")
        yield (
            f"Every varying feature was compared with {listing(_name(study, one) for one in options.targets)}, on the "
            "patients in whom both had a value, by Pearson's r, Spearman's ρ, distance correlation, the maximal "
            "information coefficient (α = 0.6, c = 15) and the cosine of z-scored values. The consensus was the mean "
            f"z-score of |r|, |ρ|, distance correlation, MIC and the {cosine} cosine, and its stability was checked by "
            f"leaving out each metric in turn. {scope}, the p-values of r and ρ were adjusted by the "
            "Benjamini–Hochberg method."
        )
    if options.by:
        stresses = study.lesions.table.provenance.get("simulation", {}).get("stresses", ())
        levels = (f"{name} ({STRESSES[name]})" if name in stresses else name for name in study.levels[1:])
        yield (
            f"The analysis used {options.by} {study.levels[0]}, and was repeated for {listing(levels, 12)}. Values and "
            "consensus scores were compared with the first by Spearman's ρ."
        )
    if "neighbourhood" in study.tables:
        embedded = [name for key, name in figures.MAPS.items() if key != "pca" and f"{key}_1" in study["neighbourhood"]]
        maps = f", and by {listing(embedded)} on 1 − |r| (seed {options.seed})" if embedded else ""
        yield (
            f"Each target's {options.top} nearest features were clustered by average linkage and mapped by "
            f"principal components{maps}."
        )
    if "added_information" in study.tables:
        yield (
            f"Added information was the share of a family with no classical correlate above |ρ| = {CORRELATED}; the "
            "features' mean |ρ| with the classical ones was tested against reference medians by the left-tailed "
            "Wilcoxon signed-rank test."
        )
