"""The names in an output folder."""

import re

# The version of everything that a run publishes.
FORMAT = 1

STATS = "stats.json"
REPORT = "report.html"
REJECTS = "rejects.jsonl"
SERVICES = "services.json"
INCIDENTS = "incidents.json"
CHANGES = "changes.json"
# Holds the lock and the intermediate files. Hadoop, Spark and Arrow skip names with this prefix.
PRIVATE = "_pipeline"

RESULT_FILES = (STATS, REPORT, REJECTS, SERVICES, INCIDENTS, CHANGES)
RESULT_FOLDERS = ("scores", "terms", "documents", "assignments", "series")
_PART = re.compile(r"part-[0-9a-f]{16}-\d{5,}\.parquet")


def part_name(key: str, number: int) -> str:
    """No two different results share a file name, so a reader cannot mistake one for another."""
    return f"part-{key}-{number:05d}.parquet"


def is_part(name: str) -> bool:
    return _PART.fullmatch(name) is not None
