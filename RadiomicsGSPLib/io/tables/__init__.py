"""Tables in CSV, XLSX and JSON, and the provenance file beside each."""

from .conventions import provenance_path
from .reading import read_table
from .table import Table, parse_number
from .writing import check_table_path, write_table

__all__ = ["Table", "check_table_path", "parse_number", "provenance_path", "read_table", "write_table"]
