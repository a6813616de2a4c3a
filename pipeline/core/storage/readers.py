"""Who may read a file: everyone, one group, or only its owner. Ours have no more than the input."""

from collections.abc import Iterable

# Any other value is a group: `gid:NUMBER` on local disk, and `group:NAME` on HDFS.
Readers = str
EVERYONE, OWNER = "everyone", "owner"


def readers_by(mode: int, is_folder: bool, group: Readers) -> Readers:
    """A folder's are those who may pass through it."""
    allowed = mode if is_folder else mode >> 2
    return OWNER if not allowed & 0o10 else EVERYONE if allowed & 0o01 else group


def common_readers(each: Iterable[Readers]) -> Readers:
    limits = set(each) - {EVERYONE}
    return OWNER if len(limits) > 1 else next(iter(limits), EVERYONE)
