"""Reading a finished run: search, keywords, features, routes and exports."""
