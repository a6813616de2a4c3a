"""Pack this package and its dependencies for a cluster's nodes, which then need only Python.

    tfidf pack hdfs:///apps/tfidf.tar.gz

Run it on the nodes' kind of system, with their minor version of Python.
"""

import argparse

from pipeline.core.engines.hadoop.packing import pack
from pipeline.core.engines.hadoop.settings import SECTION, default_python, locate_archive
from pipeline.errors import UsageError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("archive", metavar="ARCHIVE", help="a .tar.gz or .tar, local or on HDFS")


def run(arguments: argparse.Namespace) -> None:
    archive = locate_archive(arguments.archive)
    if (found := archive.stat()) and found.kind != "file":
        raise UsageError(f"{archive} is not a file. Name another archive.")
    pack(archive)
    print(
        f"Packed. Put this in luigi.cfg:\n\n[{SECTION}]\nenvironment = {archive}\n"
        f"python-executable = {default_python(is_packed=True)}"
    )
