"""Standard input as a file. It can be read only once, and the steps need to seek."""

import os
import sys

from pipeline.core.storage.hdfs_streams import finish_closing
from pipeline.core.storage.input_file import InputFile
from pipeline.core.storage.location import Location
from pipeline.core.storage.readers import OWNER
from pipeline.errors import InputError

DASH, NAME = "-", "standard input"
_CHUNK_BYTES = 1 << 20


def copy_to(copy: Location) -> InputFile:
    # By descriptor, since a forked worker's `sys.stdin` is /dev/null.
    if sys.__stdin__ is None or os.isatty(0):
        raise InputError(f"nothing is piped to {NAME}. Pipe the input in, or give its path.")
    with copy.create(OWNER) as file:
        file.writelines(iter(lambda: os.read(0, _CHUNK_BYTES), b""))
    finish_closing()
    if not ((found := copy.stat()) and found.version.size):
        raise InputError(f"{NAME} is empty. Check the command that feeds it.")
    return InputFile(NAME, NAME, found.version, InputFile.at(copy.url, NAME, found.version).address)
