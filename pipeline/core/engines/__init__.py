"""What runs a step. This is the only place that knows which engine that is."""

from pipeline.core.engines.embedded import EmbeddedEngine
from pipeline.core.engines.monitor import Monitor
from pipeline.core.keys import digest
from pipeline.core.step import Engine
from pipeline.core.storage.layout import PRIVATE
from pipeline.core.storage.location import Location
from pipeline.core.storage.output import OutputFolder
from pipeline.core.storage.workspace import Workspace

ENGINES = ("embedded", "hadoop")


def workspace_for(engine: str, out: OutputFolder, work_dir: Location | None) -> Workspace:
    """Where the intermediate files go: somewhere that all of the engine's tasks can reach."""
    if engine == "hadoop":
        from pipeline.core.engines.hadoop.engine import cluster_work_dir

        work_dir = cluster_work_dir(out.root, work_dir)
    if work_dir:
        # A folder of its own, since all that a run does not need is deleted from it.
        return Workspace(work_dir / f"{PRIVATE}-{digest(out.root)}")
    return Workspace(out.private / "work")


def start_engine(engine: str, workspace: Workspace, cores: int | None, monitor: Monitor) -> Engine:
    if engine == "hadoop":
        from pipeline.core.engines.hadoop.engine import HadoopEngine  # mrjob is slow to import

        return HadoopEngine(workspace, monitor)
    return EmbeddedEngine(cores, monitor)
