"""From an image and a region to the voxels that features are measured on."""
