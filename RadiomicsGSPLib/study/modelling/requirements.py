"""What a model requires of a new table: rows of the same kind, whose features mean what the training table's did."""

from collections import defaultdict
from typing import Any, Self

import msgspec
import numpy as np

from ...core.errors import InputError
from ...core.identity import LESION, MANUAL
from ...core.text import listing
from ..table.foreign import guess_features, pyradiomics_settings
from ..table.lesions import Lesions
from ..table.origin import Extraction, extraction_of, is_ours, recognise, recorded_runs
from ..table.scope import kinds

_REFUSALS = {
    "changed_definition": (
        "the definition of {features} is not the one that the model learnt from: it changed between releases of "
        "RadiomicsGSP. Extract the training table and this one with the same release, and fit the model again."
    ),
    "other_settings": (
        "other settings than the model's made {features} on {lines}. Extract again, with the training table's "
        "provenance file as the settings."
    ),
    "unknown_column": (
        "other settings than the model's made {lines}, and nothing says if they change {features}. Extract again, with "
        "the training table's provenance file as the settings."
    ),
}


class Definition(msgspec.Struct, frozen=True):
    """Two columns are comparable if these are equal. See ``features.descriptions.Description``."""

    version: int
    settings: str


class Requirements(msgspec.Struct, frozen=True):
    settings_hash: str
    """Of the training table; empty if it was not one of ours."""
    pyradiomics: dict[str, dict[str, str]]
    """The settings that PyRadiomics recorded, by column."""
    units: list[str]
    levels: dict[str, list[str]]
    """The values that the training rows had under ``method`` and the compared column; no other row is predicted."""
    kinds: dict[str, list[str]] = {}
    """Likewise their ``role``, ``region`` and ``channel``, for a table that has these."""
    definitions: dict[str, Definition] | None = None
    """Of the features that are used. None if only the hash is known, as for a model of 1.0."""
    settings: dict[str, dict[str, Any]] = {}
    """To extract new scans with, by channel, as far as the training table's provenance had them."""
    joined: dict[str, str] | None = None
    """The options of ``join``, if that made the training table."""

    @classmethod
    def of(cls, training: Lesions, features: list[str], by: str | None) -> Self:
        table, extraction = training.table, training.columns.extraction
        joined = table.provenance.get("joined") if extraction else None
        bound = [by] if by else []
        if is_ours(table) or len(training.distinct("method")) == 1:
            bound.insert(0, "method")
        recorded = {column: dict(rows[training.rows[0]]) for column, rows in pyradiomics_settings(table).items()}
        return cls(
            next(iter(training.distinct("settings_hash")), ""),
            {column: settings for column, settings in recorded.items() if any(settings.values())},
            training.units,
            {column: sorted(set(training.levels(column))) for column in bound},
            {name: sorted(set(kinds(training, name))) for name in training.dimensions if name != "timepoint"},
            _definitions(extraction, features) if extraction else None,
            _settings(training) if extraction else {},
            {name: joined[name] for name in ("per", "pick")} if joined else None,
        )

    @property
    def scope(self) -> str:
        """The rows that the model takes, in words."""
        return listing(f"the {column} {' or '.join(map(repr, values))}" for column, values in self.levels.items())

    def admitted(self, lesions: Lesions, features: list[str]) -> Lesions:
        """The rows that the model takes, with these features. A table that would mislead it is refused."""
        table = lesions.table
        for column in ("settings_hash", *self.pyradiomics) if self.settings_hash else self.pyradiomics:
            if not table.find(column):
                raise lesions.refusal(
                    f"it has no {column} column to show that it was extracted with the model's settings. "
                    "Keep that column."
                )
        lesions = self._of_its_levels(self._of_its_kind(lesions, features))
        present = [name for name in features if table.find(name)]
        lesions = lesions.with_features(present)
        measured = lesions.take(~np.isnan(lesions.values).all(axis=1))
        if self.units and (units := sorted(set(measured.units) - set(self.units))):
            raise lesions.refusal(
                f"the model learnt from images in {listing(self.units)}, and these are in {listing(units)}. "
                "Give it images of that kind only."
            )
        self._refuse_other_pyradiomics_settings(measured)
        covariates = [name for name in self.definitions or () if name not in features and table.find(name)]
        for hash_ in measured.distinct("settings_hash"):
            if objection := self._objection(measured, hash_, [*present, *covariates]):
                raise objection
        if absent := [name for name in features if name not in present]:
            raise lesions.refusal(
                f"the model needs {listing(absent)}. Extract with the training table's settings; or, if this release "
                "no longer gives that feature, fit the model again.",
                code="missing_feature",
            )
        return lesions

    def _of_its_kind(self, lesions: Lesions, features: list[str]) -> Lesions:
        """A channel may have another name than in the training table, so failing its name, its settings decide."""
        for dimension in ("role", "region", "channel"):
            if dimension not in lesions.dimensions:
                continue
            found, wanted = kinds(lesions, dimension), self.kinds.get(dimension, [LESION])
            if dimension == "channel":
                if len(channels := sorted(set(found) - {""})) < 2:
                    continue
                wanted = [name for name in channels if name in wanted]
                wanted = wanted or [name for name in channels if self._fits(lesions.take(found == name), features)]
                wanted = wanted or channels  # and the refusal follows
            lesions = lesions.without(
                ~np.isin(found, [*wanted, ""]),
                "the model takes the {dimension} {wanted} only",
                code=f"other_{dimension}",
                dimension=dimension,
                wanted=" or ".join(map(repr, wanted)),
            )
        return lesions

    def _fits(self, lesions: Lesions, features: list[str]) -> bool:
        return not any(self._objection(lesions, hash_, features) for hash_ in lesions.distinct("settings_hash"))

    def _of_its_levels(self, lesions: Lesions) -> Lesions:
        for column, values in self.levels.items():
            is_our_method = column.casefold() == "method" and is_ours(lesions.table)
            if not lesions.table.find(column) and not (is_our_method and MANUAL in values):
                remedy = "Add it to the manifest and extract again." if is_our_method else "Add it."
                raise lesions.refusal(
                    f"the model takes {self.scope} only, and there is no '{column}' column to show that these rows "
                    f"are such. {remedy}"
                )
            wanted = np.isin([level.casefold() for level in lesions.levels(column)], list(map(str.casefold, values)))
            if lesions.table.find(column):  # a model of 1.0 may hold the dates that ``levels`` hides
                wanted |= np.isin(lesions.texts(column), values)
            lesions = lesions.without(~wanted, "the model takes {scope} only", code="other_level", scope=self.scope)
        return lesions

    def _objection(self, lesions: Lesions, hash_: str, features: list[str]) -> InputError | None:
        """Why the rows with this hash cannot be predicted, if they cannot."""
        if not self.settings_hash or hash_ == self.settings_hash:
            return None
        lines, table = lesions.lines(lesions.texts("settings_hash") == hash_), lesions.table
        differing = f"other settings than the model's, or another release, made {lines}: settings_hash is '{hash_}', "
        differing += f"not '{self.settings_hash}'."
        if not (extraction := extraction_of(table, hash_)):
            return lesions.refusal(
                f"{differing} To show whether the model's features are affected, put the table's provenance file "
                f"beside it, as {lesions.files[1].name}. Or extract again, with the training table's provenance file "
                "as the settings.",
                code="no_provenance",
            )
        expected = self.definitions
        if expected is None:
            if not (training := recognise(self.settings_hash, filter(None, [extraction.settings]))):
                return lesions.refusal(
                    f"{differing} The model does not say which settings those were. Extract again, with the training "
                    "table's provenance file as the settings.",
                    code="other_settings",
                )
            expected = _definitions(training, features)
        found, problems = _definitions(extraction, features), defaultdict(list)
        for name in features:
            if name in expected and name in found:
                if expected[name].version != found[name].version:
                    problems["changed_definition"].append(name)
                elif expected[name].settings != found[name].settings:
                    problems["other_settings"].append(name)
            elif name in expected or guess_features([name]) or not all(map(table.find, extraction.columns)):
                problems["unknown_column"].append(name)  # not a column of the user's own, but perhaps a renamed feature
        for code, template in _REFUSALS.items():
            if names := problems[code]:
                return lesions.refusal(template, code=code, features=listing(names, 30), names=names, lines=lines)
        return None

    def _refuse_other_pyradiomics_settings(self, lesions: Lesions) -> None:
        recorded = pyradiomics_settings(lesions.table)
        for column, expected in self.pyradiomics.items():
            rows = [recorded[lesions.table.require(column)][row] for row in lesions.rows]
            for key in sorted({*expected, *(key for settings in rows for key in settings)}):
                texts, wanted = (
                    np.array([settings.get(key, "") for settings in rows], dtype=object),
                    expected.get(key, ""),
                )
                if (other := texts != wanted).any():
                    raise lesions.refusal(
                        f"other settings than the model's made {lesions.lines(other)}: in {column}, "
                        f"{key or 'the text'} is '{texts[other][0]}', not '{wanted}'. Extract again as for the "
                        "training table.",
                        code="other_settings",
                    )


def _settings(training: Lesions) -> dict[str, dict[str, Any]]:
    if joined := training.table.provenance.get("joined"):
        return {channel: own["settings"] for channel, own in joined["channels"].items() if own["settings"]}
    channel = next(iter(training.distinct("channel")), "")
    hashes, runs = training.distinct("settings_hash"), recorded_runs(training.table)
    own = next((run.get("settings") for run in runs if run.get("settings_hash") in hashes), None)
    return {channel: own} if own else {}


def _definitions(extraction: Extraction, features: list[str]) -> dict[str, Definition]:
    """Of those features that the extraction gave, in whichever case they are written."""
    known = {name.casefold(): Definition(one.version, one.settings) for name, one in extraction.columns.items()}
    return {name: known[name.casefold()] for name in features if name.casefold() in known}
