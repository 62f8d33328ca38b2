# The graph paper: enhanced PET on its own grid, with the IBSI families and the 77 published graph features.
# Sharpening makes negative values, so bins are counted over each lesion's range.
version: 1
unit: SUV
families: [pet, morphology, peak, statistics, histogram, ivh, glcm, glrlm, glszm, gldzm, ngtdm, ngldm, pointcloud]
enhancement: {ewma: true, sharpen: true}
bins: {count: 32}
ivh: {count: 1000}
