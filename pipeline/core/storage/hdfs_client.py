"""Connections to HDFS, and its failures as the OSErrors that a local disk would give."""

import errno
import importlib
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from pipeline.core.arrays.locks import own_lock
from pipeline.errors import ServiceError, StorageError, UsageError

# Left alone, the client tries a NameNode that is down for three minutes.
_SETTINGS = {"dfs.client.failover.max.attempts": "3"}
_ERRORS = {
    "AccessControlException": errno.EACCES,
    "ParentNotDirectoryException": errno.ENOTDIR,
    "QuotaExceededException": errno.EDQUOT,
    "InvalidPathException": errno.EINVAL,
}

# By process id.
_libraries: dict[int, Any] = {}


def connect(name_node: str) -> Any:
    """A client for `host:port` or a name service; for "", the one that HADOOP_CONF_DIR names."""
    return _connect(name_node, library())


@cache
def umask() -> int:
    """The cluster's, which is for each client to apply. Ours does not read it."""
    home = Path(os.environ.get("HADOOP_HOME", "/"), "etc/hadoop")
    folder, text = Path(os.environ.get("HADOOP_CONF_DIR") or home), "022"
    for site in filter(Path.is_file, [folder / "core-site.xml", folder / "hdfs-site.xml"]):
        text = ElementTree.parse(site).findtext("*[name='fs.permissions.umask-mode']/value", text)
    return int(text, 8) if re.fullmatch(r"\s*[0-7]{1,4}\s*", text) else 0o077


def library() -> Any:
    """hdfs_native, as this process may use it."""
    process = os.getpid()
    with own_lock("hdfs"):
        if process not in _libraries:
            _libraries[process] = _load_copy(process) if _libraries else _load()
    return _libraries[process]


def _load() -> Any:
    try:
        return importlib.import_module("hdfs_native")
    except ModuleNotFoundError:
        raise UsageError(
            'HDFS needs the hadoop extra. In the project\'s folder, run: pip install ".[hadoop]"'
        ) from None


def _load_copy(process: int) -> Any:
    """For a forked child, since the library has state that a new client does not escape.

    Its threads are gone, and its global pool holds the parent's sockets to the DataNodes. A child
    that took one would hang for a minute, and would spoil it for the parent.
    """
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(shutil.copytree(_load().__path__[0], Path(folder, "copy")))
        spec: Any = spec_from_file_location(f"hdfs_native_{process}", copy / "__init__.py")
        module = sys.modules[spec.name] = module_from_spec(spec)
        try:
            spec.loader.exec_module(module)
        except ImportError as error:
            raise StorageError(f"{error}. Set TMPDIR to a folder that is not noexec.") from error
    return module


@cache
def _connect(name_node: str, hdfs_native: Any) -> Any:
    try:
        return hdfs_native.Client(f"hdfs://{name_node}" if name_node else None, _SETTINGS)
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
