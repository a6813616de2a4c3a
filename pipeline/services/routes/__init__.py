"""From URLs to the routes behind them. Pure functions on Arrow arrays.

In the order that a job calls them:

    trim_queries(urls)               per line: drop query parameters that cannot choose a route
    summarise(rows)                  per partition, then again over the concatenated results
    find_delimiter(summary)          per application
    cut_parts(urls, delimiter)       the terms of the four TF-IDF iterations
    learn_routes(summary, ...)       per application
    Matcher(regexes).assign(...)     per partition: each URL's route
"""

from pipeline.services.routes.delimiters import cut_parts, find_delimiter
from pipeline.services.routes.learn import learn_routes
from pipeline.services.routes.matcher import Matcher
from pipeline.services.routes.model import (
    HTTP_METHODS,
    MAX_SCORED_PARTS,
    MISSING_STATUSES,
    URL_SCHEMA,
    Method,
    Parameter,
    Route,
)
from pipeline.services.routes.queries import trim_queries
from pipeline.services.routes.rules import parse_rules
from pipeline.services.routes.summary import summarise

__all__ = [
    "HTTP_METHODS",
    "MAX_SCORED_PARTS",
    "MISSING_STATUSES",
    "URL_SCHEMA",
    "Matcher",
    "Method",
    "Parameter",
    "Route",
    "cut_parts",
    "find_delimiter",
    "learn_routes",
    "parse_rules",
    "summarise",
    "trim_queries",
]
