"""What the pages of all three studies have in common."""

from collections.abc import Iterable, Sequence

import pandas as pd

from ..core.text import listing
from ..core.version import __version__
from ..study.result import Study
from .page import Grid, Page, Section
from .words import counted, extraction_from_provenance, number, p_value


def cohort_size(study: Study) -> str:
    if "simulation" in study.lesions.table.provenance:
        return counted(len(study.lesions), "simulated texture")
    return f"{counted(len(study.lesions), 'lesion')} of {counted(len(set(study.lesions.patients)), 'patient')}"


def study_page(
    study: Study, title: str, findings: Iterable[str], sections: Sequence[Section], methods: Iterable[str]
) -> Page:
    lesions = study.lesions
    subtitle = f"{lesions.table.path.name} · {cohort_size(study)} · {counted(len(lesions.names), 'feature')}"
    extraction = extraction_from_provenance(lesions.table.provenance, lesions.distinct("settings_hash"))
    if (used := lesions.distinct("method")) and used[0] not in study.options.get("levels", ()):
        extraction += f" The segmentation method was {listing(used)}."
    paragraph = " ".join([extraction, *methods, f"The analysis used RadiomicsGSP {__version__}."])
    return Page(title, subtitle, list(findings), study.notes, sections, paragraph)


def tests_grid(tests: pd.DataFrame, caption: str, most: int = 24) -> Grid:
    """The overall tests and the pairs that differ, from a table of two context columns and ``ranks.COLUMNS``."""
    pairs = tests[(tests["test"] == "Dunn–Šidák") & (tests["p"] < 0.05)].nsmallest(most, "p")
    shown = pd.concat([tests[tests["first"] == ""], pairs]).sort_index()
    rows = [
        (
            f"{factor} ({context})".replace("_", " "),
            test,
            " above ".join((first, second) if statistic > 0 else (second, first)) if first else "",
            number(abs(statistic)),
            p_value(p),
        )
        for factor, context, test, first, second, statistic, p in shown.itertuples(index=False)
    ]
    caption = f"{caption} Of the Dunn–Šidák pairs, up to {most} with p < 0.05 are shown."
    return Grid(caption, ("Between", "Test", "Pair", "Statistic", "p"), rows, 3, "tests.csv")
