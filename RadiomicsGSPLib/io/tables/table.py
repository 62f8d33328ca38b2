"""A table as text, and the numbers in it."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ...core.errors import InputError, suggest
from ...core.notes import Private
from .conventions import NUMBER

MISSING = frozenset(("", "na", "n/a", "#n/a", "nan", "null", "none"))
"""How R, Excel, pandas and databases write a missing number. In a column of text they stay text."""
_PLAIN = re.compile(r"[0-9.eE+-]*")
_COMMA_NUMBER = re.compile(r"[+-]?[0-9]*,[0-9]+([eE][+-]?[0-9]+)?")
_GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
"""As in 1,234 and 1.234, whose mark may also separate thousands."""


def parse_number(text: str, decimal_comma: bool = False) -> float | None:
    """The number in a cell: NaN if it is missing, None if the cell holds something else.

    ``4,7`` has one meaning. ``1,234`` is a number only among decimal commas, and ``1.234`` only elsewhere.

    >>> parse_number("4,7"), parse_number("1,234"), parse_number("1,234", decimal_comma=True)
    (4.7, None, 1.234)
    """
    text = text.replace("−", "-")
    if ("." if decimal_comma else ",") in text and _GROUPED.fullmatch(text):
        return None
    if NUMBER.fullmatch(text) or _COMMA_NUMBER.fullmatch(text):
        value = float(text.replace(",", "."))
        return value if math.isfinite(value) else None
    return math.nan if text.lower() in MISSING else None


def _decimal_marks(cells: Iterable[str]) -> set[str]:
    """The marks in a column of numbers that cannot be thousands separators. A column of text shows none."""
    marks = set()
    for cell in cells:
        cell = cell.replace("−", "-")
        if not (NUMBER.fullmatch(cell) or _COMMA_NUMBER.fullmatch(cell) or cell.lower() in MISSING):
            return set()
        if not _GROUPED.fullmatch(cell):
            marks |= {".", ","}.intersection(cell)
    return marks


@dataclass(frozen=True, eq=False)
class Table:
    """Every cell is its text, without surrounding blanks. ``number`` and ``numbers`` read the numbers in it."""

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
            raise InputError(
                "{path}: '{name}' could be '{first}' or '{second}'. Rename one of them.",
                code="column_twice",
                path=self.path,
                name=name,
                first=matches[0],
                second=matches[1],
            )
        return matches[0] if matches else None

    def require(self, name: str) -> str:
        """As ``find``, for a column that must be there."""
        column = self.find(name)
        if column is None:
            raise InputError(
                "{path} has no column '{name}'. {hint}",
                code="no_such_column",
                path=self.path,
                name=name,
                hint=suggest(name, self.columns[:30] or [name]),
            )
        return column

    def texts(self, name: str) -> list[str]:
        column = self.require(name)
        return [row[column] for row in self.rows]

    def number(self, text: str) -> float | None:
        """As ``parse_number``, for a cell of this table."""
        return parse_number(text, bool(_GROUPED.fullmatch(text.replace("−", "-"))) and self.has_decimal_commas)

    def numbers(self, name: str) -> np.ndarray:
        """A column as floats, NaN where missing. Any other text is refused, with its lines."""
        texts = self.texts(name)
        whole = "".join(texts)
        if _PLAIN.fullmatch(whole) and not ("." in whole and self.has_decimal_commas):
            with suppress(ValueError):  # of these characters, float takes just what parse_number does
                if not np.isinf(plain := np.array([float(text or "nan") for text in texts])).any():
                    return plain
        marks = _decimal_marks(texts) if "," in whole else set()
        if "," in marks:
            values = [None if "." in text else parse_number(text, decimal_comma=True) for text in texts]
        else:
            decimal_comma = ("," in whole or "." in whole) and self.has_decimal_commas
            values = [parse_number(text, decimal_comma) for text in texts]
        wrong = [f"line {self.lines[i]} has '{texts[i]}'" for i, value in enumerate(values) if value is None]
        if wrong:
            raise InputError(
                "{path}: column '{name}' must hold numbers, but {cells}{more}. Write plain numbers with one kind of "
                "decimal mark and no units or thousands separators, and leave missing ones empty.",
                code="not_a_number",
                path=self.path,
                name=name,
                cells=Private(", ".join(wrong[:5]), "some lines have text"),
                more=f" and {len(wrong) - 5} more lines have text" if len(wrong) > 5 else "",
            )
        return np.array(values, dtype=float)

    @cached_property
    def has_decimal_commas(self) -> bool:
        """Whether some column shows that it has, and none shows a decimal point. Our own tables have points."""
        if self.provenance:
            return False
        found: set[str] = set()
        for column in self.columns:
            found |= _decimal_marks(row[column] for row in self.rows)
            if "." in found:
                return False
        return "," in found
