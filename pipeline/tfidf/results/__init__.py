"""Reading a finished TFIDF run: keywords, features and exports."""
