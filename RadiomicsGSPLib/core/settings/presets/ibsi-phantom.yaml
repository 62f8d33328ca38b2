# The IBSI's digital phantom, whose values are grey levels already, with every aggregation.
version: 1
bins: {width: 1, start: 1}
ivh: {}
texture: {aggregation: [2d_average, 2d_merged, 2.5d_average, 2.5d_merged, 3d_average, 3d_merged]}
