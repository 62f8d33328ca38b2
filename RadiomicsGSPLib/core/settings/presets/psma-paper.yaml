# Table 1 of the PSMA segmentation paper: 107 + 930 + 744 = 1,781 features.
version: 1
preset: pyradiomics
normalisation: {enabled: true}
resampling: {spacing: 2}
bins: {width: 0.25}
filters:
  - {type: log, sigma: [0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 3.5, 4.0, 4.5, 5.0], boundary: nearest}
  - {type: wavelet, wavelet: coif1, boundary: periodic}
