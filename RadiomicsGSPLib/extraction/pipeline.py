"""``extract``: read a scan and its mask, and measure each segment."""

from collections.abc import Mapping, Sequence
from itertools import count
from os import PathLike
from pathlib import Path
from typing import Any

from ..core.errors import InputError, RadiomicsError, suggest
from ..core.image import Image, Region
from ..core.settings import Settings
from ..core.settings.loading import suv_kind
from ..core.settings.model import Overrides, Source
from ..core.workers import Progress, check_jobs
from ..features.catalogue import plan
from ..io.arrays import Axes
from ..io.options import DEFAULTS, ReadOptions
from ..io.reading import read_case, read_image
from ..io.roles import in_role
from ..io.segments import choices
from ..processing.alignment import align
from ..processing.lesion import Lesion
from ..processing.preparation import lesions
from ..processing.resolution import at_resolution
from ..processing.scan import Scan
from .deriving import wanted_channel
from .measuring import measure, row_columns
from .provenance import describe_image, files_by_role
from .regions import identified_regions
from .result import Result
from .uncertainty import COPIES, METHOD, standard_deviations


def extract(
    image: Any,
    mask: Any,
    preset: str | None = None,
    settings: Source = None,
    *,
    overrides: Overrides = (),
    segments: Sequence[str | int] = (),
    roles: Mapping[str, str] | None = None,
    uncertainty: bool = False,
    ct: Any = None,
    pet: Any = None,
    spacing: Sequence[float] | None = None,
    axes: Axes = None,
    reading: ReadOptions = DEFAULTS,
    jobs: int | None = None,
    progress: Progress = None,
) -> Result:
    """Measure one scan, and give a row of features for each segment.

    A segment that cannot be measured gives a failed row. If none can, the first one's error is raised.

    Parameters
    ----------
    image
        A path, a SimpleITK image, an ``Image``, or an array.
    mask
        A path, a SimpleITK image, one or several ``Region``, or an array.
    preset, settings, overrides
        As for ``Settings.load``.
    segments
        Names or labels of the segments to measure; by default all.
    roles
        By a segment's name: ``lesion``, ``reference`` or ``other``. Only lesions count in the totals. ``liver`` and
        ``blood`` are the references to which lesions get a ratio.
    uncertainty
        Add ``<column>_sd`` for each feature: its SD over perturbed copies of the lesion.
    ct, pet
        The other image of the same visit, if the setting ``regions_from`` needs it.
    spacing, axes
        For an array: its voxel size in mm along x, y and z, and the order of its axes, as for ``read_image``.
    reading
        Choices within the files, and values that replace those of a PET header.
    jobs
        How many cores to use; by default all. The values do not depend on it.
    progress
        Called with the steps done and their total. It may raise to cancel.

    Examples
    --------
    >>> result = extract("pet.nii.gz", "mask.nii.gz", preset="pet")
    >>> result.rows[0]["status"]
    'ok'
    >>> result.save("features.csv")
    """
    check_jobs(jobs)
    suv = suv_kind(settings, overrides)
    scan, regions = read_case(image, mask, segments=segments, spacing=spacing, axes=axes, suv=suv, options=reading)
    resolved = Settings.load(preset, settings, overrides, scan)
    regions = with_roles(regions if choices(segments) else with_label(regions, resolved), roles or {})
    features = [column.name for column in plan(resolved).columns]
    other = other_image(scan, resolved, ct, pet)
    rows_wanted = len(regions) * (1 + sum(len(derived.names) for derived in resolved.derived))
    steps = sum(map(len, plan(resolved).steps.values())) * rows_wanted * (1 + COPIES if uncertainty else 1)
    done = count(1)

    def tick() -> None:
        if progress:
            progress(min(next(done), steps), steps)

    described = describe_image(scan, unit_under(resolved, scan))
    scan = at_resolution(scan, resolved)
    ignore = reading.ignore_frame_of_reference
    targets = identified_regions(
        scan, regions, resolved.components, ignore_frame_of_reference=ignore, derive=resolved, other=other
    )
    measurements = measure(targets, resolved, tick, jobs=jobs)
    errors = [row.error for row in measurements if row.error]
    for error in errors:
        if len(errors) == len(measurements) or not isinstance(error, RadiomicsError):
            raise error
    columns, shared = [*row_columns(resolved), *features], {"settings_hash": resolved.hash, "unit": described["unit"]}
    rows = [row.described() | row.features | shared for row in measurements]
    if uncertainty:
        columns += [f"{name}_sd" for name in features]
        deviations = standard_deviations(scan, regions, resolved, other, tick, jobs)
        for row, measured in zip(rows, measurements, strict=True):
            row |= {f"{name}_sd": sd for name, sd in deviations.get(measured.identity, {}).items() if name in row}
    files = files_by_role(scan, regions)
    return Result(
        columns,
        [{name: row.get(name) for name in columns} for row in rows],
        resolved,
        described,
        files | ({"other_image": other.files} if other else {}),
        measurements,
        scan.identifiers,
        [settings] if isinstance(settings, str | PathLike) else [],
        METHOD if uncertainty else None,
    )


def prepare(image: Image, region: Region, settings: Settings) -> Lesion:
    """The resampled, unfiltered lesion that ``extract`` measures, for drawing it or taking its matrices.

    Parameters
    ----------
    image, region
        As ``read_case`` gives them.
    settings
        If they split a segment, its largest part is taken.

    Examples
    --------
    >>> image, regions = read_case("pet.nii.gz", "mask.nii.gz")
    >>> prepare(image, regions[0], Settings.load("pet")).spacing.tolist()
    [2.0, 2.0, 2.0]
    """
    image = at_resolution(image, settings)
    scan = Scan(image, Settings.load(settings=settings, image=image))
    target = next(identified_regions(image, [region], settings.components, ignore_frame_of_reference=True))
    if target.error:
        raise target.error
    return next(lesions(scan, align(target.region, scan.image), {}))[1]


def other_image(image: Image, settings: Settings, ct: Any, pet: Any) -> Image | None:
    """The one that the derived regions need, if any."""
    channel = wanted_channel(image, settings)
    source = {"ct": ct, "pet": pet, None: None}[channel]
    return read_channel(source, channel) if channel and source is not None else None


def read_channel(source: Any, channel: str) -> Image:
    """A folder may hold the whole visit: its ``pet`` or ``ct`` is read."""
    is_folder = isinstance(source, str | PathLike) and Path(source).is_dir()
    return read_image(source, options=ReadOptions(series=channel.upper() if is_folder else None))


def unit_under(settings: Settings, image: Image) -> str:
    """An image that names no unit is taken to have that of the settings."""
    return image.unit or ("" if settings.unit == "any" else settings.unit)


def with_label(regions: list[Region], settings: Settings) -> list[Region]:
    """The regions that a PyRadiomics parameter file's ``label`` chooses; all of them if there is none."""
    label = settings.pyradiomics.label
    if label is None or settings.convention != "pyradiomics" or all(region.label is None for region in regions):
        return regions
    if label == 1 and len(regions) == 1:  # PyRadiomics' default, which stands for "the segment"
        return regions
    if chosen := [region for region in regions if region.label == label]:
        return chosen
    found = [region.label for region in regions]
    raise InputError(f"The settings ask for label {label}, but the mask has {found}.", code="no_such_label")


def with_roles(regions: list[Region], roles: Mapping[str, str]) -> list[Region]:
    names = [region.name for region in regions]
    for name in roles:
        if name not in names:
            raise InputError(f"A role is given for '{name}', which is not measured. {suggest(name, names)}")
    return [in_role(each, roles[each.name]) if each.name in roles else each for each in regions]
