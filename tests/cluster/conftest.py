import os
import uuid

import pytest

from pipeline.core.storage.urls import locate


@pytest.fixture
def hdfs():
    """A new folder on the test cluster. Its name is one that Hadoop's own tools stumble over."""
    if "WITH_HADOOP" not in os.environ:
        reason = "needs HDFS and YARN: run tests/cluster/with-hadoop pytest tests/cluster"
        if os.environ.get("REQUIRE_CLUSTER") == "1":
            pytest.fail(reason)
        pytest.skip(reason)
    folder = locate(f"hdfs:///tests/{uuid.uuid4().hex[:8]} a,b [1] #%20 é")
    yield folder
    folder.remove()
