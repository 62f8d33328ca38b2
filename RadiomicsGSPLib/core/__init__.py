"""Images, regions, settings and errors: the vocabulary of every other package."""
