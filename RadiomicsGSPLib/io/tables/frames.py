"""Tables that are pandas DataFrames. pandas is never imported here: whoever has a DataFrame has imported it."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from ...core.errors import InputError
from ..outputs import Content
from .conventions import PROVENANCE
from .reading import read_table
from .table import Table
from .writing import table_files

if TYPE_CHECKING:
    import pandas

TableSource: TypeAlias = "str | PathLike[str] | Table | pandas.DataFrame"


class _Shared(dict):
    """pandas copies ``attrs`` deeply at every step, which would make a described frame slow."""

    def __deepcopy__(self, memo: object) -> Self:
        return self


def with_provenance(frame: "pandas.DataFrame", provenance: Mapping[str, Any]) -> "pandas.DataFrame":
    frame.attrs["provenance"] = _Shared(PROVENANCE.stamped(dict(provenance)))
    return frame


def frame_files(
    path: str | Path, frame: "pandas.DataFrame", provenance: Mapping[str, Any] | None = None
) -> list[tuple[Path, Content]]:
    """As ``table_files``, for a DataFrame."""
    columns = list(frame.columns)
    rows = (dict(zip(columns, cells, strict=True)) for cells in frame.astype(object).to_numpy(na_value=None))
    return table_files(path, columns, rows, provenance)


def open_table(source: TableSource, required: Sequence[str] = ()) -> Table:
    """A file or a DataFrame as a ``Table``. A DataFrame's lines are counted as if it had been saved."""
    if isinstance(source, str | PathLike):
        return read_table(Path(source), required)
    table = source if isinstance(source, Table) else _from_frame(source)
    for name in required:
        table.require(name)
    return table


def _from_frame(frame: "pandas.DataFrame") -> Table:
    if not hasattr(frame, "notna") or not hasattr(frame, "columns"):
        raise InputError(f"A {type(frame).__name__} is not a table. Give a file's path or a pandas DataFrame.")
    provenance = frame.attrs.get("provenance")
    frame = frame.reset_index() if any(frame.index.names) else frame
    columns = [str(column).strip() for column in frame.columns]
    if len(set(columns)) < len(columns):
        raise InputError("The DataFrame has several columns of one name. Rename or remove all but one.")
    cells = frame.astype(object).where(frame.notna(), "").to_numpy()
    rows = [{column: str(cell).strip() for column, cell in zip(columns, row, strict=True)} for row in cells]
    described = PROVENANCE.current(dict(provenance), "The DataFrame") if isinstance(provenance, dict) else {}
    return Table(Path("DataFrame"), columns, rows, list(range(2, len(rows) + 2)), described)
