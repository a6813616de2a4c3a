"""Input for the cluster's tests, and ways to see what the cluster did."""

import json
import os
import random
import threading
import time
import urllib.request
from pathlib import Path
from xml.etree import ElementTree

import pyarrow.parquet as pq

from pipeline.core.storage.hdfs_streams import CLOSING
from pipeline.core.storage.urls import locate

# Runs a small job's tasks inside its application master, which halves the time.
QUICK = """
mapreduce.job.ubertask.enable = true
yarn.app.mapreduce.am.resource.mb = 2048
"""


def text(seed, lines=300):
    generator = random.Random(seed)
    words = [f"w{number}" for number in range(1500)] + ["naïve", "Straße", "東京"]
    weights = [1 / rank for rank in range(1, len(words) + 1)][::-1]
    sentences = (
        generator.choices(words, weights, k=generator.randint(1, 30)) for _ in range(lines)
    )
    return "".join(" ".join(sentence) + "\n" for sentence in sentences).encode()


def fill(folder, files):
    for name, data in files.items():
        (folder / name).write_bytes(data)
    for thread in threading.enumerate():
        if thread.name == CLOSING:  # which sets the file's time
            thread.join()
    return folder


def contents(out, folders=("scores", "documents", "terms")):
    """Each result folder's rows, sorted, from local disk or HDFS."""
    root = locate(str(out))
    rows = {folder: [] for folder in folders}
    for name in json.loads((root / "stats.json").read_bytes())["files"]:
        if (folder := name.partition("/")[0]) in rows:
            table = pq.read_table((root / name).open_arrow())
            rows[folder] += [tuple(row.values()) for row in table.to_pylist()]
    assert all(rows.values())
    return {folder: sorted(found) for folder, found in rows.items()}


def configure(folder, settings):
    (folder / "luigi.cfg").write_text(f"[hadoop]\n{settings}\n")


def resource_manager():
    site = ElementTree.parse(Path(os.environ["HADOOP_CONF_DIR"], "yarn-site.xml"))
    return "http://" + site.findtext("*[name='yarn.resourcemanager.webapp.address']/value")


def applications(since):
    """YARN's record of the jobs submitted after a time, in order."""
    url = f"{resource_manager()}/ws/v1/cluster/apps?startedTimeBegin={int(since * 1000)}"
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as answer:
        found = (json.load(answer)["apps"] or {}).get("app", [])
    return sorted(found, key=lambda application: application["id"])


def wait_for(find, seconds=300):
    deadline = time.monotonic() + seconds
    while not (found := find()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)
    return found
