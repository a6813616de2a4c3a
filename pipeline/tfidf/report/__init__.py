"""The TFIDF job's `report.html` and closing summary."""
