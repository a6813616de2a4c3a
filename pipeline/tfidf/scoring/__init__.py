"""The mathematics of TF-IDF, on arrays."""
