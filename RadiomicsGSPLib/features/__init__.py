"""The feature families."""
