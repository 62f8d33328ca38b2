# The IBSI's configuration B for CT.
version: 1
preset: ibsi-a
resampling: {spacing: [2, 2, 0]}
bins: {count: 32}
