"""A file of the index, memory-mapped. No byte of it reaches a kernel before it is checked."""

import os
import shutil
import tempfile

import numpy as np
import pyarrow as pa

from pipeline.core.arrays.dtypes import Int64s
from pipeline.core.arrays.groups import column
from pipeline.core.storage.local import Local
from pipeline.core.storage.location import Location
from pipeline.core.storage.seals import PAGE_BYTES, Seal
from pipeline.core.storage.snapshot import as_buffer
from pipeline.errors import StorageError

_LISTS = {"documents": pa.list_(pa.int32()), "scores": pa.list_(pa.float64())}
# More than an Arrow file's header and footer take.
_FRAME_BYTES = 4096
# Postings are checked in stretches of this many, as queries come to them.
_STRETCH = 1 << 17


class DamagedIndexError(StorageError):
    pass


def map_file(file: Location) -> pa.Buffer:
    if isinstance(file, Local):
        return as_buffer(file.open_arrow())
    with file.open() as source, tempfile.NamedTemporaryFile() as copy:
        shutil.copyfileobj(source, copy, 1 << 22)
        copy.flush()
        return as_buffer(pa.memory_map(os.fsencode(copy.name)))


class MappedFile:
    """All of its `columns` are checked at once, except the values of the lists."""

    def __init__(self, file: Location, buffer: pa.Buffer, seal: Seal) -> None:
        self._file, self._buffer, self._seal = file, buffer, seal
        self._checked_pages: set[int] = set()
        self._check_bytes(0, _FRAME_BYTES)
        self._check_bytes(seal.size - _FRAME_BYTES, seal.size)
        try:
            table = pa.ipc.open_file(buffer).read_all()
            self.columns = {name: column(table, name) for name in table.column_names}
            for name, array in self.columns.items():
                self.require(array.type == _LISTS.get(name, array.type))
                for own in filter(None, array.buffers()[: 2 if name in _LISTS else None]):
                    self._check_memory(own.address, own.size)
                array.validate(full=True)
        except (pa.ArrowException, OSError):
            self.require(False)
        lists = [self.columns[name] for name in _LISTS if name in self.columns]
        self.require(all(each.offsets.equals(lists[0].offsets) for each in lists))
        self._values = [each.values.to_numpy() for each in lists]
        self._unchecked = set(range(len(self._values[0]) // _STRETCH + 1 if lists else 0))

    def check_postings(self, starts: Int64s, stops: Int64s, documents: int) -> None:
        if not self._unchecked:
            return
        ranges = set(zip((starts // _STRETCH).tolist(), (stops // _STRETCH).tolist(), strict=True))
        for stretch in self._unchecked & {n for a, b in ranges for n in range(a, b + 1)}:
            own = [values[stretch * _STRETCH :][:_STRETCH] for values in self._values]
            for values in own:
                self._check_memory(values.ctypes.data, values.nbytes)
            self.require(own[0].view(np.uint32).max(initial=0) < documents)
            self._unchecked.discard(stretch)

    def require(self, condition: object) -> None:
        if not condition:
            raise DamagedIndexError(f"{self._file} is damaged. Run `tfidf index --force`.")

    def _check_memory(self, address: int, size: int) -> None:
        if size:
            self._check_bytes(start := address - self._buffer.address, start + size)

    def _check_bytes(self, start: int, stop: int) -> None:
        last = (min(stop, self._seal.size) - 1) // PAGE_BYTES
        for page in set(range(max(start, 0) // PAGE_BYTES, last + 1)) - self._checked_pages:
            data = memoryview(self._buffer)[page * PAGE_BYTES : (page + 1) * PAGE_BYTES]
            self.require(self._seal.fits_page(page, data))
            self._checked_pages.add(page)
