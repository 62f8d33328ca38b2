"""Which columns have a map, and in which window."""

from collections.abc import Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase

import numpy as np

from ..core.errors import SettingsError
from ..core.notes import Note, Option
from ..core.settings import Settings
from ..core.settings.maps import MAX_RADIUS
from ..core.text import listing
from .catalogue import Column, plan
from .fractal.boxes import box_widths
from .windows import MappedSet, is_flat

_MAPPED = "Maps exist for the families statistics, histogram, glcm, glrlm, glszm, gldzm, ngtdm, ngldm and fractal."


def mappable(settings: Settings) -> list[str]:
    """The names of the columns that have a map."""
    return [column.name for column in plan(settings).columns if isinstance(column.source, MappedSet)]


def chosen_radii(settings: Settings, patterns: Sequence[str], spacing: np.ndarray) -> tuple[dict[str, int], list[Note]]:
    """The radius of each column that is to be mapped, and notes on those that are left out."""
    columns, radius = plan(settings).columns, settings.maps.radius
    radii = dict.fromkeys(mappable(settings), radius or 1)
    unfit: dict[str, Note] = {}
    own = settings_by_image(settings)
    for column in columns:
        if column.name in radii:
            least, usual = _radii_needed(column, own[column.image], spacing)
            radii[column.name] = radius or usual
            if radii[column.name] < least:
                unfit[column.name] = _too_small(column.family, least)
    matched: set[str] = set()
    for pattern in patterns or ["*"]:
        names = [column.name for column in columns if _matches(column, pattern)]
        if not names:
            raise _no_such_column(pattern, columns)
        if radii.keys().isdisjoint(names):
            raise SettingsError(f"There is no map of {listing(names, 3)}. {_MAPPED}", code="not_mappable")
        if (wanted := radii.keys() & names) <= unfit.keys():
            raise SettingsError(unfit[min(wanted)])
        matched |= wanted
    notes = [note for name, note in unfit.items() if name in matched]
    return {name: far for name, far in radii.items() if name in matched - unfit.keys()}, list(dict.fromkeys(notes))


def settings_by_image(settings: Settings) -> dict[str, Settings]:
    filtered = {name: settings.for_images_of(response.spec) for name, response in plan(settings).responses.items()}
    return {"original": settings} | filtered


def visits(family: str, radius: int, settings: Settings) -> int:
    """The work of one window: its voxels, once for each direction that has a matrix."""
    directions = {"glcm": settings.texture.directions, "glrlm": 13}.get(family, 1)
    return directions * (2 * radius + 1) ** (2 if is_flat(settings) else 3)


def _matches(column: Column, pattern: str) -> bool:
    return fnmatchcase(column.name, pattern) or fnmatchcase(column.name, f"{column.image}_{pattern}")


def _no_such_column(pattern: str, columns: list[Column]) -> SettingsError:
    names = [f"{column.group}_*" for column in columns if isinstance(column.source, MappedSet)]
    names += [name for column in columns for name in (column.name, column.name.removeprefix(f"{column.image}_"))]
    nearest = get_close_matches(pattern, set(names), n=1)
    hint = f"Did you mean '{nearest[0]}'?" if nearest else "Give a column's name, or a pattern such as glcm_*."
    return SettingsError(f"No column of these settings matches '{pattern}'. {hint}", code="no_such_column")


def _radii_needed(column: Column, settings: Settings, spacing: np.ndarray) -> tuple[int, int]:
    """The least radius at which a column can have a value, and the radius that it gets by default.

    For fractal, the default window holds the largest box twice, so that a window at the lesion's edge holds it once.
    For gldzm, all but the centre of a window of radius 1 lie at its edge, so the default is larger.
    """
    if column.family == "fractal":
        widths = box_widths(settings, spacing, settings.fractal.sides[-1])
        least, usual = (int(np.ceil(((n * widths.prod()) ** (1 / settings.dimensions) - 1) / 2 - 1e-9)) for n in (1, 2))
        return least, min(max(usual, 1), MAX_RADIUS)
    if column.family in ("glcm", "ngtdm", "ngldm"):
        texture = settings.texture
        nearest = min(texture.shells, default=texture.distance if column.family == "glcm" else 1)
        return (nearest + 1) // 2, ((nearest if settings.convention == "pyradiomics" else texture.reach) + 1) // 2
    return 1, 3 if column.family == "gldzm" else 1


def _too_small(family: str, least: int) -> Note:
    if least > MAX_RADIUS:
        message = "There is no map of fractal: its largest box needs a radius of {least}, and the limit is {limit}. "
        return Note(message + "Choose smaller fractal.scales.", code="small_window", least=least, limit=MAX_RADIUS)
    return Note(
        "There is no map of {family}, as the window is too small for its {what}. It needs at least {radius}.",
        code="small_window",
        family=family,
        what="largest box" if family == "fractal" else "neighbours",
        radius=Option("radius", least),
    )
