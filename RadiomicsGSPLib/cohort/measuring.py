"""The work on one scan: read it once, measure every request, and sum up."""

import os
from dataclasses import replace
from functools import cache
from pathlib import Path

import msgspec

from ..core.errors import InputError, RadiomicsError
from ..core.image import Image, Region
from ..core.settings import Settings
from ..core.version import __version__
from ..extraction import ROW_COLUMNS, extract
from ..extraction.pipeline import with_label
from ..extraction.result import fingerprint
from ..io.dicom import is_dicom
from ..io.reading import read_case
from ..processing.alignment import align
from ..segmentation import jaccard
from .manifest import Request, Scan
from .recipe import Recipe
from .records import Outcome, Record, Row, failed_row, stamp
from .totals import Totals, totals
from .variants import lesions_of, perturbed, resegmented

Segment = tuple[Outcome, Request, Region]
"""One region of a mask, what was asked for it, and where its rows go."""


def measure(recipe: Recipe, scan: Scan) -> bytes:
    """The scan's ``Record``, encoded. Whatever goes wrong with a case becomes a failed row."""
    if recipe.version != __version__:
        raise InputError(f"A worker has RadiomicsGSP {__version__}, not {recipe.version}")
    return msgspec.msgpack.encode(_Measurement(recipe, scan).run())


class _Measurement:
    def __init__(self, recipe: Recipe, scan: Scan) -> None:
        self.recipe, self.scan = recipe, scan
        paths = {scan.image, *(request.mask for request in scan.requests)}
        self.record = Record([Outcome() for _ in scan.requests], {path: stamp(path) for path in paths}, final=True)
        self.images: dict[frozenset[str], Image] = {}
        self.read, self.fingerprint = cache(self._read), cache(fingerprint)

    def run(self) -> Record:
        groups: dict[tuple[str, str, str], tuple[Image, list[Segment]]] = {}
        unread = set()
        for request, outcome in zip(self.scan.requests, self.record.outcomes, strict=True):
            try:
                image, regions = self._open(request, outcome)
            except Exception as error:
                outcome.rows.append(self._failure(request.segment, error))
                self.record.final = False
                unread.add((request.method, request.reader))
                continue
            key = request.method, request.reader, image.provenance.get("series", "")
            groups.setdefault(key, (image, []))[1].extend((outcome, request, region) for region in regions)
        for (method, reader, _), (image, segments) in groups.items():
            self._measure_group(image, segments, complete=(method, reader) not in unread)
        self.images.clear()  # now, not when the garbage collector gets round to this object's cycle
        self.read.cache_clear()
        return self.record

    def _open(self, request: Request, outcome: Outcome) -> tuple[Image, list[Region]]:
        image, regions = self.read(request.mask, request.segment)
        settings = self.recipe.settings_for(image)
        files = {"image": image.files, "mask": tuple(dict.fromkeys(f for region in regions for f in region.files))}
        for paths in files.values():  # a header's data file, or the other slices of the one that was named
            for path in paths if len(paths) <= 2 else {path.parent for path in paths}:
                if str(path) not in self.record.stamps:
                    self.record.stamps[str(path)] = stamp(str(path))
        outcome.inputs = {role: self.fingerprint(paths) for role, paths in files.items() if paths}
        outcome.settings_hash = settings.hash
        unit = image.unit or settings.unit.removesuffix("any")
        outcome.image = {"unit": unit, "size": image.array.shape, "spacing": image.spacing.tolist(), **image.provenance}
        return image, regions if request.segment else with_label(regions, settings)

    def _read(self, mask: str, segment: str) -> tuple[Image, list[Region]]:
        if not self.scan.image or not mask:
            raise InputError(f"The manifest names no {'mask' if self.scan.image else 'image'}.")
        wanted = self._series_wanted(mask)
        self.images[wanted], regions = read_case(
            self.images.get(wanted, self.scan.image),
            mask,
            segments=[segment] if segment else (),
            suv=self.recipe.suv,
            options=self.scan.reading,
        )
        return self.images[wanted], regions

    def _series_wanted(self, mask: str) -> frozenset[str]:
        """In a folder of several series, each DICOM mask chooses its own."""
        choosing = len({request.mask for request in self.scan.requests}) > 1 and os.path.isdir(self.scan.image)
        if not choosing or not (os.path.isdir(mask) or (os.path.isfile(mask) and is_dicom(Path(mask)))):
            return frozenset()
        from ..io.dicom import masks

        return frozenset(masks.referenced_series(masks.open_mask(Path(mask))))

    def _measure_group(self, image: Image, segments: list[Segment], complete: bool) -> None:
        """The segments of one image, method and reader, which share their totals in each perturbed copy."""
        rows: list[list[Row]] = [[] for _ in segments]
        components = self.recipe.settings_for(image).components
        lesions, owners = [], []
        for index, (_, request, region) in enumerate(segments):
            try:
                given = align(region, image, ignore_frame_of_reference=self.scan.reading.ignore_frame_of_reference)
            except Exception as error:
                rows[index].append(self._failure(region.name, error))
                complete = complete and not region.mask.any()
                continue
            for part in lesions_of(image, given, components):
                try:
                    lesions.append((part, resegmented(image, part, request.method)))
                    owners.append(index)
                except Exception as error:
                    rows[index].append(self._failure(part.name, error))
                    complete = False
        for number in range(self.recipe.perturb + 1):
            made, sums = self._measure_copy(image, lesions, number)
            for index, row in zip(owners, made, strict=True):
                rows[index].append(_with_totals(row, sums if complete else None))
        for own, (outcome, _, _) in zip(rows, segments, strict=True):
            outcome.rows += own

    def _measure_copy(
        self, image: Image, lesions: list[tuple[Region, Region]], number: int
    ) -> tuple[list[Row], Totals | None]:
        """The row of each lesion, given as its mask and its segmentation, and the totals if none failed."""
        settings = self.recipe.settings_for(image)
        made, regions, patchwork = [], [], None
        for given, region in lesions:
            try:
                copy, region = perturbed(image, region, number, self.recipe.seed)
                made.append(_row(copy, region, settings, {"perturbation": number, "jaccard": jaccard(given, region)}))
            except Exception as error:
                made.append(self._failure(region.name, error, number))
                continue
            regions.append(region)
            patchwork = patchwork or copy
            # A copy is perturbed only round its own lesion, so the totals need a piece of each.
            if patchwork is not copy:
                box = region.box_in(copy)
                patchwork.array[box][region.mask] = copy.array[box][region.mask]
        if patchwork is None or len(regions) < len(lesions):
            return made, None
        return made, totals(replace(patchwork, unit=image.unit or settings.unit), regions)

    def _failure(self, segment: str, error: Exception, number: int = 0) -> Row:
        if isinstance(error, RadiomicsError):
            return failed_row(segment, error, number)
        self.record.final = False
        return failed_row(segment, f"Unexpected {type(error).__name__}: {error}", number)


def _row(image: Image, region: Region, settings: Settings, cells: dict[str, float]) -> Row:
    whole = msgspec.structs.replace(settings, components="all") if settings.components == "split" else settings
    result = extract(image, region, settings=whole, segments=[region.name])
    [row] = result.rows
    described = {name: row[name] for name in ROW_COLUMNS} | {"settings_hash": settings.hash} | cells
    return Row(described, [row[name] for name in result.columns[len(ROW_COLUMNS) :]])


def _with_totals(row: Row, sums: Totals | None) -> Row:
    if not row.features:
        return row
    return (
        Row(row.cells | sums, row.features) if sums else row.noting("no totals, as another segment of the scan failed")
    )
