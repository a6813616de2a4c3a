"""Connections to HDFS, and its failures as the OSErrors that a local disk would give."""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from pipeline.errors import ServiceError, UsageError

# Left alone, the client tries a NameNode that is down for three minutes.
_SETTINGS = {"dfs.client.failover.max.attempts": "5"}
_ERRORS = {
    "AccessControlException": errno.EACCES,
    "ParentNotDirectoryException": errno.ENOTDIR,
    "QuotaExceededException": errno.EDQUOT,
    "InvalidPathException": errno.EINVAL,
}


def connect(name_node: str) -> Any:
    """A client for `host:port` or a name service; for "", the one that HADOOP_CONF_DIR names."""
    # A client's threads do not survive a fork: a child that used its parent's would hang.
    return _connect(name_node, os.getpid())


@cache
def _connect(name_node: str, _process: int) -> Any:
    try:
        from hdfs_native import Client
    except ModuleNotFoundError:
        raise UsageError(
            'HDFS needs the hadoop extra. In the project\'s folder, run: pip install ".[hadoop]"'
        ) from None
    try:
        return Client(f"hdfs://{name_node}" if name_node else None, _SETTINGS)
    except (OSError, RuntimeError, ValueError) as error:
        raise UsageError(
            f"no NameNode is known for hdfs://{name_node}/ ({_reason(error)}). Set HADOOP_CONF_DIR "
            "to the folder of the cluster's core-site.xml, or write hdfs://HOST:PORT/PATH."
        ) from None


@contextmanager
def explained(url: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise OSError(errno.ENOENT, os.strerror(errno.ENOENT), url) from None
    except FileExistsError as error:
        raise OSError(errno.EEXIST, _reason(error), url) from None
    except (OSError, RuntimeError) as error:
        code = next((code for name, code in _ERRORS.items() if name in str(error)), None)
        if code is None and type(error) is OSError:
            raise ServiceError(
                f"HDFS does not answer for {url}: {_reason(error)}. "
                "Check the address, and that the cluster is up."
            ) from error
        raise OSError(code or errno.EIO, _reason(error), url) from None


def _reason(error: Exception) -> str:
    """The first line of a Java exception's message, without its class or its stack."""
    text = re.sub(r'^\w+\((?:"[\w.$]+", )?"|"\)$', "", str(error)).replace('\\"', '"')
    return re.split(r"\n|\\n", text)[0].rstrip(".")
