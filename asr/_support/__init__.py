"""Plumbing that every package uses: flat arrays, files of records, and threads."""
