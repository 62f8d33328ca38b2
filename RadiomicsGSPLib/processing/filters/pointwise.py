"""PyRadiomics' intensity transforms, scaled by the image's largest absolute value."""

from collections.abc import Callable, Iterator

import numpy as np

from ...core.settings import filters
from .window import EVERYTHING, Response, Window, always

TRANSFORMS: dict[type, Callable[[np.ndarray, float], np.ndarray]] = {
    filters.Square: lambda x, top: x**2 / top,
    filters.SquareRoot: lambda x, top: np.sign(x) * np.sqrt(top * np.abs(x)),
    filters.Logarithm: lambda x, top: np.sign(x) * np.log1p(np.abs(x)) * (top / np.log1p(top)),
    filters.Exponential: lambda x, top: np.exp(x * (np.log(top) / top)),
}


def pointwise(spec: filters.Filter, dimensions: int, _: bool) -> Iterator[Response]:
    def apply(window: Window) -> np.ndarray:
        return TRANSFORMS[type(spec)](window.values[window.box], np.abs(window.values).max() or 1)

    yield Response("", spec, always(EVERYTHING, 3), apply)
