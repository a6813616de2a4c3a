"""Timing a whole process, with the memory of all its children."""

import statistics
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

BIN = Path(sys.executable).parent
SAMPLE_SECONDS = 0.1


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int  # resident sets, summed: a page that processes share counts once for each


def measure(command, **keywords):
    started = time.perf_counter()
    process = subprocess.Popen(
        [str(word) for word in command], stdout=subprocess.DEVNULL, **keywords
    )
    peaks = [0]
    finished = threading.Event()

    def watch():
        while not finished.wait(SAMPLE_SECONDS):
            with suppress(psutil.Error):
                root = psutil.Process(process.pid)
                family = [root, *root.children(recursive=True)]
                peaks.append(sum(member.memory_info().rss for member in family))

    threading.Thread(target=watch).start()
    code = process.wait()
    seconds = time.perf_counter() - started
    finished.set()
    if code:
        sys.exit(f"exit code {code} from {command}")
    return Cost(seconds, max(peaks))


def median(costs):
    return Cost(statistics.median(c.seconds for c in costs), max(c.peak_bytes for c in costs))
