"""Posting lists and top-k selection, as pure functions on arrays."""
