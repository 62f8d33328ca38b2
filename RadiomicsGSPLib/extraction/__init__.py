"""From an image and its segments to one row of features each."""

from .pipeline import extract, prepare
from .result import ROW_COLUMNS, Result

__all__ = ["ROW_COLUMNS", "Result", "extract", "prepare"]
