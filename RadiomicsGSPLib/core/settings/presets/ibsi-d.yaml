# The IBSI's configuration D for CT.
version: 1
preset: ibsi-c
resegmentation: {low: null, high: null, outlier_sigmas: 3}
bins: {count: 32}
ivh: {width: null}
