# The preset psma-paper, as a PyRadiomics parameter file.
setting:
  normalize: true
  resampledPixelSpacing: [2, 2, 2]
  interpolator: sitkBSpline
  binWidth: 0.25
imageType:
  Original: {}
  LoG: {sigma: [0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 3.5, 4.0, 4.5, 5.0]}
  Wavelet: {}
