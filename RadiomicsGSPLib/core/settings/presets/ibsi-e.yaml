# The IBSI's configuration E for CT.
version: 1
preset: ibsi-c
resampling: {interpolation: cubic}
resegmentation: {outlier_sigmas: 3}
bins: {count: 32}
ivh: {count: 1000}
