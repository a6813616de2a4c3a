"""Runs a step on this machine's cores, and shuffles through files."""

import mmap
import os
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from pipeline.core.engines.cores import available_cores
from pipeline.core.engines.monitor import Monitor
from pipeline.core.engines.pool import Pool
from pipeline.core.step import Item, Progress, Receipt, Record, Step
from pipeline.core.storage.input_file import InputFile
from pipeline.core.storage.local import Local
from pipeline.core.storage.workspace import Workspace

# Below this, forking workers costs more than they save.
_SMALL_STEP_BYTES = 4 << 20
# How much of the progress bar is the mappers', in a step that has reducers.
_MAP_SHARE = 0.5


class EmbeddedEngine:
    def __init__(self, cores: int | None, monitor: Monitor) -> None:
        self._cores = cores or available_cores()
        self._monitor = monitor

    def reachable(self, files: Iterable[InputFile]) -> Iterable[InputFile]:
        return files

    def run(self, step: Step[Item, Receipt], items: Sequence[Item]) -> list[Receipt]:
        if not items:
            return []
        sizes = np.array([step.size_of(item) for item in items], float)
        total = int(sizes.sum())
        reducers = step.reducers()
        mapped = _MAP_SHARE if reducers else 1
        workers = self._cores if total > _SMALL_STEP_BYTES or len(items) > 64 else 1
        with _spill_folder(step.workspace) as spill:
            tasks = _Tasks(step, items, spill)

            def report(phase: int, finished: float) -> None:
                if phase == 0:
                    done = mapped * float((tasks.shares * sizes).sum())
                else:
                    done = total * (mapped + (1 - mapped) * (phase - 1 + finished) / len(reducers))
                self._monitor.progress(done, total)

            pa.default_memory_pool().release_unused()  # or each worker would inherit it
            # Even a lone mapper gets a worker, or its heap would stay in this process.
            with Pool(tasks.run, workers if reducers else min(workers, len(items) + 1)) as pool:
                receipts = pool.run(0, range(len(items)), partial(report, 0))
                for phase in range(1, len(reducers) + 1):
                    keys = sorted({int(file.name) for file in spill.glob(f"{phase}/*/*")})
                    receipts += pool.run(phase, keys, partial(report, phase))
        return receipts


class _Tasks:
    """A step's map and reduce tasks. Phase 0 maps an item; each later one reduces a partition."""

    def __init__(self, step: Step[Any, Any], items: Sequence[Any], spill: Path) -> None:
        self._step = step
        self._items = items
        self._spill = spill
        # Anonymous shared memory, so that forked workers can report through it.
        self.shares = np.frombuffer(mmap.mmap(-1, 8 * len(items) + 8), float, len(items))

    def run(self, phase: int, key: int, on_progress: Callable[[], None]) -> list[Any]:
        if phase == 0:
            outputs = self._step.map(self._items[key])
        else:
            outputs = self._step.reducers()[phase - 1].reduce(key, self._gather(phase, key))
        receipts = []
        for output in outputs:
            if isinstance(output, Record):
                self._scatter(phase + 1, output)
            elif isinstance(output, Progress):
                self.shares[key] = min(output.share, 1)
                on_progress()
            else:
                receipts.append(output)
        if phase == 0:
            self.shares[key] = 1
        return receipts

    def _scatter(self, phase: int, record: Record) -> None:
        """Each worker appends to a file of its own for each partition."""
        if len(record.rows):
            folder = self._spill / str(phase) / str(threading.get_native_id())
            folder.mkdir(parents=True, exist_ok=True)
            with (
                (folder / str(record.partition)).open("ab") as file,
                pa.ipc.new_stream(file, record.rows.schema) as writer,
            ):
                writer.write(record.rows)

    def _gather(self, phase: int, key: int) -> Iterator[pa.Table]:
        for path in self._spill.glob(f"{phase}/*/{key}"):
            with pa.memory_map(os.fsencode(path)) as file:
                path.unlink()
                while file.tell() < file.size():
                    yield pa.ipc.open_stream(file).read_all()


@contextmanager
def _spill_folder(workspace: Workspace) -> Iterator[Path]:
    """Beside the other intermediate files if they are local, since /tmp is often small."""
    scratch = workspace.scratch().parent
    parent = scratch.path if isinstance(scratch, Local) else None
    if parent:
        parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="shuffle-", dir=parent) as folder:
        yield Path(folder)
