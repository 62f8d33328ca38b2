"""From presets, files and overrides to validated settings."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import yaml

from ..errors import SettingsError, suggest
from ..image import Image
from . import parameter_file
from .model import FORMAT, Fields, Overrides, Source
from .tidying import tidy
from .yaml_text import read_yaml

S = TypeVar("S", bound=Fields)
_FOLDER = Path(__file__).with_name("presets")
PRESETS = tuple(sorted(path.stem for path in _FOLDER.glob("*.yaml")))
_ALTERNATIVES = {"bins": ("width", "count", "quantiles"), "ivh": ("width", "count")}
_IN_SAVED_SETTINGS = {"dimensions", "convention", "features", "components", "enhancement", "original", "pyradiomics"}
"""Every release has saved these keys, and nobody types them all."""
Layer = dict[str, Any]


def load(kind: type[S], preset: str | None, source: Source, overrides: Overrides, image: Image | None) -> S:
    """See ``Settings.load``."""
    flat = image is not None and 1 in image.array.shape
    changes = _overrides(overrides)
    if isinstance(source, Fields) and not changes and not preset:
        return _fit(_convert(kind, msgspec.to_builtins(source)), image, flat)
    given = _contents(source)
    foreign = parameter_file.recognises(given)
    if foreign:
        given = parameter_file.translate(given, flat or changes.get("dimensions") == 2)
    named = given.pop("preset", None)
    if preset and named and preset != named:
        raise SettingsError(f"The preset '{preset}' was chosen, but the settings build on '{named}'. Drop one of them.")
    given = tidy(given)
    unit = changes.get("unit") or given.get("unit") or (image.unit if image else "")
    by_unit = "pet" if unit.startswith("SUV") else "ct" if unit == "HU" else "generic"
    base = _preset(str(preset or named or by_unit).lower())
    if image and image.unit.startswith("SUV") and base.get("unit") == "SUV":
        base = base | {"unit": image.unit}
    settings = _convert(kind, _merge(_merge(base, given), changes))
    _refuse_unused(settings.unused(), changes)
    # Saved settings are complete, unused keys included; PyRadiomics' files often hold some too.
    if given and not foreign and not given.keys() >= _IN_SAVED_SETTINGS:
        with suppress(msgspec.ValidationError):  # overrides may complete a file, or switch off what it sets
            alone = msgspec.convert(_merge(base, given), kind, strict=False).unused()
            _refuse_unused({key: reason for key, reason in settings.unused().items() if key in alone}, given)
    return _fit(settings, image, flat)


def suv_kind(source: Source, overrides: Overrides) -> str:
    """The kind of SUV that PET DICOM is to be read as. The image then settles the other settings."""
    given = source.unit if isinstance(source, Fields) else _contents(source).get("unit", "any")
    unit = (tidy({"unit": given}) | _overrides(overrides))["unit"]
    return unit if unit.startswith("SUV") else "SUV"


def _fit(settings: S, image: Image | None, flat: bool) -> S:
    if image is not None and settings.dimensions == 2 and not flat:
        raise SettingsError(
            f"These settings are for single-slice images, but the image is {image.array.shape} voxels. "
            "For slice-wise texture of a volume, set dimensions=3 and texture.aggregation=2d_average."
        )
    return msgspec.structs.replace(settings, dimensions=2) if flat else settings


def _contents(source: Source) -> Layer:
    """The keys of a settings file, provenance file or mapping, less the version."""
    if source is None:
        return {}
    if isinstance(source, Fields):
        data: Any = source.to_dict()
    elif isinstance(source, Mapping):
        data = source
    else:
        try:
            with open(source, "rb") as file:
                data = json.load(file) if Path(source).suffix == ".json" else read_yaml(file)
        except OSError as error:
            hint = f" To use the preset, choose it as preset '{source}'." if source in PRESETS else ""
            raise SettingsError(f"Cannot read the settings {source}: {error.strerror}.{hint}") from error
        except (yaml.YAMLError, ValueError) as error:
            raise SettingsError(f"{source} is not valid YAML or JSON in UTF-8: {error}") from error
    if isinstance(data, Mapping) and isinstance(data.get("settings"), Mapping):
        data = data["settings"]
    if not isinstance(data, Mapping):
        raise SettingsError(f"{source} holds no settings: expected lines such as 'preset: pet'.")
    layer = FORMAT.current(dict(data), source if isinstance(source, str | PathLike) else "The mapping of settings")
    del layer[FORMAT.key]
    return layer


@cache
def _preset(name: str) -> Layer:
    if name not in PRESETS:
        raise SettingsError(f"There is no preset '{name}'. {suggest(name, PRESETS)}")
    layer = _contents(_FOLDER / f"{name}.yaml")
    parent = layer.pop("preset", None)
    return _merge(_preset(parent) if parent else {}, tidy(layer))


def _overrides(overrides: Overrides) -> Layer:
    if isinstance(overrides, Mapping):
        return tidy(overrides)
    if isinstance(overrides, Iterator):  # they are read more than once
        raise SettingsError("Give the overrides as a list or a dictionary, not as an iterator.")
    pairs = {}
    for text in [overrides] if isinstance(overrides, str) else overrides:
        key, equals, value = text.partition("=")
        try:
            if not equals:
                raise ValueError("there is no =")
            if key.strip() in pairs:
                raise ValueError("that key is given twice; list its values once, with commas")
            pairs[key.strip()] = read_yaml(value)
        except (yaml.YAMLError, ValueError) as error:
            raise SettingsError(f"Cannot read '{text}' as KEY=VALUE, such as bins.count=64: {error}") from error
    return tidy(pairs)


def _merge(base: Layer, layer: Layer) -> Layer:
    """Choosing one kind of bins drops the kind that was inherited."""
    merged = dict(base)
    for key, value in layer.items():
        if isinstance(value, dict):
            inherited = base.get(key, {})
            chosen = [name for name in _ALTERNATIVES.get(key, ()) if value.get(name) is not None]
            if chosen and inherited.get(chosen[0]) is None:
                inherited = {}
            value = inherited | value
        merged[key] = value
    return merged


def _convert(kind: type[S], data: Layer) -> S:
    try:
        return msgspec.convert(data, kind, strict=False)
    except msgspec.ValidationError as error:
        problem, _, place = str(error).partition(" - at `$.")
        raise SettingsError(f"Bad setting{' ' + place.rstrip('`') if place else 's'}: {problem}.") from error


def _refuse_unused(unused: dict[str, str], layer: Layer) -> None:
    for key, reason in unused.items():
        section, _, name = key.rpartition(".")
        if (layer.get(section, {}) if section else layer).get(name, False) is not False:  # a switch may stay off
            raise SettingsError(f"The setting '{key}' would have no effect, because {reason}.")
