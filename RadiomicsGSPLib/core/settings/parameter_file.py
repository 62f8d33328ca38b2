"""PyRadiomics' parameter files, translated into our settings. What has no counterpart is refused by name."""

from collections.abc import Mapping
from typing import Any

from ..errors import SettingsError, suggest

_SECTIONS = ("setting", "imageType", "featureClass")
_RENAMED = {
    "label": "pyradiomics.label",
    "minimumROIDimensions": "pyradiomics.minimum_dimensions",
    "minimumROISize": "pyradiomics.minimum_size",
    "padDistance": "pyradiomics.pad_distance",
    "preCrop": "pyradiomics.pre_crop",
    "voxelArrayShift": "pyradiomics.voxel_array_shift",
    "normalize": "normalisation.enabled",
    "normalizeScale": "normalisation.scale",
    "removeOutliers": "normalisation.clip",
    "resegmentMode": "resegmentation.mode",
    "resegmentShape": "resegmentation.shape",
    "gldm_a": "texture.dependence_tolerance",
}
_PER_IMAGE = ("binWidth", "binCount", "sigma", "wavelet", "level", "gradientUseSpacing")
_TRANSLATED = ("resampledPixelSpacing", "interpolator", "resegmentRange", "force2D", "weightingNorm")
# Masks are always mapped in physical space and provenance is always written, whatever these say.
_ALWAYS_MET = ("correctMask", "geometryTolerance", "additionalInfo")
_ONLY_DEFAULT = {"distances": [1], "symmetricalGLCM": True, "force2Ddimension": 0, "start_level": 0, "label_channel": 0}
_INTERPOLATORS = {
    "sitkNearestNeighbor": "nearest",
    "sitkLinear": "linear",
    "sitkBSpline": "cubic",
    "1": "nearest",
    "2": "linear",
    "3": "cubic",
}
_IMAGE_TYPES = ("Original", "LoG", "Wavelet", "Square", "SquareRoot", "Logarithm", "Exponential", "Gradient")
_CLASSES = {
    "shape": ["morphology"],
    "shape2D": ["morphology"],
    "firstorder": ["statistics", "histogram"],
    "glcm": ["glcm"],
    "gldm": ["ngldm"],
    "glrlm": ["glrlm"],
    "glszm": ["glszm"],
    "ngtdm": ["ngtdm"],
}


def recognises(data: Mapping[str, Any]) -> bool:
    return any(key in data for key in (*_SECTIONS, "voxelSetting"))


def translate(data: Mapping[str, Any], flat: bool) -> dict[str, Any]:
    """Our keys for a parameter file; ``flat`` says whether the image is a single slice."""
    sections = _given(data, "the file", _SECTIONS)
    known = (*_RENAMED, *_PER_IMAGE, *_TRANSLATED, *_ALWAYS_MET, *_ONLY_DEFAULT)
    setting = _given(sections.get("setting"), "setting", known)
    layer = {"preset": "pyradiomics"} | {ours: setting[key] for key, ours in _RENAMED.items() if key in setting}
    layer |= _grid(setting) | _images(sections.get("imageType") or {"Original": None}, setting)
    if "resegmentRange" in setting:
        bounds = setting["resegmentRange"]
        if (
            not isinstance(bounds, list)
            or len(bounds) not in (1, 2)
            or not all(type(b) in (int, float) for b in bounds)
        ):
            raise SettingsError(f"resegmentRange must be a list of one or two numbers, not {bounds}.")
        layer |= dict(zip(("resegmentation.low", "resegmentation.high"), sorted(bounds), strict=False))
    if (weighting := setting.get("weightingNorm")) not in (None, "no_weighting"):
        raise SettingsError(f"weightingNorm: {weighting} is not supported; only no_weighting is.")
    layer["texture.aggregation"] = (
        f"{'2.5d' if setting.get('force2D') else '3d'}_{'merged' if weighting else 'average'}"
    )
    if sections.get("featureClass"):
        layer |= _features(sections["featureClass"], flat)
    return layer


def _given(section: Any, where: str, known: tuple[str, ...]) -> dict[str, Any]:
    """The keys that have a value, once every key is known to be supported."""
    if not isinstance(section or {}, Mapping):
        raise SettingsError(f"In the PyRadiomics parameter file, {where} must hold 'key: value' lines.")
    for key, value in (section or {}).items():
        if key not in known:
            raise SettingsError(f"PyRadiomics' '{key}' in {where} is not supported. {suggest(str(key), known)}")
        if key in _ONLY_DEFAULT and value not in (None, _ONLY_DEFAULT[key]):
            raise SettingsError(f"PyRadiomics' {key}: {value} is not supported; only {_ONLY_DEFAULT[key]} is.")
    return {key: value for key, value in (section or {}).items() if value is not None}


def _grid(setting: dict[str, Any]) -> dict[str, Any]:
    if (interpolator := str(setting.get("interpolator", "sitkBSpline"))) not in _INTERPOLATORS:
        choices = suggest("", list(_INTERPOLATORS)[:3])
        raise SettingsError(f"The interpolator {interpolator} is not supported. {choices}")
    spacing = setting.get("resampledPixelSpacing") or 0
    spacing = [*spacing, 0] if isinstance(spacing, list) and len(spacing) == 2 else spacing
    return {"resampling": {"spacing": spacing, "interpolation": _INTERPOLATORS[interpolator]}}


def _images(types: Any, setting: dict[str, Any]) -> dict[str, Any]:
    _given(types, "imageType", _IMAGE_TYPES)
    layer: dict[str, Any] = {"original": "Original" in types, "bins": _bins(setting), "filters": []}
    for name, changes in types.items():
        own = setting | _given(changes, f"imageType {name}", (*_PER_IMAGE, "start_level"))
        spec: dict[str, Any] = {"type": name.lower(), "bins": _bins(own), "boundary": "nearest"}
        if name == "Original":
            layer["bins"] = spec["bins"]
            continue
        if name == "LoG":
            if not own.get("sigma"):
                raise SettingsError("The image type LoG needs sigma, such as 'sigma: [1.0, 2.0]'.")
            spec["sigma"] = own["sigma"]
        elif name == "Wavelet":
            if (level := own.get("level", 1)) not in range(1, 7):
                raise SettingsError(f"The wavelet level must be 1 to 6, not {level}.")
            spec |= {"wavelet": own.get("wavelet", "coif1"), "levels": range(1, int(level) + 1), "boundary": "periodic"}
            spec["dimensions"] = 2 if setting.get("force2D") else 3
        elif name == "Gradient":
            spec["per_mm"] = own.get("gradientUseSpacing", True)
        layer["filters"].append(spec)
    for spec in layer["filters"]:  # the others follow the original's bins, also when an override changes those
        spec["bins"] = None if spec["bins"] == layer["bins"] else spec["bins"]
    return layer


def _bins(setting: dict[str, Any]) -> dict[str, Any]:
    return {"count": setting["binCount"]} if "binCount" in setting else {"width": setting.get("binWidth", 25)}


def _features(classes: Any, flat: bool) -> dict[str, Any]:
    _given(classes, "featureClass", tuple(_CLASSES))
    fitting, unfit = ("shape2D", "shape") if flat else ("shape", "shape2D")
    if unfit in classes and fitting not in classes:
        kind = "a single-slice image" if flat else "a volume"
        raise SettingsError(f"The featureClass {unfit} is not supported for {kind}. Ask for {fitting}.")
    chosen = {name: names or ["*"] for name, names in classes.items() if name != unfit}
    if not all(isinstance(names, list) for names in chosen.values()):
        raise SettingsError("Each featureClass must be empty or a list of feature names.")
    return {
        "families": [family for name in chosen for family in _CLASSES[name]],
        "features": [f"{name}_{feature}" for name, features in chosen.items() for feature in features],
    }
