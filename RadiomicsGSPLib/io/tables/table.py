"""A table as text, and the numbers in it."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ...core.errors import InputError, suggest
from .conventions import NUMBER

MISSING = frozenset(("", "na", "n/a", "#n/a", "nan", "null", "none"))
"""How R, Excel, pandas and databases write a missing number. In a column of text they stay text."""


def parse_number(text: str) -> float | None:
    """The number in a cell: NaN if it is missing, None if the cell holds something else."""
    text = text.replace("−", "-")
    if NUMBER.fullmatch(text):
        value = float(text)
        return value if math.isfinite(value) else None
    return math.nan if text.lower() in MISSING else None


@dataclass(frozen=True, eq=False)
class Table:
    """Every cell is text without surrounding blanks; decimal commas have become points."""

    path: Path
    columns: list[str]
    rows: list[dict[str, str]]
    lines: list[int]
    """Each row's line in the file or row in the worksheet, for messages."""
    provenance: dict[str, Any] = field(default_factory=dict)
    """The provenance file beside the table; empty if there is none."""

    def find(self, name: str) -> str | None:
        """The column of that name, in whichever case it is written, or None."""
        if name in self.columns:
            return name
        matches = [column for column in self.columns if column.casefold() == name.casefold()]
        if len(matches) > 1:
            raise InputError(f"{self.path}: '{name}' could be '{matches[0]}' or '{matches[1]}'. Rename one of them.")
        return matches[0] if matches else None

    def require(self, name: str) -> str:
        """As ``find``, for a column that must be there."""
        column = self.find(name)
        if column is None:
            raise InputError(f"{self.path} has no column '{name}'. {suggest(name, self.columns[:30] or [name])}")
        return column

    def texts(self, name: str) -> list[str]:
        column = self.require(name)
        return [row[column] for row in self.rows]

    def numbers(self, name: str) -> np.ndarray:
        """A column as floats, NaN where missing. Any other text is refused, with its lines."""
        texts = self.texts(name)
        values = [parse_number(text) for text in texts]
        wrong = [f"line {self.lines[i]} has '{texts[i]}'" for i, value in enumerate(values) if value is None]
        if wrong:
            more = f" and {len(wrong) - 5} more lines have text" if len(wrong) > 5 else ""
            raise InputError(
                f"{self.path}: column '{name}' must hold numbers, but {', '.join(wrong[:5])}{more}. "
                "Write plain numbers with one kind of decimal mark and no units or thousands separators, "
                "and leave missing ones empty."
            )
        return np.array(values, dtype=float)
