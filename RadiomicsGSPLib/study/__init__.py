"""What comes after extraction: robustness, similarity, modelling and simulation."""
