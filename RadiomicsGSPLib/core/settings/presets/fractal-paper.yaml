# The fractal paper's recipe for 2D images, with its undecimated Coiflet-1 bands.
version: 1
families: [morphology, statistics, histogram, glcm, glrlm, glszm, ngtdm, ngldm, fractal]
bins: {quantiles: 64}
texture: {aggregation: 2d_merged}
fractal: {recipe: paper}
filters:
  - type: wavelet
    wavelet: coif1
    dimensions: 2
    standardise: true
    bins: {quantiles: 64}
    families: [statistics, histogram, glcm]
