"""Reading and writing volumes, segmentations and tables."""
