"""What an analysis gives back."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from .lesions import Lesions

if TYPE_CHECKING:
    from .predictor import Predictor


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """The tables of one analysis: ``study["icc"]`` is a DataFrame. ``report.write_report`` saves them with a page."""

    command: str
    lesions: Lesions
    """The rows that were analysed."""
    options: dict[str, Any]
    """The choices that were really used, defaults resolved."""
    tables: dict[str, pd.DataFrame]
    predictor: "Predictor | None" = None

    def __getitem__(self, name: str) -> pd.DataFrame:
        return self.tables[name]

    def __repr__(self) -> str:
        return f"<{self.command} of {self.lesions.table.path}: {', '.join(self.tables)}>"

    @property
    def notes(self) -> tuple[str, ...]:
        """What was left out or skipped, and why."""
        return self.lesions.notes
