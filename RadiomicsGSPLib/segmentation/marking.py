"""The segments of one scan, built up by points in turn, as a reader would with the mouse."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

import numpy as np

from ..core.errors import InputError, suggest
from ..core.geometry import affine_of_box, to_world
from ..core.image import Image, Region
from ..core.notes import Note
from .editing import add_part, merge_lesions, remove_part, split_lesion
from .lesion import segment
from .placing import Point, covered, holds, voxel_at
from .voxels import box_of
from .whole_body import Findings, findings


@dataclass
class Marking:
    """A step that fails is noted in ``failures``, and changes nothing."""

    image: Image
    method: str
    options: dict[str, Any]
    """For ``segment``."""
    regions: list[Region] = field(default_factory=list)
    excluded: Sequence[Region] = ()
    failures: list[tuple[str, Note]] = field(default_factory=list)

    @contextmanager
    def attempt(self, what: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.failures.append((what, error.note))

    def find_all(self, min_volume: float, reference: Region | None, refine: str | None) -> Findings:
        """Later points then use ``refine``, or else the threshold that found these."""
        found = findings(self.image, self.method, min_volume, self._taken(), reference, refine)
        self.regions += [
            replace(each, name=name) for each, name in zip(found.lesions, self._free_names(), strict=False)
        ]
        self.method = refine or (f"suv{found.threshold:.6f}" if self.method == "liver" else self.method)
        return found

    def within(self, rough: Region, name: str) -> None:
        """The result has the rough region's role. A reference is kept as it is."""
        with self.attempt(name):
            found = rough
            if rough.role != "reference":
                found = segment(self.image, self.method, within=rough, avoid=self.excluded, **self.options)
            self.regions.append(replace(found, name=name, role=rough.role))

    def click(self, points: Sequence[Point], within: Region | None = None) -> None:
        """A new lesion for each point, unless it repeats another. No lesion takes the point of another."""

        def lesion_at(point: Point, avoid: Sequence[Region]) -> Region:
            return segment(self.image, self.method, point, within, avoid=[*self._taken(), *avoid], **self.options)

        alone: dict[str, Region] = {}
        seeds: dict[str, Region] = {}
        named = dict(zip(self._free_names(), points, strict=False))
        for name, point in named.items():
            with self.attempt(name):
                lesion, voxel = lesion_at(point, ()), box_of(voxel_at(self.image, point))
                for other, earlier in alone.items():
                    repeats = covered([earlier], self.image, lesion.box_in(self.image))[lesion.mask].mean() > 0.5
                    if repeats or seeds[other].box_in(self.image) == voxel:
                        raise InputError("It is the same lesion as {other}.", code="already_segmented", other=other)
                alone[name] = lesion
                seeds[name] = Region(name, np.ones((1, 1, 1), bool), affine_of_box(self.image.affine, voxel))
        for name, lesion in alone.items():
            with self.attempt(name):
                if len(alone) > 1:
                    lesion = lesion_at(named[name], [seed for other, seed in seeds.items() if other != name])
                self.regions.append(replace(lesion, name=name))

    def add(self, point: Point) -> None:
        """To the nearest lesion."""

        def distance(lesion: Region) -> float:
            return float(np.linalg.norm(to_world(lesion.affine, np.argwhere(lesion.mask)) - point, axis=1).min())

        with self.attempt(_named("the part to add", point)):
            if not (lesions := self._lesions()):
                raise InputError("There is no lesion to add it to.", code="no_segment")
            lesion = min(lesions, key=distance)
            others = [region for region in self._taken() if region is not lesion]
            self._swap(lesion, add_part(self.image, lesion, point, self.method, avoid=others, **self.options))

    def remove(self, point: Point) -> None:
        with self.attempt(_named("the part to remove", point)):
            lesion = self._lesion_at(point)
            self._swap(lesion, remove_part(self.image, lesion, point))

    def split(self, point: Point) -> None:
        with self.attempt(_named("the split", point)):
            lesion = self._lesion_at(point)
            rest, part = split_lesion(self.image, lesion, point)
            self._swap(lesion, rest, replace(part, name=next(self._free_names())))

    def drop(self, point: Point) -> None:
        with self.attempt(_named("the lesion to drop", point)):
            self._swap(self._lesion_at(point))

    def merge(self, names: Sequence[str]) -> None:
        with self.attempt(f"the merge of {' and '.join(names)}"):
            known = {region.name: region for region in self.regions}
            if missing := [name for name in names if name not in known]:
                raise InputError(f"There is no segment '{missing[0]}'. {suggest(missing[0], known)}")
            first, *others = (known[name] for name in dict.fromkeys(names))
            self._swap(first, merge_lesions(self.image, [first, *others]))
            for other in others:
                self._swap(other)

    def _lesions(self) -> list[Region]:
        return [region for region in self.regions if region.role == "lesion" and region.mask.any()]

    def _taken(self) -> list[Region]:
        return [*self._lesions(), *self.excluded]

    def _lesion_at(self, point: Point) -> Region:
        voxel = voxel_at(self.image, point)
        for lesion in self._lesions():
            if holds([lesion], self.image, voxel):
                return lesion
        raise InputError("The point lies in no lesion.", code="point_outside")

    def _swap(self, old: Region, *new: Region) -> None:
        place = self.regions.index(old)
        self.regions[place : place + 1] = new

    def _free_names(self) -> Iterator[str]:
        used = {region.name for region in self.regions}
        return (name for number in count(1) if (name := f"Lesion {number}") not in used)


def _named(what: str, point: Point) -> str:
    return f"{what} at LPS ({', '.join(f'{x:g}' for x in point)})"
