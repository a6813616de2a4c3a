"""What became of the requests: by URL, by route and over time."""
