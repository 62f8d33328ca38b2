"""Every setting, with its default, limits and meaning."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Annotated, Any, Literal, Self, Union

import msgspec

from ..errors import SettingsError
from ..families import FAMILIES, IBSI, FamilyName, needing
from ..formats import Format
from .bins import Bins, VolumeHistogram
from .filters import AnyFilter, Filter
from .maps import Maps
from .papers import Enhancement, Fractal, Graph, PointCloud
from .regions import Derived, derived_regions
from .section import Axis, Number, Positive, Section, doc
from .texture import Texture
from .yaml_text import yaml_text

FORMAT = Format("settings", "version", error=SettingsError)

Millimetres = Annotated[float, doc("", ge=0, le=1000)]
ItkInterpolator = Literal[
    "sitkGaussian",
    "sitkLabelGaussian",
    "sitkHammingWindowedSinc",
    "sitkCosineWindowedSinc",
    "sitkWelchWindowedSinc",
    "sitkLanczosWindowedSinc",
    "sitkBlackmanWindowedSinc",
]
Source = Union["Fields", Mapping[str, Any], str, PathLike[str], None]
Overrides = Mapping[str, Any] | Sequence[str]


class Normalisation(Section, frozen=True):
    """A z-score of the image, before resampling. The pet family never uses it."""

    enabled: Annotated[bool, doc("Subtract the image's mean and divide by its standard deviation.")] = False
    region: Annotated[
        Literal["image", "body"],
        doc("Whose mean and SD are taken. The body is all above 10% of the 99th percentile, so air plays no part."),
    ] = "image"
    clip: Annotated[Positive | None, doc("Clip the z-scores to plus or minus this.")] = None
    scale: Annotated[Positive, doc("Then multiply by this.")] = 1


class Resampling(Section, frozen=True):
    """Interpolation of image and mask to a common voxel size."""

    spacing: Annotated[
        tuple[Millimetres, Millimetres, Millimetres],
        doc("Voxel size in mm along x, y and z, or one number for all. 0 keeps an axis as it is."),
    ] = (0.0, 0.0, 0.0)
    interpolation: Annotated[Literal["linear", "cubic", "nearest"], doc("For the image; cubic is a spline.")] = "linear"
    mask_interpolation: Annotated[
        Literal["linear", "nearest"], doc("For the mask; linear keeps the voxels that reach 0.5.")
    ] = "linear"
    whole_numbers: Annotated[bool, doc("Round intensities, as for Hounsfield units.")] = False


class Resegmentation(Section, frozen=True):
    """Which voxels of the unfiltered image stay in the intensity mask. Both ends are included."""

    low: Annotated[Number | None, doc("Lowest intensity kept.")] = None
    high: Annotated[Number | None, doc("Highest intensity kept.")] = None
    mode: Annotated[
        Literal["absolute", "relative", "sigma"],
        doc("Whether low and high are intensities, shares of the lesion's maximum, or SDs from its mean."),
    ] = "absolute"
    outlier_sigmas: Annotated[Positive | None, doc("Also drop voxels this many SDs from the lesion's mean.")] = None
    shape: Annotated[bool, doc("Drop those voxels from the morphological mask too.")] = False

    def __post_init__(self) -> None:
        if self.low is not None and self.high is not None and self.low >= self.high:
            raise ValueError("low must be below high")


class PyRadiomics(Section, frozen=True):
    """Settings that exist only under the pyradiomics convention."""

    pad_distance: Annotated[int, doc("Voxels around the lesion that filters see once cropped.", ge=0, le=1000)] = 5
    pre_crop: Annotated[bool, doc("Crop before filtering even without resampling.")] = False
    voxel_array_shift: Annotated[Number, doc("Added to intensities in Energy, TotalEnergy and RootMeanSquared.")] = 0
    minimum_dimensions: Annotated[int, doc("A lesion that spans fewer axes fails.", ge=0, le=3)] = 0
    minimum_size: Annotated[int, doc("A lesion with no more voxels than this fails.", ge=0)] = 0
    label: Annotated[int | None, doc("Measure only this label, unless segments are named.")] = None
    interpolator: Annotated[
        Literal["none", ItkInterpolator], doc("One of SimpleITK's others, in place of resampling.interpolation.")
    ] = "none"
    shape_2d: Annotated[
        Literal["none", Axis], doc("Add shape2D, for masks that are one slice thick along this axis of a volume.")
    ] = "none"


class Fields(Section, frozen=True):
    """The fields of ``Settings``, and the rules between them."""

    unit: Annotated[
        Literal["any", "SUV", "SUVlbm", "SUVlbmJames", "SUVbsa", "HU"],
        doc(
            "The unit that images must have; a file that names none is taken to have it. PET DICOM is converted to "
            "SUV by body weight, or if named here by lean mass (SUVlbm after Janmahasatian, SUVlbmJames after James) "
            "or surface area."
        ),
    ] = "any"
    dimensions: Annotated[Literal[2, 3], doc("2 for single-slice images; it follows the image.")] = 3
    convention: Annotated[
        Literal["ibsi", "pyradiomics"], doc("Whose grid, bins, filters and column names are used.")
    ] = "ibsi"
    families: Annotated[tuple[FamilyName, ...], doc("Feature families.", min_length=1)] = IBSI
    features: Annotated[
        tuple[str, ...], doc("Keep only these, as family_feature with * as a wildcard: glcm_*. Empty keeps all.")
    ] = ()
    components: Annotated[
        Literal["all", "largest", "split"], doc("What is measured of a segment with separate parts (26-connected).")
    ] = "all"
    regions: Annotated[
        tuple[str, ...],
        doc("Beside each lesion, measure a rim or core (in mm) or its habitats: lesion,rim5,core3,habitats3."),
    ] = ("lesion",)
    regions_from: Annotated[
        Literal["own", "pet", "pet+ct"],
        doc("The images that habitats cluster; own is the one that is measured. A CT among them shows where air is."),
    ] = "own"
    unstandardised: Annotated[bool, doc("Add the five IBSI features that have no reference values.")] = False
    resolution: Annotated[
        Annotated[float, doc("", gt=0, le=50)] | None,
        doc("FWHM in mm to which each scan is smoothed before all else, from the fwhm stated for that scan."),
    ] = None
    enhancement: Enhancement = Enhancement()
    normalisation: Normalisation = Normalisation()
    resampling: Resampling = Resampling()
    resegmentation: Resegmentation = Resegmentation()
    bins: Bins = Bins(count=32)
    ivh: VolumeHistogram = VolumeHistogram(count=1000)
    texture: Texture = Texture()
    graph: Graph = Graph()
    pointcloud: PointCloud = PointCloud()
    fractal: Fractal = Fractal()
    original: Annotated[bool, doc("Measure intensities and texture on the unfiltered image too.")] = True
    filters: Annotated[tuple[AnyFilter, ...], doc("Filtered images to measure.")] = ()
    pyradiomics: PyRadiomics = PyRadiomics()
    maps: Maps = Maps()

    def __post_init__(self) -> None:
        if not self.habitat_count and "habitats" in self.families:
            raise ValueError("the habitats family comes with habitats: set regions=lesion,habitats3")
        if not self.unit.startswith("SUV") and (for_suv := needing("suv") & set(self.families)):
            raise ValueError(f"the {min(for_suv)} family needs SUV: choose the preset pet, or set unit=SUV")
        if not self.original and not self.filters:
            raise ValueError("original is false and there are no filters, so nothing is left to measure")
        if not all(map(self.families_of, self.filters)):
            raise ValueError("none of these families is measured on filtered images: add a family, or drop the filters")
        if self.normalisation.enabled and self.resampling.whole_numbers:
            raise ValueError("normalised intensities must not be rounded: set resampling.whole_numbers=false")
        if self.convention == "pyradiomics":
            for texture in (self.texture, *(spec.texture for spec in self.filters if spec.texture)):
                if len(texture.aggregation) > 1:
                    raise ValueError("the pyradiomics convention takes one texture.aggregation")
                if texture.distance != 1:
                    raise ValueError("the pyradiomics convention takes texture.shells in place of texture.distance")
        elif any(spec.voxel_array_shift is not None for spec in self.filters):
            raise ValueError("a filter's voxel_array_shift needs the pyradiomics convention")
        elif any(spec.bins and spec.bins.width and spec.bins.start is None for spec in self.filters):
            raise ValueError("a filtered image has no natural lower bound: give its bins a start, or use a count")
        elif self.bins.width and self.bin_start is None and "bins" not in self.unused():
            raise ValueError("bins.width needs a lower bound for the whole cohort: set bins.start, or unit=SUV or HU")

    @property
    def derived(self) -> list[Derived]:
        return derived_regions(self.regions)

    @property
    def habitat_count(self) -> int:
        return next((int(region.size) for region in self.derived if region.kind == "habitats"), 0)

    @property
    def bin_start(self) -> float | Literal["minimum"] | None:
        """Where the original image's bins of fixed size begin; None leaves it to PyRadiomics' rule."""
        if self.bins.start is not None or not self.bins.width or self.convention == "pyradiomics":
            return self.bins.start
        if self.resegmentation.low is not None and self.resegmentation.mode == "absolute":
            return self.resegmentation.low
        if self.normalisation.enabled or self.unit == "any":
            return None
        return -1000.0 if self.unit == "HU" else 0.0

    def for_images_of(self, spec: Filter | None) -> Self:
        """The settings by which a filter's images are measured: these, with the filter's own texture and shift."""
        own: dict[str, Any] = {}
        if spec and spec.texture:
            own["texture"] = spec.texture
        if spec and spec.voxel_array_shift is not None:
            own["pyradiomics"] = msgspec.structs.replace(self.pyradiomics, voxel_array_shift=spec.voxel_array_shift)
        return msgspec.structs.replace(self, **own) if own else self

    def families_of(self, spec: Filter | None) -> tuple[FamilyName, ...]:
        """The families measured on a filter's images, or on the original for None."""
        if spec is None:
            names = [name for name in self.families if self.original or not FAMILIES[name].filtered]
            if self.habitat_count:
                names.append("habitats")
        else:
            names = list(spec.families) or [name for name in self.families if FAMILIES[name].filtered]
        return tuple(dict.fromkeys(names))

    @property
    def measured_families(self) -> tuple[FamilyName, ...]:
        """The families measured on any image."""
        return tuple(dict.fromkeys(name for spec in (None, *self.filters) for name in self.families_of(spec)))

    def unused(self) -> dict[str, str]:
        """The keys that have no effect on any number, each with the reason."""
        images, used = (None, *self.filters), set(self.measured_families)
        unused_sections = {family.section for family in FAMILIES.values()} - {FAMILIES[name].section for name in used}
        sharing = [spec for spec in images if spec is None or (self.convention == "pyradiomics" and not spec.bins)]
        binned = any(name in needing("levels") for spec in sharing for name in self.families_of(spec))
        limits = self.resegmentation
        unbounded = limits.low is None and limits.high is None
        rules = [
            *((section, True, f"families lacks {section}") for section in sorted(unused_sections)),
            ("enhancement normalisation resampling resegmentation", used.isdisjoint(needing("mask")),
             "these families take the scan's own voxels"),
            ("regions_from", not self.derived, "regions has none but the lesion"),
            ("unstandardised", self.convention != "ibsi" or used.isdisjoint({"morphology", "ivh"}),
             "it only adds to IBSI's families morphology and ivh"),
            ("ivh", "ivh" not in self.families_of(None), "ivh is not measured on the original image"),
            ("bins", not binned, "no histogram or texture family is measured on the original image"),
            ("texture", used.isdisjoint(needing("matrices")), "no texture family is chosen"),
            ("texture.distance texture.shells", used.isdisjoint({"glcm", "ngtdm", "ngldm"}),
             "families lacks glcm, ngtdm and ngldm"),
            ("texture.weighting", used.isdisjoint({"glcm", "glrlm"}), "families lacks glcm and glrlm"),
            ("texture.slice_axis", all(name.startswith("3d") for name in self.texture.aggregation),
             "texture.aggregation has no slices"),
            ("pyradiomics.shape_2d", "morphology" not in used, "families lacks morphology"),
            ("resampling.interpolation", self.convention == "pyradiomics" and self.pyradiomics.interpolator != "none",
             "pyradiomics.interpolator is set"),
            ("texture.dependence_tolerance", "ngldm" not in used, "families lacks ngldm"),
            ("pyradiomics", self.convention != "pyradiomics", "convention is not pyradiomics"),
            ("normalisation.region normalisation.clip normalisation.scale",
             not self.normalisation.enabled, "normalisation is not enabled"),
            ("enhancement.alpha_min enhancement.alpha_max enhancement.sigma", not self.enhancement.ewma, "ewma is off"),
            ("resampling.interpolation resampling.mask_interpolation pyradiomics.interpolator",
             not any(self.resampling.spacing), "resampling.spacing keeps every axis"),
            ("resegmentation.mode", unbounded, "neither low nor high is set"),
            ("resegmentation.shape", unbounded and not limits.outlier_sigmas, "nothing is re-segmented"),
        ]  # fmt: skip
        return {key: reason for keys, applies, reason in rules if applies for key in keys.split()}

    def to_dict(self) -> dict[str, Any]:
        """Every setting, as plain data that ``load`` takes back."""
        return FORMAT.stamped(msgspec.json.decode(msgspec.json.encode(self)))

    def to_yaml(self) -> str:
        return yaml_text(self.to_dict())
