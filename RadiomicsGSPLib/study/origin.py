"""What a table records about how each row was extracted."""

import re
from ast import literal_eval

import pandas as pd

from ..io.tables import Table

_PYRADIOMICS = ("diagnostics_configuration_settings", "diagnostics_configuration_enabledimagetypes")
_PER_CASE = {
    *("label", "label_channel", "additionalInfo"),
    *("correctMask", "geometryTolerance", "minimumROIDimensions", "minimumROISize"),
}
"""PyRadiomics' settings that choose or admit a mask, and play no part in measuring it."""


def is_ours(table: Table) -> bool:
    return table.find("settings_hash") is not None


def recorded_settings(table: Table) -> pd.DataFrame:
    """Text that must agree for rows to be comparable: our hash, and each of PyRadiomics' settings as COLUMN:KEY."""
    parts = [pd.DataFrame({"settings_hash": table.texts("settings_hash")} if is_ours(table) else {})]
    for column in table.columns:
        if column.casefold().endswith(_PYRADIOMICS):
            parsed = {text: _parse(column, text) for text in set(table.texts(column))}
            parts.append(pd.DataFrame([parsed[text] for text in table.texts(column)]))
    return pd.concat(parts, axis=1).reindex(range(len(table.rows))).fillna("")


def _parse(column: str, text: str) -> dict[str, str]:
    try:
        settings = pd.json_normalize(dict(literal_eval(text))).astype(object).to_dict("records")
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return {column: text}
    pairs = (pair for record in settings for pair in record.items() if pair[0] not in _PER_CASE)
    return {f"{column}:{key}": re.sub(r"\.0\b", "", str(value)) for key, value in pairs}


def recorded_units(table: Table) -> list[str]:
    """Each row's intensity unit, which the hash of ``generic`` settings does not tell; empty where unknown."""
    if is_ours(table) and table.find("unit"):
        return table.texts("unit")
    return [table.provenance.get("image", {}).get("unit") or ""] * len(table.rows)
