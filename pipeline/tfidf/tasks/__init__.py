"""The Luigi tasks of the TFIDF job."""
