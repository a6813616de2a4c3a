"""From URLs to the routes behind them. Pure functions on Arrow arrays.

In the order that a job calls them:

    trim_queries(urls)               per line: drop query parameters that cannot choose a route
    summarise(rows)                  per partition, then again over the concatenated results
    find_delimiter(summary)          per application
    cut_parts(urls, delimiter)       the terms of the four TF-IDF iterations
    learn_routes(summary, ...)       per application
    Matcher(regexes).assign(...)     per partition: each URL's route
"""
