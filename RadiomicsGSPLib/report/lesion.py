"""A page for one scan: each lesion's main features, slices, surface and wavelet maps.

It uses no pyplot, pandas or scikit-learn, and changes no setting of matplotlib, so it can run in a thread of Slicer.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from ..cohort.quality.pictures import overview
from ..core.errors import Undefined
from ..core.identity import LESION
from ..core.image import Image, Region, files_read
from ..core.text import listing, with_error_bar
from ..core.units import SUV_UNITS
from ..core.workers import check_jobs, run_all
from ..extraction import Result, prepare
from ..extraction.regions import identified_regions
from ..features.catalogue import dictionary, feature_dictionary
from ..features.descriptions import Description, describe_columns
from ..features.graph import GraphAnalysis, analyse_pointcloud
from ..io.outputs import Writer
from ..io.reading import read_regions
from .highlights import highlights, readable
from .lesion_figure import lesion_picture
from .page import Chapter, Page, Picture, TextTable
from .spectrum_figure import splits_picture
from .words import counted, extraction, suv_derivation

MOST_PICTURED = 20
"""Of more lesions than this, only the largest get pictures."""
_MOST_FINDINGS = 10
_PET_HEADLINE = {"mtv": "volume", "suv_max": "SUVmax", "suv_peak": "SUVpeak", "suv_mean": "SUVmean", "tlg": "TLG"}
_HEADLINES = (
    {("pet", feature): title for feature, title in _PET_HEADLINE.items()},
    {("morphology", "volume"): "volume", ("statistics", "mean"): "mean intensity"},
)
"""A lesion's line among the findings shows the first of these groups that was measured."""
_TOTALS = {"total_mtv": "total volume", "total_tlg": "total TLG", "dmax": "Dmax", "dmax_bsa": "Dmax by body surface"}
_RATIOS = {"tumour_to_liver": "tumour-to-liver ratio", "tumour_to_blood": "tumour-to-blood ratio"}
Row = dict[str, Any]


def write_lesion_report(
    path: str | Path,
    image: Image,
    regions: Sequence[Region],
    result: Result,
    *,
    ct: Image | None = None,
    jobs: int | None = None,
    overwrite: bool = False,
) -> None:
    """Write one HTML page with each lesion's pictures and main features. It names no patient and no file.

    Parameters
    ----------
    path
        The page to write.
    image, regions
        What was measured.
    result
        What ``extract(image, regions)`` gave.
    ct
        The CT of a PET/CT, to show under the PET.
    jobs
        Processes that draw the pictures; by default all cores, once that pays.
    overwrite
        Replace a file even if it is not an unchanged report.

    Examples
    --------
    >>> image, regions = read_case("pet.nii.gz", "mask.nii.gz")
    >>> write_lesion_report("lesions.html", image, regions, extract(image, regions))
    """
    check_jobs(jobs)
    writer = Writer("extract", overwrite, [*result.inputs, *files_read(image, regions), *(ct.files if ct else ())])
    writer.check(Path(path))
    writer.write([(Path(path), lesion_page(image, regions, result, ct, jobs))])


def lesion_page(
    image: Image, regions: Sequence[Region], result: Result, ct: Image | None = None, jobs: int | None = 1
) -> bytes:
    entries, columns = feature_dictionary(result.settings), describe_columns(result.settings)
    titled: list[Row] = [
        row | {"segment": one.identity.title} for row, one in zip(result.rows, result.measurements, strict=True)
    ]
    parts, measured = _parts(image, regions, result), [row for row in titled if row["status"] == "ok"]
    segments = [row for row in measured if row.get("region", LESION) == LESION]
    largest = [row["segment"] for row in sorted(segments, key=lambda row: -row["voxels"])[:MOST_PICTURED]]
    drawn = run_all(partial(lesion_picture, image, result=result), [(parts[name],) for name in largest], jobs, None)
    pictures = {name: [picture] for name, picture in zip(largest, drawn, strict=True)}
    chapters = [
        Chapter(row["segment"], [*pictures.get(row["segment"], ()), _features(row, entries)]) for row in measured
    ]
    if result.settings.dimensions == 3:
        chapters.insert(0, Chapter("Overview", [_overview(image, list(parts.values()), result.image["unit"], ct)]))
    if graphs := _point_clouds(image, {name: parts[name] for name in largest}, result):
        chapters.append(Chapter("Low and high frequencies", [splits_picture(graphs)]))
    if derivation := suv_derivation(result.image):
        caption = "Each value behind the SUV, and where it came from."
        chapters.append(Chapter("SUV", [TextTable(caption, ("Quantity", "Value", "Source"), derivation, 3)]))
    notes = [f"{row['segment']}: {row['notes']}" for row in measured if row["notes"]]
    if len(segments) > MOST_PICTURED:
        notes.append(f"Only the {MOST_PICTURED} largest lesions are pictured.")
    grid = f"{' × '.join(map(str, image.array.shape))} voxels of {' × '.join(f'{mm:.3g}' for mm in image.spacing)} mm"
    subtitle = " · ".join(filter(None, [counted(len(parts), "segment"), grid, result.image["unit"]]))
    findings = [*_totals(segments, result), *_findings(titled, segments, columns)]
    methods = extraction(result.settings, result.settings.hash)
    return Page("Lesion report", subtitle, findings, notes, chapters, methods, notes_last=True).html()


def _overview(image: Image, regions: list[Region], unit: str, ct: Image | None) -> Picture:
    fused = ct is not None and unit in SUV_UNITS
    caption = (
        "Maximum intensity projection from the front, with every segment; then axial, coronal and sagittal slices "
        f"through the largest{', with the PET over the CT' if fused else ''}. "
        "The patient's right or front is on the left."
    )
    return Picture(caption, overview(image, regions, unit, ct, side=420), "image/jpeg")


def _point_clouds(image: Image, regions: dict[str, Region], result: Result) -> dict[str, GraphAnalysis]:
    """The graph paper's graphs, if its features were measured, of the lesions whose intensity varies."""
    graphs = {}
    for name, region in regions.items() if "pointcloud" in result.settings.families else ():
        with suppress(Undefined):
            graphs[name] = analyse_pointcloud(prepare(image, region, result.settings))
    return {name: graph for name, graph in graphs.items() if graph.uptake.variance}


def _parts(image: Image, regions: Sequence[Region], result: Result) -> dict[str, Region]:
    """The voxels behind each row, by the name that ``extract`` gave them."""
    masks = read_regions(regions, image)
    targets = identified_regions(image, masks, result.settings.components, ignore_frame_of_reference=True)
    return {target.identity.label: target.region for target in targets}


def _shown(row: Row, column: str, unit: str) -> str:
    """The value with its unit, and its error bar if it has one."""
    value, sd = row[column], row.get(f"{column}_sd")
    if value is None:
        return readable(value)
    return f"{with_error_bar(value, sd) if sd else readable(value)} {unit}".rstrip()


def _totals(segments: list[Row], result: Result) -> list[str]:
    """If the scan has several lesions, what they come to, and which segments that covers."""
    lesions = [row for row in segments if row["role"] == "lesion"]
    if not lesions or (lesions[0]["lesion_count"] or 0) < 2:
        return []
    row, units = lesions[0], {entry["name"]: entry["unit"] for entry in dictionary(result.settings)}
    facts = [
        f"{title} {_shown(row, name, units.get(name, ''))}" for name, title in _TOTALS.items() if row[name] is not None
    ]
    covered = listing((one["segment"] for one in lesions), 12)
    return [f"In all, {counted(int(row['lesion_count']), 'lesion')} ({covered}): {', '.join(facts)}."]


def _findings(rows: list[Row], segments: list[Row], columns: dict[str, Description]) -> Iterator[str]:
    """If there are many rows, only the largest lesions, the other segments, and the failures."""
    if len(rows) <= _MOST_FINDINGS:
        yield from (_finding(row, columns) for row in rows)
        return
    lesions = sorted((row for row in segments if row["role"] == "lesion"), key=lambda row: -row["voxels"])
    others = [row for row in segments if row["role"] != "lesion"]
    shown = [*lesions[: _MOST_FINDINGS // 2], *sorted(others, key=lambda row: row["role"] != "reference")[:3]]
    failed = [row for row in rows if row["status"] != "ok"]
    yield from (_finding(row, columns) for row in (*shown, *failed))
    if rest := len(rows) - len(shown) - len(failed):
        yield f"Of the lesions, these are the largest. The chapters below have {counted(rest, 'more region')}."


def _finding(row: Row, columns: dict[str, Description]) -> str:
    if row["status"] != "ok":
        return f"{row['segment']} could not be measured: {row['notes']}"
    measured = {
        (one.family, one.feature): (name, one.unit)
        for name, one in columns.items()
        if one.image == "original" and row[name] is not None
    }
    headline = next((group for group in _HEADLINES if group.keys() & measured.keys()), {})
    facts = [counted(row["voxels"], "voxel" if row.get("region", LESION) == LESION else "resampled voxel")]
    for key, title in headline.items():
        if key in measured:
            column, unit = measured[key]
            facts.append(f"{title} {_shown(row, column, '' if key[0] == 'pet' and unit in SUV_UNITS else unit)}")
    facts += [f"{title} {_shown(row, name, '')}" for name, title in _RATIOS.items() if row.get(name) is not None]
    role = "" if row["role"] == "lesion" else f" ({row['role']}, not a lesion)"
    return f"{row['segment']}{role}: {', '.join(facts)}."


def _features(row: Row, entries: list[dict[str, Any]]) -> TextTable:
    pairs = [
        (entry["name"].removeprefix("original_"), _shown(row, entry["name"], entry["unit"]))
        for entry in highlights(entries)
    ]
    caption = f"{len(pairs)} of the {counted(len(entries), 'feature')} extracted."
    if any(row.get(f"{entry['name']}_sd") for entry in entries):
        caption += " ± gives the SD over perturbed copies of the lesion."
    height = -(-len(pairs) // 3)
    pairs += [("", "")] * (3 * height - len(pairs))
    return TextTable(caption, ("Feature", "Value") * 3, [sum(pairs[start::height], ()) for start in range(height)], 6)
