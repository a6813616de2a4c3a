"""What a run says of the fields that it could not settle. Each has a place for a count."""

from pipeline.services.logs.names import BARE, RIVALS, Name

NO_ZONE = "The times of {} name no zone, and were taken as UTC. --time-zone names another."
UNREAD_TIME = (
    "The times of {} could not be read. For dates such as 01/02/2027 give --date-order dmy or "
    "mdy, or else name the field with --time-column."
)
SKIPPED_FIELDS = (
    "The lines of {} have fields before the request that were not read. If one is the latency, "
    "give the server's format string as --log-format."
)
UNTIMED = "With no time, {} were left out of {}."
_NO_LATENCY = "No latency was read for {}: "


def about_latency(name: Name) -> str:
    if name == RIVALS:
        cause = "several numbers have no label. Give the server's format string as --log-format."
    elif name == BARE:
        cause = (
            "a number has no label or unit. If it is the latency, give --latency-unit, or the "
            "server's format string as --log-format."
        )
    else:
        cause = "nothing settles its unit. Give --latency-unit s, ms, us or ns."
    return _NO_LATENCY + cause


def counted(requests: int) -> str:
    return f"{requests:,} request{'s' * (requests != 1)}"
