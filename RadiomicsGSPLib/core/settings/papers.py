"""Settings of the graph-spectral and fractal methods."""

from .section import Section


class Enhancement(Section):
    """The graph paper's PET filters, applied to whole axial slices before resampling."""


class Graph(Section):
    """The graph family."""


class PointCloud(Section):
    """The pointcloud family: the graph paper's recipe as published."""


class Fractal(Section):
    """The fractal family."""
