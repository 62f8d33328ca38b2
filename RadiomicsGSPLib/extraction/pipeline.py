"""The pipeline: read, align, crop, resample, filter, discretise, measure."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ..core.errors import InputError, RadiomicsError
from ..core.image import Image, Region
from ..core.settings import Settings
from ..core.settings.families import DISCRETISED
from ..core.settings.loading import suv_kind
from ..core.settings.model import Overrides, Source
from ..features.catalogue import Plan, plan
from ..features.evaluation import evaluate, explain
from ..io.options import DEFAULTS, ReadOptions
from ..io.reading import read_case
from ..io.segments import choices
from ..processing.alignment import align
from ..processing.components import split
from ..processing.lesion import Lesion
from ..processing.plausibility import check_levels
from ..processing.preparation import lesions
from ..processing.scan import Scan
from .result import ROW_COLUMNS, Result

Row = dict[str, Any]


def extract(
    image: Any,
    mask: Any,
    preset: str | None = None,
    settings: Source = None,
    *,
    overrides: Overrides = (),
    segments: Sequence[str | int] = (),
    spacing: Sequence[float] | None = None,
    reading: ReadOptions = DEFAULTS,
    progress: Callable[[int, int], None] | None = None,
) -> Result:
    """One row of features per segment of ``mask``, or per segment named in ``segments``.

    ``image`` and ``mask`` are paths, SimpleITK images, our own ``Image`` and ``Region``s, or arrays indexed
    [x, y, z] with their ``spacing``. ``preset``, ``settings`` and ``overrides`` are those of ``Settings.load``.
    A segment that cannot be measured gives a failed row; if none can, the first one's error is raised.
    ``progress(done, total)`` is called between steps, and may raise to cancel.
    """
    suv = suv_kind(settings, overrides)
    picture, regions = read_case(image, mask, segments=segments, spacing=spacing, suv=suv, options=reading)
    resolved = Settings.load(preset, settings, overrides, picture)
    regions = regions if choices(segments) else with_label(regions, resolved)
    scan, work = Scan(picture, resolved), plan(resolved)
    columns = [*ROW_COLUMNS, *(column.name for column in work.columns)]
    blank = dict.fromkeys(columns) | {"settings_hash": resolved.hash}
    steps = sum(map(len, work.steps.values()))
    rows, errors = [], []
    for index, region in enumerate(regions):

        def tick(step: int, index: int = index) -> None:
            if progress:
                progress(index * steps + step, len(regions) * steps)

        for name, outcome in _outcomes(scan, region, work, reading, tick):
            if isinstance(outcome, RadiomicsError):
                errors.append(outcome)
                outcome = {"status": "failed", "notes": str(outcome)}
            rows.append(blank | {"segment": name} | outcome)
    if len(errors) == len(rows):
        raise errors[0] if errors else InputError("The mask has no segment.")
    facts = {"unit": scan.unit, "size": picture.array.shape, "spacing": picture.spacing.tolist(), **picture.provenance}
    mask_files = tuple(dict.fromkeys(path for region in regions for path in region.files))
    return Result(columns, rows, resolved, facts, {"image": picture.files, "mask": mask_files})


def prepare(image: Image, region: Region, settings: Settings) -> Lesion:
    """The unfiltered lesion that ``extract`` measures (of a split segment, the largest part), for drawing it."""
    scan = Scan(image, Settings.load(settings=settings, image=image))
    part, _ = split(align(region, scan.image, ignore_frame_of_reference=True), settings.components)[0]
    return next(lesions(scan, part, {}))[1]


def with_label(regions: list[Region], settings: Settings) -> list[Region]:
    """The regions that a PyRadiomics parameter file's ``label`` chooses; all of them if there is none."""
    label = settings.pyradiomics.label
    if label is None or settings.convention != "pyradiomics" or all(region.label is None for region in regions):
        return regions
    if label == 1 and len(regions) == 1:  # PyRadiomics' default, which stands for "the segment"
        return regions
    if chosen := [region for region in regions if region.label == label]:
        return chosen
    raise InputError(f"The settings ask for label {label}, but the mask has {[region.label for region in regions]}.")


def _outcomes(
    scan: Scan, region: Region, work: Plan, reading: ReadOptions, tick: Callable[[int], None]
) -> Iterator[tuple[str, Row | RadiomicsError]]:
    try:
        aligned = align(region, scan.image, ignore_frame_of_reference=reading.ignore_frame_of_reference)
    except RadiomicsError as error:
        yield region.name, error
        return
    for part, components in split(aligned, scan.settings.components):
        try:
            yield part.name, _measure(scan, part, work, tick) | {"components": components}
        except RadiomicsError as error:
            yield part.name, error


def _measure(scan: Scan, region: Region, work: Plan, tick: Callable[[int], None]) -> Row:
    row: Row = {"status": "ok", "voxels": int(np.count_nonzero(region.mask))}
    reasons: dict[str, str] = {}
    notes, step = [*scan.image.notes, *region.notes], 0
    for name, lesion in lesions(scan, region, work.responses):
        groups = work.steps.get(name, [])
        if lesion.intensities.size and any(columns[0].family in DISCRETISED for columns in groups):
            notes += check_levels(lesion, name)
            row |= {"levels": lesion.levels.occupied.size} if name == "original" else {}
        for columns in groups:
            tick(step := step + 1)
            values, undefined = evaluate(columns, lesion)
            row |= values
            reasons |= undefined
    return row | {"notes": "; ".join([*notes, *scan.notes, *lesion.notes, *explain(reasons, work.columns)])}
