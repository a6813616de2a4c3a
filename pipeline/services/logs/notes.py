"""What a run says of the fields that it could not settle. Each has a place for its requests."""

_FORMAT = "the server's format string as --log-format"
RIVALS = f"No latency was read for {{}}: several numbers have no label. Give {_FORMAT}."
BARE = (
    "No latency was read for {}: a number has no label or unit. If it is the latency, give "
    f"--latency-unit, or {_FORMAT}."
)
NO_UNIT = (
    "No latency was read for {}: nothing settles its unit. Give --latency-unit s, ms, us or ns."
)
OVERRIDDEN = (
    "--latency-unit was applied to {} whose latency is written as nginx writes seconds. "
    "If you meant it for another log, run the two apart."
)
SKIPPED_FIELDS = (
    "The lines of {} have fields before the request that were not read. If one is the latency, "
    f"give {_FORMAT}."
)
NOT_FOUND = "The field that --latency-column or --time-column names was not found for {}."
NO_SEQUEL = (
    "No status or latency was found for {}. Rails logs none for a URL with no route, and those "
    "that overlap need `config.log_tags = [:request_id]`."
)
NO_ZONE = "The times of {} name no zone, and were taken as UTC. --time-zone names another."
UNREAD_TIME = (
    "The times of {} could not be read. For dates such as 01/02/2027 give --date-order dmy or "
    "mdy. If another field has the date and the time of day, name it with --time-column."
)
UNTIMED = "For want of a time, {1} left out {0}."


def counted(requests: int) -> str:
    return f"{requests:,} request{'s' * (requests != 1)}"
