"""Compiled loops and Arrow helpers that know nothing of documents or files."""
