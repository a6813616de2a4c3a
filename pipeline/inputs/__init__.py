"""From paths to records, for both jobs."""
