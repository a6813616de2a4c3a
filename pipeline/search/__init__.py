"""The search index of a TFIDF run, and ranking by it."""
