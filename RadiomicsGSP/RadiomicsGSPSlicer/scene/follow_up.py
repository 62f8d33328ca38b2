"""Comparing the scan on screen with a baseline that was kept. Alignment, matching and PERCIST are the library's."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from RadiomicsGSPLib.core.errors import InputError
from RadiomicsGSPLib.core.image import Image
from RadiomicsGSPLib.core.notes import Flag, Option
from RadiomicsGSPLib.io.options import ReadOptions

from . import origins, segments, space, storage, views, volumes, windows
from .lesions import Lesions
from .segmenting import Segmenting
from .space import Node
from .words import tr as _

if TYPE_CHECKING:
    from RadiomicsGSPLib.followup import Response

_PET, _SEGMENTS, _TRANSFORM = "baseline.pet", "baseline.segments", "baseline.transform"
_CORRECTIONS = "patient.matches"
_OTHER_PATIENT = Flag("The two scans name different patients in their headers.", code="other_patient")


class FollowUp(Segmenting):
    _compared: tuple[Any, "Response | None"] = (None, None)

    @property
    def baseline(self) -> Lesions | None:
        """The copy that ``keep_baseline`` made. It stays when the next scan is loaded, and is saved with the scene."""
        nodes = [*storage.owned(self.scene, _SEGMENTS), *storage.owned(self.scene, _PET)]
        return Lesions(*nodes) if len(nodes) == 2 else None

    def keep_baseline(self) -> None:
        """Keep the PET and its shown segments as the baseline, in place of an earlier one."""
        pet = self.volume("pet")
        regions = self.shown_regions(self.lesions.node, pet)
        if not any(region.role == "lesion" for region in regions):
            raise InputError(_("The baseline has no lesion yet. Outline its lesions and the liver under Segments."))
        self.forget_baseline()
        copy = storage.own(self.scene, _PET, "vtkMRMLScalarVolumeNode", "Baseline PET")
        own = {name: copy.GetAttribute(name) for name in copy.GetAttributeNames()}
        copy.CopyContent(pet)
        for name, text in own.items():
            copy.SetAttribute(name, text)
        copy.radiomics_identifiers = origins.identifiers_of(pet)
        origins.remember_files(copy, origins.files_of(pet, self._file_of))
        node = segments.lay_on(storage.own(self.scene, _SEGMENTS, "vtkMRMLSegmentationNode", "Baseline"), copy)
        node.SetDisplayVisibility(False)
        segments.add_regions(node, regions, copy)

    def forget_baseline(self) -> None:
        self._compared = (None, None)
        storage.disown(self.scene, "baseline.")

    def comparison(self, reading: ReadOptions, ignore_dates: bool = False) -> Callable[[], Callable[[], "Response"]]:
        """``compare_with_baseline`` in two halves: one for a thread, which gives the one that ends it in the scene."""
        from RadiomicsGSPLib.followup import compare_scans

        if (baseline := self.baseline) is None:
            raise InputError(_("There is no baseline. Load the earlier scan, outline it, and keep it as the baseline."))
        pet, stamp = self.volume("pet"), self._follow_up_stamp()
        images = [_with_body(volumes.image_of(each), reading) for each in (baseline.volume, pet)]
        if origins.of_different_patients((baseline.volume, pet)):  # a reopened scene knows only the pseudonyms
            if not reading.ignore_patient_id:
                message = "The baseline is of another patient ID. If they were anonymised apart, give {option}."
                raise InputError(message, code="other_patient", option=Option("ignore_patient_id", True))
            images[1] = replace(images[1], notes=(*images[1].notes, _OTHER_PATIENT))
        earlier = self.shown_regions(baseline.node, baseline.volume)
        scans = images[0], earlier, images[1], self.shown_regions(self.lesions.node, pet)
        return lambda: partial(self._keep, stamp, compare_scans(*scans, reading=reading, ignore_dates=ignore_dates))

    def compare_with_baseline(self, reading: ReadOptions | None = None, *, ignore_dates: bool = False) -> "Response":
        """Align the PET with the baseline, match their lesions, and propose a category by PERCIST.

        Parameters
        ----------
        reading
            May give the patient's ``height`` and ``sex``, a ``weight`` for scans without one, or ``ignore_patient_id``.
        ignore_dates
            Accept a scan that is dated before the baseline.
        """
        return self.comparison(reading or ReadOptions(), ignore_dates)()()

    def _keep(self, stamp: Any, response: "Response") -> "Response":
        """An earlier correction holds for as long as its lesions have the same voxels, whatever their names."""
        names = [{digest: name for name, digest in side.items()} for side in _digests(response)]
        for steps in self.state.record(_CORRECTIONS).get("corrections", []):
            with suppress(KeyError):
                named = [[[names[side][digest] for digest in step[side]] for side in (0, 1)] for step in steps]
                for before, after in named:
                    response = response.rematched(before, after)
        self._compared = (stamp, response)
        return response

    def _follow_up_stamp(self) -> Any:
        baseline = self.baseline
        if not (baseline and self.pet and self.segmentation):
            return None
        return baseline.node.GetID(), self.lesions.listing()

    @property
    def response(self) -> "Response | None":
        """The last comparison; None once a segment, the scan or the baseline has changed."""
        stamp, response = self._compared
        if response is not None and stamp != self._follow_up_stamp():
            self._compared = (None, None)
        return self._compared[1]

    def _current_response(self) -> "Response":
        if (response := self.response) is None:
            raise InputError(_("The scans have not been compared since their last change. Compare them first."))
        return response

    def rematch(self, baseline: Sequence[str], followup: Sequence[str]) -> "Response":
        """Say that some lesions are the same disease. The correction is saved with the scene.

        Parameters
        ----------
        baseline, followup
            Names, as in ``response.matches``. If one side is empty, the others are gone or new.
        """
        return self._correct((baseline, followup))

    def _correct(self, *steps: tuple[Sequence[str], Sequence[str]]) -> "Response":
        response = self._current_response()
        scans, digests, stored = (response.baseline, response.followup), _digests(response), []
        for step in steps:
            response = response.rematched(*step)
            parts = [[part for name in step[side] for part in scans[side].named(name, "scan")] for side in (0, 1)]
            stored.append([[digests[side][part] for part in parts[side]] for side in (0, 1)])
        self.state.update(_CORRECTIONS, corrections=[*self.state.record(_CORRECTIONS).get("corrections", []), stored])
        self._compared = (self._compared[0], response)
        return response

    def join_matches(self, rows: Sequence[int]) -> None:
        """Make one match of several, which are counted from 0."""
        matches = [self._current_response().matches[row] for row in rows]
        before = [name for match in matches for name in match.baseline]
        after = [name for match in matches for name in match.followup]
        if len(matches) < 2 or not (before and after):
            raise InputError(_("Select two or more rows, which together have lesions of both scans."))
        self.rematch(before, after)

    def separate_matches(self, rows: Sequence[int]) -> None:
        """Make the lesions of some matches gone and new."""
        for match in [self._current_response().matches[row] for row in rows]:
            if match.baseline and match.followup:
                self._correct((match.baseline, ()), ((), match.followup))

    def forget_corrections(self) -> None:
        from RadiomicsGSPLib.followup import Response

        response = self._current_response()
        self.state.store(_CORRECTIONS, {})
        self._compared = (self._compared[0], Response(response.pair, (), response.inputs))

    def save_response(self, folder: str | Path, *, overwrite: bool = False) -> Path:
        """Write the page and the tables of the last comparison, and give the page's path.

        Parameters
        ----------
        folder
            As for ``response``.
        overwrite
            Replace files even if they are not an unchanged output of this method.
        """
        return self.response_to_save().write(folder, overwrite=overwrite)

    def response_to_save(self) -> "Response":
        """It knows every file that must not be written over."""
        response = self._current_response()
        response.inputs = list(self.inputs())
        return response

    def show_baseline(self, wanted: bool) -> None:
        """Put the baseline, aligned, in place of the PET in the slices; or bring the PET back."""
        if (baseline := self.baseline) is None or not (wanted or baseline.node.GetDisplayVisibility()):
            return
        if wanted:
            _lay_over(baseline, self.pet, self._current_response().transform)
        baseline.node.SetDisplayVisibility(wanted)
        if self.segmentation:
            self.segmentation.SetDisplayVisibility(not wanted)
        views.show_images(self.scene, baseline.volume if wanted else self.pet, self.ct)


def _with_body(image: Image, reading: ReadOptions) -> Image:
    """A scan keeps its own weight, which may differ from the other's, and on which its SUV rests."""
    from RadiomicsGSPLib.io.body import body_of, with_body

    return with_body(image, replace(reading, weight=None) if body_of(image)[0] else reading)


def _lay_over(baseline: Lesions, pet: Node, matrix: np.ndarray) -> None:
    transform = storage.own(pet.GetScene(), _TRANSFORM, "vtkMRMLLinearTransformNode", "Baseline to follow-up")
    transform.SetMatrixTransformToParent(space.matrix_of(matrix @ space.FLIP))
    transform.SetAndObserveTransformNodeID(pet.GetTransformNodeID())
    for node in (baseline.volume, baseline.node):
        node.SetAndObserveTransformNodeID(transform.GetID())
    like = pet.GetDisplayNode()
    windows.set_window(baseline.volume, like.GetWindow(), like.GetLevel())
    baseline.volume.GetDisplayNode().SetAndObserveColorNodeID(like.GetColorNodeID())
    baseline.colour_by_role()


def _digests(response: "Response") -> list[dict[str, str]]:
    """Of each lesion by name, for the baseline and the follow-up."""
    scans = response.baseline, response.followup
    return [{name: segments.digest(each.region) for name, each in scan.lesions.items()} for scan in scans]
