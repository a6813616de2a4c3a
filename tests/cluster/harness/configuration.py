"""The cluster's settings: free loopback ports, and waits cut short for small jobs."""

import socket
from contextlib import ExitStack
from pathlib import Path
from xml.sax.saxutils import escape

ANY_PORT = "localhost:0"

LOGGING = """\
log4j.rootLogger=INFO,console
log4j.appender.console=org.apache.log4j.ConsoleAppender
log4j.appender.console.target=System.err
log4j.appender.console.layout=org.apache.log4j.PatternLayout
log4j.appender.console.layout.ConversionPattern=%d{ISO8601} %p %c{2}: %m%n
log4j.logger.org.apache.hadoop.util.NativeCodeLoader=ERROR
log4j.logger.org.apache.hadoop.hdfs.server=WARN
log4j.logger.org.apache.hadoop.hdfs.StateChange=WARN
log4j.logger.BlockStateChange=WARN
"""


def write_configuration(folder: Path, data: Path) -> None:
    """Fill `folder` as HADOOP_CONF_DIR for a cluster that keeps its state in `data`."""
    name_node, *resource_manager = _free_addresses(6)
    sites = {
        "core-site": {
            "fs.defaultFS": f"hdfs://{name_node}",
            "hadoop.tmp.dir": data,
            # A client that outlives the cluster gives up quickly.
            "ipc.client.connect.max.retries": 1,
            "ipc.client.connect.retry.interval": 200,
        },
        "hdfs-site": _hdfs(),
        "yarn-site": _yarn(resource_manager),
        "capacity-scheduler": _queues(),
        "mapred-site": _mapreduce(),
    }
    # HDFS will not start without its web pages, which its jar leaves out.
    for pages in ("hdfs", "datanode"):
        (folder / "webapps" / pages).mkdir(parents=True)
    for name, settings in sites.items():
        properties = "".join(
            f"<property><name>{key}</name><value>{escape(str(value))}</value></property>\n"
            for key, value in settings.items()
        )
        (folder / f"{name}.xml").write_text(f"<configuration>\n{properties}</configuration>\n")
    (folder / "log4j.properties").write_text(LOGGING)
    # The JVMs resolve names from this file alone, so the machine's own name is loopback too.
    (folder / "hosts").write_text(f"127.0.0.1 localhost {socket.gethostname()}\n")


def _free_addresses(count: int) -> list[str]:
    with ExitStack() as held:
        servers = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [f"localhost:{server.getsockname()[1]}" for server in servers]


def _hdfs() -> dict[str, object]:
    return {
        "dfs.replication": 1,
        "dfs.namenode.http-address": ANY_PORT,
        "dfs.datanode.address": ANY_PORT,
        "dfs.datanode.http.address": ANY_PORT,
        "dfs.datanode.ipc.address": ANY_PORT,
        "dfs.datanode.hostname": "localhost",
        "dfs.heartbeat.interval": 1,
        "dfs.namenode.safemode.extension": 0,
        "dfs.namenode.edits.noeditlogchannelflush": "true",
        "dfs.namenode.redundancy.considerLoad": "false",
        "dfs.client.block.write.locateFollowingBlock.initial.delay.ms": 20,
        "dfs.client.block.write.locateFollowingBlock.retries": 10,
    }


def _yarn(addresses: list[str]) -> dict[str, object]:
    services = ["", "scheduler.", "resource-tracker.", "admin.", "webapp."]
    return {
        **{
            f"yarn.resourcemanager.{service}address": address
            for service, address in zip(services, addresses, strict=True)
        },
        "yarn.resourcemanager.hostname": "localhost",
        "yarn.resourcemanager.connect.max-wait.ms": 60_000,
        "yarn.resourcemanager.connect.retry-interval.ms": 200,
        "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": 100,
        "yarn.client.application-client-protocol.poll-interval-ms": 50,
        "yarn.nodemanager.hostname": "localhost",
        "yarn.nodemanager.address": ANY_PORT,
        "yarn.nodemanager.localizer.address": ANY_PORT,
        "yarn.nodemanager.webapp.address": ANY_PORT,
        "yarn.nodemanager.aux-services": "mapreduce_shuffle",
        "yarn.nodemanager.env-whitelist": "JAVA_HOME,HADOOP_HOME,HADOOP_CONF_DIR,PATH,LANG,TZ",
        "yarn.nodemanager.resource.memory-mb": 16384,
        "yarn.nodemanager.resource.cpu-vcores": 3,
        "yarn.nodemanager.container-monitor.enabled": "false",
        "yarn.nodemanager.disk-health-checker.enable": "false",
        "yarn.nodemanager.sleep-delay-before-sigkill.ms": 50,
    }


def _queues() -> dict[str, object]:
    settings = {
        "root.queues": "default,nightly",
        "root.default.capacity": 50,
        "root.nightly.capacity": 50,
        "root.default.user-limit-factor": 2,
        "root.nightly.user-limit-factor": 2,
        "maximum-am-resource-percent": 0.5,
        "node-locality-delay": -1,
        # Counts cores as well as memory, so a node runs three containers at most.
        "resource-calculator": "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator",
    }
    return {f"yarn.scheduler.capacity.{key}": value for key, value in settings.items()}


def _mapreduce() -> dict[str, object]:
    return {
        "mapreduce.framework.name": "yarn",
        "mapreduce.application.classpath": "$HADOOP_CONF_DIR",
        "mapreduce.jobhistory.address": "",
        "mapreduce.shuffle.port": 0,
        "mapreduce.client.submit.file.replication": 1,
        "mapreduce.client.completion.pollinterval": 100,
        "mapreduce.client.progressmonitor.pollinterval": 100,
        "mapreduce.job.reduce.slowstart.completedmaps": 1,
        "mapreduce.job.emit-timeline-data": "false",
        "yarn.app.mapreduce.am.scheduler.heartbeat.interval-ms": 50,
    }
