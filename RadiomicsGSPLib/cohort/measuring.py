"""The work on one scan: read it once, and measure every request."""

import os
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

import msgspec

from ..core.errors import InputError, RadiomicsError
from ..core.identity import LESION, MANUAL, Identity, overlap_column
from ..core.image import Image, Region
from ..core.settings import Settings
from ..extraction.deriving import check_other_image, wanted_channel
from ..extraction.measuring import measure
from ..extraction.pipeline import unit_under, with_label
from ..extraction.provenance import code_digest, describe_image, files_by_role, fingerprint, versions
from ..extraction.regions import Variation, identified_regions
from ..extraction.target import Target
from ..features.burden import RATIOS
from ..features.catalogue import plan
from ..io.dicom import is_dicom
from ..io.options import ReadOptions
from ..io.reading import read_case
from ..io.roles import in_role
from ..processing.alignment import align
from ..processing.resolution import at_resolution
from ..segmentation import jaccard
from .manifest import Case, MaskRequest
from .options import BatchOptions, usual_channel
from .quality.masks import doubts_about
from .records import Outcome, Record, Row, failed_row, row_of


def measure_case(options: BatchOptions, case: Case) -> bytes:
    """The scan's ``Record``, encoded. Whatever goes wrong with a case becomes a failed row."""
    if options.code != code_digest():
        raise InputError("A worker has other code of RadiomicsGSP than the process that started the batch")
    return msgspec.msgpack.encode(_CaseWork(options, case).run())


@dataclass
class _Group:
    """The segments that share their totals, and where the rows of each go."""

    image: Image
    settings: Settings
    segment_on: Image | None
    partner: Image | None
    regions: list[Region] = field(default_factory=list)
    outcomes: list[Outcome] = field(default_factory=list)


class _Contour(NamedTuple):
    method: str
    target: Target
    row: Row


def _compare_methods(contours: list[_Contour]) -> None:
    """Give each row of one lesion its overlap with the contour of each method."""
    if len({one.method for one in contours}) == len(contours):  # or else two segments have one name
        for own, other in product(contours, repeat=2):
            if other.method != MANUAL:
                overlap = jaccard(own.target.whole, other.target.whole, own.target.image)
                own.row.cells[overlap_column(other.method)] = overlap


def _shared_by_totals(request: MaskRequest) -> MaskRequest:
    return replace(request, mask="", segment="", role="")


def _checked(image: Image, region: Region, unit: str) -> Region:
    """With any doubts about where it lies. If it cannot be laid on the image at all, its row will say so."""
    with suppress(RadiomicsError):
        if region.role == "lesion":
            doubts = doubts_about(image, align(region, image, ignore_frame_of_reference=True), unit)
            return replace(region, notes=(*doubts, *region.notes))
    return region


class _CaseWork:
    def __init__(self, options: BatchOptions, case: Case) -> None:
        self.options, self.case = options, case
        self.record = Record([Outcome() for _ in case.requests], final=True, versions=versions())
        self.images: dict[tuple[str, frozenset[str]], Image] = {}
        self.others: dict[object, Image] = {}
        self.read, self.fingerprint, self.smoothed = cache(self._read), cache(fingerprint), cache(at_resolution)

    def run(self) -> Record:
        groups: dict[tuple[MaskRequest, str], _Group] = {}
        incomplete = set()
        for request, outcome in zip(self.case.requests, self.record.outcomes, strict=True):
            if request.excluded:
                outcome.rows.append(failed_row(request.segment, InputError("Excluded.", code="excluded")))
                continue
            try:
                image, regions, settings = self._open(request, outcome)
                other = self._other_image(request.segment_on, request.mask)
                partner = self._other_image(request.partner if wanted_channel(image, settings) else None, request.mask)
                if settings.derived:
                    check_other_image(image, partner, settings, self.case.reading.ignore_frame_of_reference)
            except Exception as error:
                outcome.rows.append(failed_row(request.segment, error))
                self.record.final = False
                if request.role in ("", "lesion"):
                    incomplete.add(_shared_by_totals(request))
                continue
            key = _shared_by_totals(request), image.identifiers.series_uid
            group = groups.setdefault(key, _Group(image, settings, other, partner))
            group.regions += regions
            group.outcomes += [outcome] * len(regions)
        contours: dict[object, list[_Contour]] = defaultdict(list)
        for (request, series), group in groups.items():
            for lesion, contour in self._measure(group, request.method, complete=request not in incomplete):
                contours[replace(request, method=""), series, lesion].append(contour)
        for same_lesion in contours.values():
            _compare_methods(same_lesion)
        self.images.clear()  # now, not when the garbage collector reaches this object's cycle
        self.others.clear()
        self.read.cache_clear()
        self.smoothed.cache_clear()
        return self.record

    def _open(self, request: MaskRequest, outcome: Outcome) -> tuple[Image, list[Region], Settings]:
        image, regions = self.read(request.mask, request.segment, self.options.suv[request.channel])
        files = files_by_role(image, regions)
        outcome.inputs = {role: self.fingerprint(paths) for role, paths in files.items() if paths}
        outcome.identifiers = image.identifiers
        outcome.channel, settings = self.options.for_image(image, request.channel)
        outcome.settings_hash = settings.hash
        outcome.image = describe_image(image, unit_under(settings, image))
        regions = regions if request.segment else with_label(regions, settings)
        if request.role:
            regions = [in_role(region, request.role) for region in regions]
        regions = [_checked(image, region, outcome.image["unit"]) for region in regions]
        return self.smoothed(image, settings), regions, settings

    def _other_image(self, named: tuple[str, ReadOptions] | None, mask: str) -> Image | None:
        if named and named not in self.others:
            self.others[named], _ = read_case(named[0], mask, suv=self.options.suv.get("pet", "SUV"), options=named[1])
        return self.others.get(named)

    def _read(self, mask: str, segment: str, suv: str) -> tuple[Image, list[Region]]:
        if not self.case.image or not mask:
            raise InputError(f"The manifest names no {'mask' if self.case.image else 'image'}.", code="no_file_named")
        key = suv, self._series_wanted(mask)
        self.images[key], regions = read_case(
            self.images.get(key, self.case.image),
            mask,
            segments=[segment] if segment else (),
            suv=suv,
            options=self.case.reading,
        )
        return self.images[key], regions

    def _series_wanted(self, mask: str) -> frozenset[str]:
        """In a folder of several series, each DICOM mask chooses its own."""
        choosing = len({request.mask for request in self.case.requests}) > 1 and os.path.isdir(self.case.image)
        if not choosing or not (os.path.isdir(mask) or (os.path.isfile(mask) and is_dicom(Path(mask)))):
            return frozenset()
        from ..io.dicom import masks

        return frozenset(masks.referenced_series(masks.open_mask(Path(mask))))

    def _measure(self, group: _Group, method: str, complete: bool) -> list[tuple[object, _Contour]]:
        """Add the group's rows. Returns its unperturbed contours, each with what tells its lesion from others."""
        options, settings = self.options, group.settings
        targets = identified_regions(
            group.image,
            group.regions,
            settings.components,
            Variation(method, range(options.perturb + 1), options.perturbation, options.seed, group.segment_on),
            ignore_frame_of_reference=self.case.reading.ignore_frame_of_reference,
            derive=settings,
            other=group.partner,
        )
        features = [column.name for column in plan(settings).columns]
        originals: dict[tuple[int, Identity], Target] = {}

        def remembered(target: Target) -> Target:
            if not target.identity.perturbation and target.identity.region == LESION:
                originals[target.source, target.identity] = target
            return target

        contours: list[tuple[object, _Contour]] = []
        for measurement in measure(map(remembered, targets), settings, complete=complete):
            outcome = group.outcomes[measurement.source]
            if usual_channel(outcome.channel) == "mr":  # its file may not say so
                measurement.cells |= dict.fromkeys(("total_mtv", *RATIOS))
            outcome.rows.append(row_of(measurement, features))
            if measurement.error and not isinstance(measurement.error, RadiomicsError):
                self.record.final = False
            if not measurement.error and (target := originals.get((measurement.source, measurement.identity))):
                lesion = str(outcome.inputs.get("mask")), target.identity.label
                contours.append((lesion, _Contour(method, target, outcome.rows[-1])))
        return contours
