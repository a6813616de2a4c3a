"""HDFS files as Python's raw streams."""

import io
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any

from pipeline.core.storage.hdfs_client import explained

CLOSING = "hdfs-closing"
_POLL_SECONDS = 0.02


def finish_closing() -> None:
    """Until a written file's lease is given up, the NameNode has its old size and time."""
    for thread in threading.enumerate():
        if thread.name == CLOSING:
            thread.join()


class HdfsReader(io.RawIOBase):
    """Reads `size` bytes of a file from `start`, as if they were all of it."""

    def __init__(self, url: str, file: Any, start: int, size: int) -> None:
        self._url = url
        self._file = file
        self._start = start
        self._size = size
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        data = self._take(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def readall(self) -> bytes:
        return self._take(self._size)

    def _take(self, wanted: int) -> bytes:
        if (count := min(wanted, self._size - self._position)) <= 0:
            return b""
        with explained(self._url):
            data: bytes = self._file.read_range(self._start + self._position, count)
        self._position += len(data)
        return data


class HdfsWriter(io.RawIOBase):
    def __init__(self, url: str, file: Any, readable_size: Callable[[], int]) -> None:
        self._url = url
        self._file = file
        self._readable_size = readable_size
        self._position = 0

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def write(self, data: Any) -> int:
        with explained(self._url):
            count: int = self._file.write(data)
        self._position += count
        return count

    def close(self) -> None:
        """Returns once all that was written is stored and can be read.

        That takes milliseconds, but the library then sleeps for half a second before it gives up
        the file's lease. A thread waits for that, and the process waits for the thread to exit.
        """
        if self.closed:
            return
        super().close()
        with explained(self._url):
            if not self._position:
                self._file.close()
                return
            closing = Future[None]()
            threading.Thread(target=self._close, args=[closing], name=CLOSING).start()
            while wait([closing], _POLL_SECONDS).not_done:
                if self._readable_size() == self._position:
                    return
            closing.result()

    def _close(self, closing: Future[None]) -> None:
        try:
            closing.set_result(self._file.close())
        except BaseException as error:
            closing.set_exception(error)
