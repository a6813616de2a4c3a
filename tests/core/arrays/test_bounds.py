"""No input makes a kernel read or write outside its arrays. FAULT_ROUNDS=200 runs the long form."""

import json
import os
import signal
import subprocess
import sys
from importlib import import_module

import pytest

from pipeline.core.arrays.dtypes import Bytes
from pipeline.core.arrays.kernel import KERNELS
from tests.core.arrays.fences import name_of
from tests.core.arrays.fuzz import DRIVERS
from tests.support.jobs import REPOSITORY

SEEDS = 25 * int(os.environ.get("FAULT_ROUNDS", 12))
# These see only scores, and numbers that we made. Any other kernel needs a driver in fuzz.py.
NOT_FED_BY_TEXT = {
    "pipeline.core.arrays.best._best_in_runs",
    "pipeline.search.inversion._scatter",
    "pipeline.search.top_documents._search",
    "pipeline.services.traffic.stretches._likeliest_path",
}


def fuzz(seeds, *drivers):
    """The exit code, the last line of output, which names any fatal input, and the errors."""
    command = [sys.executable, "-m", "tests.core.arrays.fuzz", "0", str(seeds), *drivers]
    done = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True)
    return done.returncode, done.stdout.strip().rpartition("\n")[2], done.stderr


def all_kernels():
    for path in (REPOSITORY / "pipeline").rglob("*.py"):
        if "@kernel" in path.read_text("utf-8"):
            import_module(".".join(path.relative_to(REPOSITORY).with_suffix("").parts))
    return {name_of(each): each for each in KERNELS if each.__module__.startswith("pipeline.")}


def test_every_kernel_stays_inside_its_arrays():
    code, last, errors = fuzz(SEEDS, *(driver.__name__ for driver in DRIVERS))
    assert code == 0, f"{last}\n{errors}"
    kernels = all_kernels()
    assert kernels.keys() - json.loads(last).keys() == NOT_FED_BY_TEXT
    assert not any(Bytes in kernels[name].__annotations__.values() for name in NOT_FED_BY_TEXT)


@pytest.mark.parametrize("driver", ["read_past_end", "write_before_start"])
def test_an_overrun_of_one_byte_is_caught(driver):
    code, last, _ = fuzz(1, driver)
    assert -code in (signal.SIGSEGV, signal.SIGBUS)
    assert last == f"{driver} with seed 0"
