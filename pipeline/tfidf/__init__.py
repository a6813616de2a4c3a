"""The TFIDF job: from documents to the score of each term."""
