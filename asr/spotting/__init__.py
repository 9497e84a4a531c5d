"""Finding keywords that are given as text."""
