"""How intensities become grey levels."""

from typing import Annotated, Literal

from .section import Number, Positive, Section, doc

MAX_LEVELS = 1024


class Bins(Section, frozen=True):
    """Grey levels of the histogram and texture families. Give one of width, count and quantiles."""

    width: Annotated[Positive | None, doc("Fixed bin size, in the image's unit.")] = None
    start: Annotated[
        Number | Literal["minimum"] | None,
        doc(
            "Lower edge of the first bin of a fixed size. Empty takes resegmentation.low, or else 0 for SUV and "
            "-1000 for HU. 'minimum' takes each lesion's own, so that levels differ in meaning between lesions."
        ),
    ] = None
    count: Annotated[
        Annotated[int, doc("", ge=2, le=MAX_LEVELS)] | None, doc("Fixed bin count over the lesion's range.")
    ] = None
    quantiles: Annotated[
        Annotated[int, doc("", ge=2, le=MAX_LEVELS)] | None, doc("Number of bins that hold equally many voxels.")
    ] = None

    def __post_init__(self) -> None:
        if [self.width, self.count, self.quantiles].count(None) != 2:
            raise ValueError("give exactly one of width, count and quantiles")
        if self.start is not None and self.width is None:
            raise ValueError("start is only used with width")


class VolumeHistogram(Section, frozen=True):
    """Bins of the intensity-volume histogram. With neither width nor count, intensities must be whole numbers."""

    width: Annotated[Positive | None, doc("Fixed bin size, for continuous units such as SUV.")] = None
    count: Annotated[Annotated[int, doc("", ge=2, le=100_000)] | None, doc("Fixed bin count, for arbitrary units.")] = (
        None
    )

    def __post_init__(self) -> None:
        if self.width and self.count:
            raise ValueError("give width or count, not both")
