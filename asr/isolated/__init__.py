"""Isolated words: a classifier with one whole-word HMM for each label."""
