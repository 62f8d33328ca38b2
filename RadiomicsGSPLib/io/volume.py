"""What the readers of all formats share: size limits, time frames and the wording of failures."""

import math
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ..core.errors import InputError

MAX_VOXELS = 2**31
"""More than 1024 × 1024 × 2000, or 512 × 512 × 8000."""
SPACING_RANGE = (1e-5, 1e3)
"""Voxel sizes that can be meant, in mm."""
UNIT_KEY = "RadiomicsGSP_unit"
"""The header field in which our files keep their unit."""


@dataclass(frozen=True, eq=False)
class Volume:
    """A file's voxels, before they are taken for an image or for a mask."""

    array: np.ndarray
    """Indexed [i, j, k, n], where n counts time frames or the layers of a segmentation."""
    affine: np.ndarray
    header: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    files: tuple[Path, ...] = ()
    quantum: float = 0
    """The step between the values that the file can hold, if it stores scaled integers."""

    def frame(self, number: int | None) -> np.ndarray:
        chosen = self.array[..., frame_index(self.array.shape[3], number)]
        return chosen if self.array.shape[3] == 1 else chosen.copy(order="K")  # lets go of the other frames


def frame_index(count: int, number: int | None) -> int:
    """The index of the time frame that the user counts as ``number``."""
    if number is None and count > 1:
        raise InputError(f"It has {count} time frames. Choose one with --frame, from 1 to {count}.")
    if number is not None and number > count:
        raise InputError(f"There is no frame {number}: it has {count}. Change --frame.")
    return (number or 1) - 1


def check_size(shape: Sequence[int]) -> None:
    """Refuse a size from the header alone, before anything is allocated."""
    size = " × ".join(map(str, shape))
    if min(shape) < 1:
        raise InputError(f"Its size is {size} voxels. Export it again.")
    if math.prod(map(int, shape)) > MAX_VOXELS:
        raise InputError(f"Its size of {size} is past the limit of {MAX_VOXELS:,} voxels. Crop it, or export it again.")


def affine_from(directions: np.ndarray, spacing: Sequence[float] | np.ndarray, origin: np.ndarray) -> np.ndarray:
    """An affine from the unit vectors of the axes (columns), voxel sizes and the first voxel's centre."""
    low, high = SPACING_RANGE
    if not all(low <= size <= high for size in spacing):
        sizes = " × ".join(f"{size:g}" for size in spacing)
        raise InputError(f"Its voxels measure {sizes} mm, but must be {low:g} to {high:g} mm. Correct the spacing.")
    if not (np.abs(origin) < 1e9).all():
        raise InputError("Its position in space is not a usable number. Export it again.")
    affine = np.eye(4)
    affine[:3, :3], affine[:3, 3] = directions * np.asarray(spacing), origin
    return affine


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Put the name of what is being read before any refusal."""
    try:
        yield
    except InputError as error:
        if str(error).startswith((f"{source}:", f"{source}{os.sep}", f"{Path(str(source)).parent}{os.sep}")):
            raise  # it names this file already, one inside it, or a neighbour
        raise InputError(f"{source}: {error}") from error
    except MemoryError as error:
        raise InputError(f"{source}: It does not fit in this computer's memory. Crop it first.") from error
    except OSError as error:
        raise InputError(
            f"{error.filename or source}: It cannot be read ({error.strerror or error}). Check the path."
        ) from error


def damaged(cause: object) -> InputError:
    """The refusal for a failure inside a library; ITK puts the cause on the last line."""
    lines = str(cause).strip().splitlines() or [type(cause).__name__]
    reason = re.sub(r"^.*ERROR: (\w+\(\w+\): )?", "", lines[-1]).strip(" .")[:200]
    return InputError(f"The file is damaged or cut short ({reason}). Copy or export it again.")
