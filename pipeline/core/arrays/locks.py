"""Locks that a forked worker does not inherit, since another thread may have been holding them."""

import os
import threading

_locks: dict[tuple[int, str], threading.Lock] = {}


def own_lock(name: str) -> threading.Lock:
    return _locks.setdefault((os.getpid(), name), threading.Lock())
