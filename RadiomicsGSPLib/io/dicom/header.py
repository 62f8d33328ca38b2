"""Attributes of a DICOM object as plain text and numbers, with refusals that name the tag."""

import hashlib
import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom.datadict import dictionary_VR
from pydicom.dataelem import RawDataElement
from pydicom.multival import MultiValue
from pydicom.tag import BaseTag, Tag

from ...core.errors import InputError
from ..volume import damaged, naming

Key = str | int
"""A keyword, or the number of a private tag."""

_AGAIN = "Export it again."
_UNDEFINED_LENGTH = 0xFFFFFFFF
_ASCII = ("CS", "DA", "DS", "DT", "IS", "TM", "UI")
_FUNCTIONAL_GROUPS = (
    "PlanePositionSequence",
    "PlaneOrientationSequence",
    "PixelMeasuresSequence",
    "PixelValueTransformationSequence",
    "FrameContentSequence",
    "SegmentIdentificationSequence",
)


@cache
def tag_of(key: Key) -> BaseTag:
    return Tag(key)


@cache
def _is_ascii(key: Key) -> bool:
    return isinstance(key, str) and dictionary_VR(key) in _ASCII


def named(key: Key) -> str:
    """As in ``PatientWeight (0010,1030)``."""
    tag = tag_of(key)
    return f"{key if isinstance(key, str) else 'private element'} ({tag.group:04X},{tag.element:04X})"


def pseudonym(identifier: str) -> str:
    return hashlib.sha256(f"RadiomicsGSP {identifier}".encode()).hexdigest()[:16]


@contextmanager
def parsing(path: Path) -> Iterator[None]:
    """pydicom parses on first use, fails in many ways on a damaged file, and warns of harmless deviations."""
    with naming(path), warnings.catch_warnings(action="ignore"):
        try:
            yield
        except (InputError, MemoryError, FileNotFoundError, PermissionError):
            raise
        except Exception as error:
            raise damaged(error) from error


class Header:
    """One file, sequence item or frame. An attribute is taken from the first of its data sets that has it."""

    def __init__(self, path: Path, *datasets: pydicom.Dataset, index: int = 0) -> None:
        self.path, self.datasets = path, datasets
        self.index = index
        """Which frame of its file this is."""

    @classmethod
    def read(cls, path: Path, only: Sequence[Key] | None = None) -> "Header":
        """Read everything, or ``only`` some attributes, of which long values stay on disk until they are used."""
        tags = only and [tag_of(key) for key in only]
        with parsing(path):
            dataset = pydicom.dcmread(str(path), force=True, specific_tags=tags, defer_size=only and 1024)  # type: ignore[arg-type]
        return cls(path, dataset)

    def has(self, key: Key) -> bool:
        return any(tag_of(key) in dataset for dataset in self.datasets)

    def _value(self, key: Key) -> Any:
        tag = tag_of(key)
        for dataset in self.datasets:
            if tag in dataset:
                break
        else:
            return None
        raw = dataset._dict[tag]  # get_item would convert it, at ten times the cost
        if isinstance(raw, RawDataElement) and raw.value is not None:
            if raw.length not in (len(raw.value), _UNDEFINED_LENGTH):
                raise InputError(f"{self.path}: {damaged(f'{named(key)} is incomplete')}")
            if _is_ascii(key):
                return raw.value
        with parsing(self.path):
            return dataset[tag].value

    def text(self, key: Key) -> str:
        """Empty if absent. Several values are separated by backslashes."""
        value = self._value(key)
        if isinstance(value, MultiValue):
            value = "\\".join(map(str, value))
        return (value.decode("latin-1") if isinstance(value, bytes) else str("" if value is None else value)).strip(
            " \0"
        )

    def number(self, key: Key, way_out: str = _AGAIN) -> float | None:
        """None if absent or empty."""
        text = self.text(key)
        if not text:
            return None
        try:
            if math.isfinite(value := float(text)):
                return value
        except ValueError:
            pass
        raise self.invalid(key, way_out)

    def integer(self, key: Key) -> int:
        value = self.number(key)
        if value is None or not value.is_integer():
            raise self.invalid(key)
        return int(value)

    def numbers(self, key: Key, count: int) -> np.ndarray:
        try:
            values = np.array(self.text(key).split("\\"), dtype=float)
        except ValueError:
            raise self.invalid(key) from None
        if len(values) != count or not (np.abs(values) < 1e9).all():
            raise self.invalid(key)
        return values

    def items(self, key: Key) -> list["Header"]:
        value = self._value(key)
        if value and not isinstance(value, pydicom.Sequence):
            raise self.invalid(key)
        return [Header(self.path, item) for item in value or ()]

    def frames(self) -> list["Header"]:
        """A header for each frame of an enhanced object, and otherwise this one."""
        items = self.items("PerFrameFunctionalGroupsSequence")
        if not items:
            return [self]
        if len(items) != self.integer("NumberOfFrames"):
            raise self.invalid("NumberOfFrames")
        shared = [group for item in self.items("SharedFunctionalGroupsSequence") for group in item._groups()]
        return [Header(self.path, *item._groups(), *shared, *self.datasets, index=n) for n, item in enumerate(items)]

    def _groups(self) -> list[pydicom.Dataset]:
        return [item.datasets[0] for key in _FUNCTIONAL_GROUPS for item in self.items(key)]

    def invalid(self, key: Key, way_out: str = _AGAIN) -> InputError:
        text = "" if self.has(key) and str(key).endswith("Sequence") else self.text(key)[:60]
        problem = f"has the unusable value {text!r}" if text else "is missing"
        return InputError(f"{self.path}: {named(key)} {problem}. {way_out}")


def check_same(headers: Sequence[Header], *keys: Key) -> None:
    """Refuse slices that disagree in what the whole series must share."""
    for key in keys:
        first = headers[0].text(key)
        for header in headers:
            if header.text(key) != first:
                raise disagreement(headers[0], header, key)


def disagreement(one: Header, other: Header, key: Key) -> InputError:
    return InputError(
        f"{other.path}: {named(key)} is {other.text(key)[:70]!r}, but {one.text(key)[:70]!r} in {one.path.name} of the "
        "same series. Remove the files that do not belong, or export the series again."
    )
