"""From identified regions to their features and totals."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from ..core.errors import RadiomicsError
from ..core.helpers import Ahead
from ..core.identity import LESION, Identity
from ..core.memory import keep_freed_memory
from ..core.notes import NameOption, Note, Private, flag_codes, in_python, joined
from ..core.settings import Settings
from ..core.workers import one_thread
from ..features.burden import RATIOS, TOTALS
from ..features.catalogue import Plan
from ..features.evaluation import explain
from ..segmentation import jaccard
from .steps import Found, Steps
from .target import Target
from .totals import Burden

ROW_COLUMNS = (
    *("segment", "part", "region", "role", "status", "flags", "notes", "mask_method", "mask_threshold"),
    *("voxels", "components", "levels", *TOTALS, *RATIOS, "settings_hash", "unit"),
)
"""What precedes the features: ``voxels`` and ``components`` are the scan's own, ``levels`` the occupied ones."""
_NO_TOTALS = Note("no totals, as another lesion of the scan failed", code="no_totals")


def row_columns(*settings: Settings) -> list[str]:
    """``part`` is there only if segments are split, and ``region`` only if some are derived."""
    present = {
        "part": any(each.components == "split" for each in settings),
        "region": any(each.derived for each in settings),
    }
    return [name for name in ROW_COLUMNS if present.get(name, True)]


@dataclass
class Measurement:
    """One row, before it is worded."""

    identity: Identity
    source: int = 0
    """The place of its segment among the masks."""
    role: str = "lesion"
    cells: dict[str, Any] = field(default_factory=dict)
    """Counts and totals."""
    features: dict[str, float] = field(default_factory=dict)
    """Those that are defined."""
    notes: list[Note] = field(default_factory=list)
    """Of a failed row, the reason."""
    undefined: dict[str, Note] = field(default_factory=dict)
    """Why each of the other features has no value."""
    jaccard: float | None = None
    """Of the measured region and the given mask."""
    highest: float = math.nan
    """Of the region's values in the scan."""
    error: Exception | None = None

    def fail(self, error: Exception) -> "Measurement":
        self.error = error
        if isinstance(error, RadiomicsError):
            self.notes = [error.note]
        else:
            cause = Private(error, "the cause was shown during the run")
            self.notes = [Note("Unexpected {kind}: {cause}", code="unexpected", kind=type(error).__name__, cause=cause)]
        return self

    @property
    def is_empty(self) -> bool:
        """Whether it is a rim, core or habitat without voxels. It has no features, but nothing went wrong."""
        return isinstance(self.error, RadiomicsError) and self.error.code == "empty_region"

    def described(self, name_option: NameOption = in_python) -> dict[str, Any]:
        """The cells before the features, fit to be shared."""
        return {
            "segment": self.identity.label,
            **({"part": self.identity.part} if self.identity.part else {}),
            "region": self.identity.region,
            "role": self.role,
            "status": "failed" if self.error else "ok",
            "flags": flag_codes(self.notes),
            "notes": joined(self.notes, name_option, shared=True),
            "mask_method": "",
            **({"voxels": 0} if self.is_empty else {}),
            **self.cells,
        }


def measure(
    targets: Iterable[Target],
    settings: Settings,
    tick: Callable[[], None] = lambda: None,
    complete: bool = True,
    jobs: int | None = 1,
) -> list[Measurement]:
    """The rows of one scan's targets, by segment. The lesions of each copy share their totals.

    ``tick`` comes before each step, and may raise to cancel. Unless the masks are ``complete``, there are no totals.
    """
    keep_freed_memory()
    measurements: list[Measurement] = []
    burdens: dict[int, Burden] = {}
    spoiled: dict[int, bool] = defaultdict(lambda: not complete)
    for _, same_image in groupby(targets, lambda target: target.image):
        for target, row in _rows(list(same_image), settings, tick, jobs):
            measurements.append(row)
            number = row.identity.perturbation
            if row.identity.region != LESION:
                continue
            if row.error:
                spoiled[number] |= row.role == "lesion" and bool(target.given.mask.any())
                continue
            row.jaccard = 1.0 if target.whole is target.given else jaccard(target.given, target.whole, target.image)
            burden = burdens.setdefault(number, Burden(target.image.unit if settings.unit == "any" else settings.unit))
            if specks := burden.add(target.image, target.whole, row.identity.part):
                message = "lesion_count and dmax leave out {count} of its parts, which are stray specks"
                row.notes.append(Note(message, code="specks_not_counted", count=specks))
    sums = {number: burden.totals() for number, burden in burdens.items()}
    for row in (row for row in measurements if not row.error):
        number = row.identity.perturbation
        if spoiled[0] or spoiled[number]:
            row.notes.append(_NO_TOTALS)
        else:
            row.cells |= sums[number]
        if row.role == "lesion" and row.identity.region == LESION:
            row.cells |= burdens[number].ratios(row.highest)
    return sorted(measurements, key=lambda row: row.source)


def _rows(
    targets: list[Target], settings: Settings, tick: Callable[[], None], jobs: int | None
) -> list[tuple[Target, Measurement]]:
    """For targets that share their image."""
    rows = [Measurement(target.identity, target.source, target.given.role) for target in targets]
    sound = [(target, row) for target, row in zip(targets, rows, strict=True) if not target.error]
    work = Steps([target for target, _ in sound], settings)
    steps = [step for index in range(len(sound)) for step in work.of_target(index)]
    with one_thread(), Ahead(work, steps, jobs) as ahead:
        for place, own in groupby(range(len(steps)), lambda index: steps[index].target):
            row, found = sound[place][1], []
            for index in own:
                tick()
                try:
                    found.append(ahead(index))
                except Exception as error:
                    row.fail(error.with_traceback(None) if isinstance(error, RadiomicsError) else error)
                    break
            else:
                _fill(row, found, work.plan)
    return [
        (target, row.fail(target.error) if target.error else row) for target, row in zip(targets, rows, strict=True)
    ]


def _fill(row: Measurement, steps: list[Found], work: Plan) -> None:
    for found in steps:
        row.cells |= found.cells
        row.features |= found.features
        row.undefined |= found.undefined
    notes = dict.fromkeys(note for found in steps for note in found.notes)
    of_families = sorted({note for found in steps for note in found.family_notes}, key=str)
    row.notes, row.highest = [*notes, *of_families, *explain(row.undefined, work.columns)], steps[0].highest
