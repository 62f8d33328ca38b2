# The IBSI's configuration C for CT.
version: 1
unit: HU
resampling: {spacing: 2, whole_numbers: true}
resegmentation: {low: -1000, high: 400}
bins: {width: 25}
ivh: {width: 2.5}
texture: {aggregation: [3d_average, 3d_merged]}
