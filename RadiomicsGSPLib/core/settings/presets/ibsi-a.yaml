# The IBSI's configuration A for CT.
version: 1
unit: HU
resampling: {whole_numbers: true}
resegmentation: {low: -500, high: 400}
bins: {width: 25}
ivh: {}
texture: {aggregation: [2d_average, 2d_merged, 2.5d_average, 2.5d_merged]}
