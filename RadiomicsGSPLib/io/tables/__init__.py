"""Tables in CSV, XLSX and JSON, and the provenance file beside each."""

from .conventions import provenance_path
from .frames import TableSource, frame_files, open_table, with_provenance
from .reading import read_table
from .table import Table, parse_number
from .writing import json_bytes, table_files, table_paths, write_table

__all__ = [
    "Table",
    "TableSource",
    "frame_files",
    "json_bytes",
    "open_table",
    "parse_number",
    "provenance_path",
    "read_table",
    "table_files",
    "table_paths",
    "with_provenance",
    "write_table",
]
