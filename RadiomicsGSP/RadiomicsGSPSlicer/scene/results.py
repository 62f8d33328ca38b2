"""The results as the scene keeps them."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from RadiomicsGSPLib.core.formats import Document
from RadiomicsGSPLib.core.identity import Identity
from RadiomicsGSPLib.core.notes import Flag, Note
from RadiomicsGSPLib.core.text import listing

from . import notes, origins, storage

if TYPE_CHECKING:
    from RadiomicsGSPLib.core.settings import Settings
    from RadiomicsGSPLib.features.descriptions import Description


def _with_facts(old: Document) -> Document:
    """Version 1 kept the totals apart from the rows, and knew only the segment ID of each row."""
    facts, rows_of, seen = [], Counter[str](old["segment_ids"]), Counter[str]()
    for row, segment_id in zip(old["rows"], old["segment_ids"], strict=True):
        seen[segment_id] += 1
        part = seen[segment_id] if rows_of[segment_id] > 1 else None
        identity = {"segment": row["segment"].removesuffix(f" ({part})"), "part": part}
        remarks = [notes.from_version_1(row["notes"], flag=False)] if row["notes"] else []
        facts.append({"segment_id": segment_id, "identity": identity, "notes": remarks, "undefined": []})
    return {
        "columns": [*old["columns"], *old["totals"]],
        "rows": [row | old["totals"] for row in old["rows"]],
        "facts": facts,
        "unkeyed": origins.take_unkeyed_hashes(old["provenance"]["image"]),
        "provenance": old["provenance"] | {"definitions": {}},
        "digests": old["digests"],
    }


def _digests_without_names(old: Document) -> Document:
    """Up to version 2, a segment's digest began with its name, so that renaming made its results stale."""
    name = re.compile(r".* (?=\(\d+, \d+, \d+\)[0-9a-f]{8})", re.DOTALL)
    return old | {"digests": {key: name.sub("", text) if key else text for key, text in old["digests"].items()}}


FORMAT = storage.record_format(_with_facts, _digests_without_names)


def with_new_name(text: str, old: Identity, new: Identity) -> str:
    """A note's words, in which the segment's name is quoted."""
    return text.replace(f"'{old.label}'", f"'{new.label}'").replace(f"'{old.segment}'", f"'{new.segment}'")


@dataclass(frozen=True)
class RowFacts:
    """What is known of a row besides its cells."""

    segment_id: str
    identity: Identity
    notes: list[Note]
    undefined: dict[str, Note]
    """Why each empty feature has no value."""

    def to_data(self) -> Document:
        columns: dict[Note, list[str]] = {}
        for column, reason in self.undefined.items():
            columns.setdefault(reason, []).append(column)
        return {
            "segment_id": self.segment_id,
            "identity": asdict(self.identity),
            "notes": [notes.to_data(note) for note in self.notes],
            "undefined": [[notes.to_data(reason), names] for reason, names in columns.items()],
        }

    def renamed(self, name: str) -> Self:
        identity = replace(self.identity, segment=name)

        def reworded(note: Note) -> Note:
            data = notes.to_data(note)
            return notes.from_data(data | {"texts": [with_new_name(t, self.identity, identity) for t in data["texts"]]})

        return replace(self, identity=identity, notes=list(map(reworded, self.notes)))

    @classmethod
    def from_data(cls, data: Document) -> Self:
        undefined: dict[str, Note] = {}
        for reason, columns in data["undefined"]:
            undefined |= dict.fromkeys(columns, notes.from_data(reason))
        return cls(
            data["segment_id"], Identity(**data["identity"]), list(map(notes.from_data, data["notes"])), undefined
        )


@dataclass(frozen=True)
class Results:
    """Plain data. It is not a table node, which Slicer would save with six digits."""

    columns: list[str]
    rows: list[dict[str, Any]]
    """As ``extract`` gives them."""
    facts: list[RowFacts]
    """For each row."""
    provenance: dict[str, Any]
    digests: dict[str, str]
    """Of each segment as it was measured, by ID, and of the image under the empty key."""
    unkeyed: dict[str, str] = field(default_factory=dict)
    """The hashes by which version 1 named the patient and the series. They are never exported as they are."""

    def to_record(self) -> Document:
        record = {name: getattr(self, name) for name in ("columns", "rows", "provenance", "digests", "unkeyed")}
        return record | {"facts": [each.to_data() for each in self.facts]}

    @classmethod
    def from_record(cls, record: Document) -> Self:
        fields: Document = record | {"facts": list(map(RowFacts.from_data, record["facts"]))}
        return cls(**fields)

    def renamed(self, names: Mapping[str, str]) -> Self:
        """With these names, by segment ID. Equal ones are numbered, as on the command line."""
        wanted = {each.segment_id: names.get(each.segment_id, each.identity.segment) for each in self.facts}
        counts, seen = Counter(wanted.values()), Counter[str]()
        for segment_id, name in wanted.items():
            seen[name] += 1
            wanted[segment_id] = f"{name} ({seen[name]})" if counts[name] > 1 else name
        rows, facts = [], []
        for row, old in zip(self.rows, self.facts, strict=True):
            new = old if old.identity.segment == wanted[old.segment_id] else old.renamed(wanted[old.segment_id])
            text = row["notes"] and with_new_name(row["notes"], old.identity, new.identity)
            rows.append(row | {"segment": new.identity.label, "notes": text})
            facts.append(new)
        return replace(self, rows=rows, facts=facts)

    def with_ids(self, ids: Mapping[str, str]) -> Self:
        """With the new ID of each segment."""
        facts = [replace(each, segment_id=ids[each.segment_id]) for each in self.facts]
        return replace(self, facts=facts, digests={key and ids[key]: text for key, text in self.digests.items()})

    @cached_property
    def segment_ids(self) -> list[str]:
        """For each row."""
        return [each.segment_id for each in self.facts]

    @property
    def totals(self) -> dict[str, float | None]:
        """Total MTV and the others, which the rows share; empty where there is no metabolic volume."""
        from RadiomicsGSPLib.features.burden import TOTALS

        row = next((row for row in self.rows if row.get("total_mtv") is not None), None)
        return {name: row.get(name) for name in TOTALS} if row else {}

    @property
    def has_error_bars(self) -> bool:
        return "uncertainty" in self.provenance

    @cached_property
    def settings(self) -> "Settings":
        from RadiomicsGSPLib.core.settings import Settings

        return Settings.load(settings=self.provenance["settings"])

    @cached_property
    def features(self) -> dict[str, "Description"]:
        """The feature columns, as they were defined when they were measured."""
        from msgspec import structs

        from RadiomicsGSPLib.extraction import ROW_COLUMNS
        from RadiomicsGSPLib.features.descriptions import Description, describe_columns

        if "columns" in self.provenance:
            return {name: Description(**stored) for name, stored in self.provenance["columns"].items()}
        today = describe_columns(self.settings)  # version 1 stored no descriptions, and had the first definitions
        return {
            name: structs.replace(today[name], version=1) if name in today else Description("original", "", name)
            for name in self.columns
            if name not in ROW_COLUMNS
        }

    @cached_property
    def outdated(self) -> list[str]:
        """The columns whose definitions have changed since they were measured."""
        from RadiomicsGSPLib.features.descriptions import describe_columns

        if self.settings.hash == self.provenance["settings_hash"]:
            return []
        versions = {name: description.version for name, description in describe_columns(self.settings).items()}
        return [name for name, description in self.features.items() if description.version != versions.get(name)]

    @property
    def outdated_flags(self) -> list[Flag]:
        """What every row must say besides its own notes, if some columns are ``outdated``."""
        if not self.outdated:
            return []
        message = "an older release measured {columns}, which this one defines differently"
        return [Flag(message, code="older_definitions", columns=listing(self.outdated, 4))]
