"""Graph signal processing: the default ``graph`` family, and ``pointcloud``, the paper's recipe as published."""

from .analysis import GraphAnalysis
from .domain import analyse_graph
from .family import graph_sets
from .pointcloud import analyse_pointcloud, pointcloud_sets

__all__ = ["GraphAnalysis", "analyse_graph", "analyse_pointcloud", "graph_sets", "pointcloud_sets"]
